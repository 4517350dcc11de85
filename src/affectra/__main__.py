from affectra.cli import main

raise SystemExit(main())

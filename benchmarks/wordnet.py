"""Rebuild the list of synonyms from WordNet 3.0's database: python -m benchmarks.wordnet DICT

DICT is its folder of data files, such as that of Debian's wordnet-base.
"""

import gzip
import re
import sys
from pathlib import Path

from affectra.text.augmenters import SYNONYMS


def main(folder: Path) -> None:
    synsets = set()
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):
                fields = line.split()
                lemmas = (
                    re.sub(r"\(.*", "", word) for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]
                )
                if len(words := sorted({w for w in lemmas if w.isalpha() and w.islower()})) > 1:
                    synsets.add(" ".join(words))
    SYNONYMS.write_bytes(gzip.compress("\n".join(sorted(synsets)).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

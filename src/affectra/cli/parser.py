"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError, _ActionsContainer

from affectra.version import __version__


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="affectra",
        description="Recognise emotion in text, speech and EEG, and get a fair score.",
        epilog='Try: affectra predict --text "What a wonderful day!"',
    )
    parser.add_argument("--version", action="version", version=f"affectra {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, *options in (
        (
            "predict",
            "Add a prediction to every row.",
            _inputs,
            _predict,
            _person,
            _transcribe,
            _ray,
            _report,
            _table,
        ),
        ("train", "Train a model on a labelled table.", _data, _train, _recipe, _transcribe),
        (
            "evaluate",
            "Score a model, or train and test a recipe.",
            _data,
            _evaluate,
            _recipe,
            _protocol,
            _transcribe,
            _ray,
            _report,
        ),
        ("audit", "Find leaks, copies and shortcuts in a table.", _data, _audit, _json),
        (
            "compare",
            "Train and test recipes on the same folds.",
            _data,
            _compare,
            _contenders,
            _protocol,
            _ray,
            _report,
        ),
        (
            "explain",
            "Show which parts of an input led to its prediction.",
            _inputs,
            _report,
            _table,
        ),
        ("channels", "Rank the electrodes and bands of EEG.", _data, _recipe, _protocol, _report),
        (
            "reproduce",
            "Run a published study, permissively and fairly.",
            _study,
            _data,
            _contenders,
            _ray,
            _report,
        ),
        ("serve", "Answer over HTTP, with a web page.", _serve),
        ("stream", "Predict from live EEG.", _stream, _person, _signal),
        ("inspect", "Show what is read from EEG, and its quality.", _inspect, _json, _table),
        ("import", "Turn a corpus's folder into a table.", _import),
        ("recipes", "List the recipes, or one's settings.", _recipes, _json),
        ("example", "Write a small generated table to try the commands on.", _example),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        for add_options in options:
            add_options(command)
    return parser


def _inputs(command: ArgumentParser) -> None:
    add = command.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a table, a .txt, a recording, a folder, or -")
    add("--text", action="append", default=[], help="a text to score; can be repeated")
    add("--model", metavar="NAME|DIR", help="text, text-fine, speech, speech+text or a folder")
    add("--threads", type=int, metavar="N", help="default: every core")


def _predict(command: ArgumentParser) -> None:
    add = command.add_argument
    add("-o", "--output", metavar="OUT", help="a .csv, .tsv, .jsonl, .parquet or .xlsx to write")
    add("--timeline", action="store_true", help="a row a sentence, segment or window")
    add("--adapt", choices=["subject"], help="read each person's rows against their own average")


def _person(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--baseline", action="append", default=[], metavar="FILE", help="adapt to this recording")
    add("--min-confidence", type=float, default=0.0, metavar="P", help="below it, say 'uncertain'")


def _train(command: ArgumentParser) -> None:
    command.add_argument("-o", "--output", required=True, metavar="DIR", help="the model's folder")
    command.add_argument(
        "--report", metavar="FILE.html", help="also a report that quotes the table"
    )


def _evaluate(command: ArgumentParser) -> None:
    command.add_argument("--model", metavar="NAME|DIR", help="score this model instead of training")
    _pairs(command, "--map", "A=B", "with --model: count label A as B")


def _audit(command: ArgumentParser) -> None:
    command.add_argument("--model", metavar="NAME|DIR", help="also find the rows that it has seen")


def _compare(command: ArgumentParser) -> None:
    command.add_argument(
        "--ablate", action="store_true", help="also each without each of its parts"
    )
    command.add_argument("--adapt", choices=["subject"], help="use each person's unlabelled rows")


def _study(command: ArgumentParser) -> None:
    studies = "bert-six-emotions, isear-transformer-cnn, eeg-fuzzy-svm, audio-text-fusion"
    command.add_argument("study", metavar="STUDY", help=f"{studies} or eeg-text-fusion")
    command.add_argument(
        "--folds", type=int, metavar="N", help="default: 5; 1 is the first of five"
    )


def _serve(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--model", action="append", metavar="NAME|DIR", help="default: text, speech and text-fine")
    add("--host", default="127.0.0.1", help="any other needs a token in AFFECTRA_TOKEN")
    add("--port", type=int, default=8000, metavar="N", help="default: 8000")


def _stream(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--model", required=True, metavar="DIR", help="a model of raw EEG")
    add("--lsl", required=True, metavar="NAME", help="the stream's name")
    add("--wait", type=float, metavar="S", help="stop if it is gone for this long")


def _inspect(command: ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE", help="a recording of EEG")


def _import(command: ArgumentParser) -> None:
    add = command.add_argument
    add("corpus", metavar="CORPUS", help="such as ravdess, or 'folders' for a subfolder a class")
    add("folder", metavar="FOLDER")
    add("-o", "--output", required=True, metavar="TABLE", help="the table to write")
    add("--pattern", help='for folders: how files are named, as in "{subject}-{label}-{session}"')


def _recipes(command: ArgumentParser) -> None:
    command.add_argument("name", nargs="?", metavar="NAME")


def _example(command: ArgumentParser) -> None:
    command.add_argument("name", metavar="NAME", help="text, speech, eeg or fused")
    command.add_argument("folder", metavar="FOLDER")


def _json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")


def _report(command: ArgumentParser) -> None:
    _json(command)
    command.add_argument("--report", metavar="FILE.html", help="save a report")
    command.add_argument("--figures", metavar="DIR", help="with --report: save its figures as SVG")


def _ray(command: ArgumentParser) -> None:
    command.add_argument("--ray", metavar="ADDRESS|local", help="run on a Ray cluster")


def _transcribe(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--transcribe", action="store_true", help="fill in missing words with Whisper")
    add("--transcriber", dest="transcribe", metavar="NAME|DIR", help="the same, with this Whisper")


def _protocol(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--protocol", help="given, new-subject, new-session, new-trial, new-dialogue or random")
    add("--folds", type=int, metavar="N", help="default: 5")


def _recipe(command: ArgumentParser) -> None:
    add = _settings(command).add_argument
    add("--recipe", metavar="NAME", help="see `affectra recipes`")
    add("--adapt", choices=["subject"], help="use each person's unlabelled rows")


def _contenders(command: ArgumentParser) -> None:
    add = _settings(command).add_argument
    add("--recipes", metavar="A,B", help="each a name, perhaps with settings: svm:kernel=poly")
    add("--seeds", type=int, metavar="N", help="how many; default: 3 to compare, 1 to reproduce")


def _settings(command: ArgumentParser) -> _ActionsContainer:
    group = command.add_argument_group("training")
    group.add_argument("--preset", metavar="fast|best", help="default: fast")
    _pairs(group, "--set", "KEY=VALUE", "change a setting of the recipe")
    group.add_argument("--channels", metavar="A,B", help="the electrodes to learn from")
    group.add_argument("--seed", type=int, metavar="N", help="default: 0")
    return group


def _data(command: ArgumentParser) -> None:
    command.add_argument("data", metavar="DATA", help="a labelled table, annotated EEG, or -")
    add = _table(command).add_argument
    add("--target", default=(), metavar="A,B", help="numeric columns to predict, not a label")
    add("--label-names", metavar="FILE", help="names for the labels 0, 1, ..., one a line")
    add("--features", nargs="?", const=True, default=False, metavar="A,B", help="numeric inputs")
    add("--events", default=(), metavar="A,B", help="the annotations to take as labels")


def _table(command: ArgumentParser) -> _ActionsContainer:
    group = command.add_argument_group("reading the input")
    _pairs(group, "--column", "ROLE=NAME", "name a column, as in text=Review")
    group.add_argument("--header", default=(), metavar="A,B", help="for a file with no header row")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or cp1252")
    group.add_argument("--channel", metavar="left|right|N", help="hear one side of a call")
    _signal(group)
    return group


def _signal(container: _ActionsContainer) -> None:
    container.add_argument("--rate", type=float, metavar="HZ", help="for EEG with no timestamps")
    container.add_argument("--unit", metavar="V|mV|uV", help="for EEG whose unit is unclear")
    _pairs(container, "--electrode", "AF7=NAME", "what the recordings call an electrode")


def _pairs(container: _ActionsContainer, flag: str, form: str, purpose: str) -> None:
    def pair(text: str) -> tuple[str, str]:
        key, sign, value = text.partition("=")
        if not (key and sign):
            raise ArgumentTypeError(f"'{text}' isn't of the form {form}")
        return key.strip(), value.strip()

    container.add_argument(flag, type=pair, action="append", default=[], metavar=form, help=purpose)

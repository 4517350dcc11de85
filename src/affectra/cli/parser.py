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
    for name, summary, add_options in (
        ("predict", "Add a prediction to every row.", _predict),
        ("train", "Train a model on a labelled table.", _train),
        ("evaluate", "Score a model, or train and test a recipe.", _evaluate),
        ("channels", "Rank the electrodes and bands of EEG.", _channels),
        ("inspect", "Show what is read from a recording, and its quality.", _inspect),
        ("import", "Turn a corpus's folder into a table.", _import),
        ("recipes", "List the recipes and their settings.", _json_option),
        ("example", "Write a small generated table to try the commands on.", _example),
    ):
        add_options(commands.add_parser(name, help=summary, description=summary))
    return parser


def _predict(command: ArgumentParser) -> None:
    add = command.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a table, a .txt, a recording, a folder, or -")
    add("--text", action="append", default=[], help="a text to score; can be repeated")
    add("--model", metavar="NAME|DIR", help="text, text-fine, speech, speech+text or a folder")
    add("-o", "--output", metavar="OUT", help="a .csv, .tsv, .jsonl, .parquet or .xlsx to write")
    add("--json", action="store_true", help="print JSON Lines")
    add("--timeline", action="store_true", help="a row a sentence or segment")
    add("--min-confidence", type=float, default=0.0, metavar="P", help="below it, say 'uncertain'")
    add("--adapt", choices=["subject"], help="read each person's rows against their own average")
    add("--baseline", action="append", default=[], metavar="FILE", help="or against this recording")
    _transcribe_option(command)
    add("--threads", type=int, metavar="N", help="default: every core")
    _table_options(command)


def _train(command: ArgumentParser) -> None:
    command.add_argument("-o", "--output", required=True, metavar="DIR", help="the model's folder")
    _transcribe_option(command)
    _recipe_options(command)
    _labelled_table_options(command)


def _evaluate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--model", metavar="NAME|DIR", help="score this model instead of training one")
    _pairs_option(command, "--map", "A=B", "with --model: count label A as B")
    _transcribe_option(command)
    _channels(command)


def _channels(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--protocol", help="given, new-subject, new-session, new-trial, new-dialogue or random")
    add("--folds", type=int, metavar="N", help="default: 5")
    _json_option(command)
    _recipe_options(command)
    _labelled_table_options(command)


def _inspect(command: ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE", help="a recording of EEG")
    _json_option(command)
    _table_options(command)


def _example(command: ArgumentParser) -> None:
    command.add_argument("name", metavar="NAME", help="text, speech, eeg or fused")
    command.add_argument("folder", metavar="FOLDER")


def _import(command: ArgumentParser) -> None:
    add = command.add_argument
    add("corpus", metavar="CORPUS", help="such as ravdess, or 'folders' for a subfolder a class")
    add("folder", metavar="FOLDER")
    add("-o", "--output", required=True, metavar="TABLE", help="the table to write")


def _transcribe_option(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--transcribe", action="store_true", help="fill in missing words with Whisper")
    add("--transcriber", dest="transcribe", metavar="NAME|DIR", help="the same, with this Whisper")


def _json_option(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")


def _recipe_options(command: ArgumentParser) -> None:
    group = command.add_argument_group("training")
    group.add_argument("--recipe", metavar="NAME", help="see `affectra recipes`")
    group.add_argument("--preset", metavar="fast|best", help="default: fast")
    _pairs_option(group, "--set", "KEY=VALUE", "change a setting of the recipe")
    group.add_argument("--channels", metavar="A,B", help="the electrodes to learn from")
    group.add_argument("--adapt", choices=["subject"], help="use each person's unlabelled rows")
    group.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def _labelled_table_options(command: ArgumentParser) -> None:
    command.add_argument("data", metavar="DATA", help="a labelled table, or -")
    add = _table_options(command).add_argument
    add(
        "--target", default=(), metavar="A,B", help="numeric columns to predict, instead of a label"
    )
    add("--label-names", metavar="FILE", help="names for the labels 0, 1, ..., one a line")
    add("--features", nargs="?", const=True, default=False, metavar="A,B", help="numeric inputs")
    add("--events", default=(), metavar="A,B", help="the annotations to take as labels")


def _table_options(command: ArgumentParser) -> _ActionsContainer:
    group = command.add_argument_group("reading the table")
    _pairs_option(group, "--column", "ROLE=NAME", "name a column, as in text=Review")
    group.add_argument("--header", default=(), metavar="A,B", help="for a file with no header row")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or cp1252")
    group.add_argument("--channel", metavar="left|right|N", help="hear one side of a call")
    group.add_argument("--rate", type=float, metavar="HZ", help="for EEG with no timestamps")
    group.add_argument("--unit", metavar="V|mV|uV", help="for EEG whose unit is unclear")
    _pairs_option(group, "--electrode", "AF7=NAME", "what the recordings call an electrode")
    return group


def _pairs_option(container: _ActionsContainer, flag: str, form: str, purpose: str) -> None:
    def pair(text: str) -> tuple[str, str]:
        key, sign, value = text.partition("=")
        if not (key and sign):
            raise ArgumentTypeError(f"'{text}' isn't of the form {form}")
        return key.strip(), value.strip()

    container.add_argument(flag, type=pair, action="append", default=[], metavar=form, help=purpose)

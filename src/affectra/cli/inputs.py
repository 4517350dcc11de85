"""From command-line arguments to tables."""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import affectra
from affectra.data.modalities import modalities_of
from affectra.data.readers import read_piped
from affectra.data.readers.decoding import TextFile
from affectra.data.sources import (
    files_in,
    labelled_source,
    names_electrodes,
    recorded_modality,
    tables_in,
)
from affectra.data.table import Layout, Table
from affectra.errors import AffectraError
from affectra.progress import log

if TYPE_CHECKING:
    from affectra.runtime.model import Model, Options

_NO_MODEL_OF_EEG = (
    "no model of EEG or of features is bundled, since none would carry across headsets.\n"
    "  Train one on your own data with `affectra train TABLE -o DIR`, and pass --model DIR."
)


@contextmanager
def model_and_tables(arguments: Namespace) -> Iterator[tuple["Model", list[Table]]]:
    """With no --model, the bundled one that fits the input."""
    if not (arguments.inputs or arguments.text):
        raise AffectraError('nothing to predict. Give a file, a folder, - or --text "...".')
    transcribe, output = (vars(arguments).get(name) for name in ("transcribe", "output"))
    load = partial(affectra.load, threads=arguments.threads)
    model = load(arguments.model or "speech+text") if arguments.model or transcribe else None
    paths = [Path(name) for name in arguments.inputs if name != "-"]
    modalities = model.modalities if model else (recorded_modality(paths) or "text",)
    modalities += ("audio",) * bool(transcribe)
    first = files_in(paths[0])[:1] if paths and not model else []
    if not model and ("eeg" in modalities or any(map(names_electrodes, first))):
        raise AffectraError(_NO_MODEL_OF_EEG)
    if arguments.text and "text" not in modalities:
        raise AffectraError(
            f"--text needs a model of text, and can't go with one of {modalities[0]}."
        )
    layout, document = layout_of(arguments), vars(arguments).get("timeline", False)
    read = partial(
        tables_in,
        layout=layout,
        modalities=modalities,
        document=document,
        avoiding=output,
    )
    # Python keeps an argument's undecodable bytes as surrogates, which can't be written out.
    typed = [t.encode(errors="surrogateescape").decode(errors="replace") for t in arguments.text]
    tables = read(typed) if typed else []
    with _standard_input(arguments.inputs, layout, document) as piped:
        for is_piped, names in groupby(arguments.inputs, lambda name: name == "-"):
            tables += piped if is_piped else read(list(map(Path, names)))
        yield model or load(_bundled_for(tables[0])), tables


def _bundled_for(table: Table) -> str:
    modalities = modalities_of(table)
    if not {"text", "audio", "video"} & set(modalities):
        lacks = "has no text column. If it holds texts, name theirs with --column text=NAME"
        raise AffectraError(f"{table.name} {lacks}.\n  Otherwise: {_NO_MODEL_OF_EEG}")
    if "text" in modalities and "audio" in modalities:
        log.info("%s: reading its text. For both, use --model speech+text.", table.name)
    return "text" if "text" in modalities else "speech"


@contextmanager
def labelled_table(arguments: Namespace) -> Iterator[Table]:
    names = []
    if arguments.label_names:
        file = TextFile.at(Path(arguments.label_names), arguments.label_names, None)
        names = [line.strip() for line in file.lines() if line.strip()]
    named = {name: getattr(arguments, name) for name in ("target", "features", "events")}
    layout = layout_of(arguments, label_names=names, **named)
    with _standard_input([arguments.data], layout, document=False) as piped:
        yield piped[0] if piped else labelled_source(arguments.data, layout)


@contextmanager
def _standard_input(names: list[str], layout: Layout, document: bool) -> Iterator[list[Table]]:
    """The table on standard input, if one of the names is "-"."""
    if "-" not in names:
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="affectra-") as scratch:
        yield [read_piped(sys.stdin.buffer, Path(scratch, "input"), layout, document)]


def layout_of(arguments: Namespace, **targets: Any) -> Layout:
    given = vars(arguments)
    columns = {role.lower(): name for role, name in given.get("column", ())}
    plain = ("header", "sheet", "encoding", "channel", "rate", "unit")
    named = {name: given[name] for name in plain if name in given}
    return Layout(columns, electrodes=dict(arguments.electrode), **named, **targets)


def options_of(arguments: Namespace) -> "Options":
    from affectra.runtime.model import Options

    given = {name: value for name, value in vars(arguments).items() if name in Options._fields}
    given["baseline"] = list(map(Path, arguments.baseline)) or None
    return Options(layout_of(arguments), **given)

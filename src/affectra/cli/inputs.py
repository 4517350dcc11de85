"""From command-line arguments to tables."""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from affectra.data.readers import read_piped, read_table, tables_in
from affectra.data.readers.decoding import TextFile
from affectra.data.table import Layout, Table
from affectra.errors import AffectraError


@contextmanager
def tables_to_predict(arguments: Namespace) -> Iterator[list[Table]]:
    if not (arguments.inputs or arguments.text):
        raise AffectraError('nothing to predict. Give a file, a folder, - or --text "...".')
    layout, document = _layout(arguments), arguments.timeline
    # Python keeps an argument's undecodable bytes as surrogates, which can't be written out.
    typed = [t.encode(errors="surrogateescape").decode(errors="replace") for t in arguments.text]
    tables = tables_in(typed, layout) if typed else []
    with _standard_input(arguments.inputs, layout, document) as piped:
        read = partial(tables_in, layout=layout, document=document, avoiding=arguments.output)
        for name in arguments.inputs:
            tables += piped if name == "-" else read(Path(name))
        yield tables


@contextmanager
def labelled_table(arguments: Namespace) -> Iterator[Table]:
    names = []
    if arguments.label_names:
        file = TextFile.at(Path(arguments.label_names), arguments.label_names, None)
        names = [line.strip() for line in file.lines() if line.strip()]
    layout = _layout(arguments, target=arguments.target, label_names=names)
    with _standard_input([arguments.data], layout, document=False) as piped:
        yield piped[0] if piped else read_table(arguments.data, layout)


@contextmanager
def _standard_input(names: list[str], layout: Layout, document: bool) -> Iterator[list[Table]]:
    """The table on standard input, if one of the names is "-"."""
    if "-" not in names:
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="affectra-") as scratch:
        yield [read_piped(sys.stdin.buffer, Path(scratch, "input"), layout, document)]


def _layout(arguments: Namespace, **targets: Any) -> Layout:
    columns = {role.lower(): name for role, name in arguments.column}
    return Layout(columns, arguments.header, arguments.sheet, arguments.encoding, **targets)

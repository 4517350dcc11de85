"""The one way in: whatever a user has, as tables."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from affectra.data.frames import is_frame, read_frame
from affectra.data.readers.decoding import TextFile
from affectra.data.readers.delimited import likeliest_dialect, read_delimited
from affectra.data.readers.lines import read_document, read_lines
from affectra.data.readers.memory import mne_rows, read_items
from affectra.data.readers.records import read_json
from affectra.data.signals import is_array_with_rate, is_mne
from affectra.data.table import Layout, Table
from affectra.errors import AffectraError, listed

Source = Any
"""A path, a frame, a series, a list of texts, arrays or dicts, or a dict of columns."""

_DELIMITED = (".csv", ".tsv", ".tab")
_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*_DELIMITED, *_JSON, ".parquet", *_WORKBOOKS, ".txt")


def read_table(
    source: Source, layout: Layout, *, modality: str = "text", document: bool = False
) -> Table:
    """Bare items are taken for `modality`. With `document`, plain text is one text."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return replace(_read_file(path, layout, document), folder=path.parent)
    if is_frame(source):
        return read_frame(source, layout)
    if is_mne(source):
        return read_items(mne_rows(source), layout, "eeg")
    if modality != "text" and _is_one_recording(source):
        source = [source]
    if isinstance(source, Iterable) and not isinstance(source, bytes):
        return read_items(source, layout, modality)
    raise AffectraError(
        f"can't read a {type(source).__name__}. Give a path, a list or a data frame "
        "(collect a lazy one first)."
    )


def read_piped(stream: BinaryIO, spool: Path, layout: Layout, document: bool) -> Table:
    """A stream, through a file, since readers look at their input twice."""
    with spool.open("wb") as file:
        shutil.copyfileobj(stream, file)
    text = TextFile.at(spool, "standard input", layout.encoding)
    return _read_unlabelled(text, layout, document, piped=True)


def _is_one_recording(source: Source) -> bool:
    if isinstance(source, np.ndarray):
        return source.dtype.kind in "fiu"
    return is_array_with_rate(source) or (isinstance(source, dict) and "array" in source)


def _read_unlabelled(file: TextFile, layout: Layout, document: bool, *, piped: bool) -> Table:
    """Text whose name doesn't say what it is: a table if it has a header, else plain text."""
    if piped and next(file.lines(), "").replace(" ", "").startswith(('{"', '[{"')):
        return read_json(file, layout)
    _, header, body = likeliest_dialect(file, layout)
    regular = all(len(cells) == len(header.names) for _, cells in body)
    headed = header.known > 1 or (header.known and regular and (piped or len(header.names) > 1))
    if layout.header or (header.known and layout.columns) or (headed and header.rows_taken == 1):
        return read_delimited(file, layout)
    return (read_document if document else read_lines)(file, replace(layout, columns={}))


def _read_file(path: Path, layout: Layout, document: bool) -> Table:
    suffix = path.suffix.lower()
    if not path.exists():
        raise AffectraError(f"{path} doesn't exist.")
    if not path.is_file() or suffix not in SUFFIXES:
        raise AffectraError(f"{path} isn't a file that ends in {listed(SUFFIXES)}.")
    if suffix == ".parquet":
        from affectra.data.readers.parquet import read_parquet

        return read_parquet(path, layout)
    if suffix in _WORKBOOKS:
        from affectra.data.readers.workbook import read_workbook

        return read_workbook(path, layout)
    file = TextFile.at(path, str(path), layout.encoding)
    if suffix == ".txt":
        return _read_unlabelled(file, layout, document, piped=False)
    return (read_json if suffix in _JSON else read_delimited)(file, layout)

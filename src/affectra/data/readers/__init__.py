"""The one way in: whatever a user has, as tables."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from affectra.data.frames import is_frame, read_frame
from affectra.data.readers.decoding import TextFile
from affectra.data.readers.delimited import likeliest_dialect, read_delimited
from affectra.data.readers.lines import read_document, read_lines
from affectra.data.readers.memory import read_items
from affectra.data.readers.records import read_json
from affectra.data.table import Layout, Table
from affectra.errors import AffectraError, listed

Source = Any
"""A path, a frame, a series, a list of texts or of dicts, or a dict of columns."""

_DELIMITED = (".csv", ".tsv", ".tab")
_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*_DELIMITED, *_JSON, ".parquet", *_WORKBOOKS, ".txt")
_OTHER_SUFFIXES = (
    ".wav",
    ".mp3",
    ".m4a",
    ".flac",
    ".ogg",
    ".opus",
    ".mp4",
    ".edf",
    ".pdf",
    ".docx",
)


def read_table(source: Source, layout: Layout, *, document: bool = False) -> Table:
    """With `document`, plain text is one text instead of a text a line."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source), layout, document)
    if is_frame(source):
        return read_frame(source, layout)
    if isinstance(source, Iterable) and not isinstance(source, bytes):
        return read_items(source, layout)
    raise AffectraError(
        f"can't read a {type(source).__name__}. Give a path, a list or a data frame "
        "(collect a lazy one first)."
    )


def tables_in(
    source: Source,
    layout: Layout,
    *,
    document: bool = False,
    avoiding: str | os.PathLike[str] | None = None,
) -> list[Table]:
    """What `predict` reads: also a lone text, a folder, or a list of `Path`s.

    `avoiding` is the output file, which may not replace an input.
    """
    if isinstance(source, str) and not _names_a_path(source):
        source = [source]
    elif isinstance(source, str | os.PathLike):
        source = [Path(source)]
    if not (isinstance(source, list) and source and all(isinstance(s, Path) for s in source)):
        return [read_table(source, layout, document=document)]
    files = [file for path in source for file in _files_in(path)]
    if avoiding and Path(avoiding).resolve() in map(Path.resolve, files):
        raise AffectraError(f"{avoiding} is one of the inputs. Write the results somewhere else.")
    return [_read_file(file, layout, document) for file in files]


def read_piped(stream: BinaryIO, spool: Path, layout: Layout, document: bool) -> Table:
    """A stream, through a file, since readers look at their input twice."""
    with spool.open("wb") as file:
        shutil.copyfileobj(stream, file)
    text = TextFile.at(spool, "standard input", layout.encoding)
    return _read_unlabelled(text, layout, document, piped=True)


def _names_a_path(text: str) -> bool:
    """'reviews.csv' and 'data/' do. 'I lost my notes.txt' and 'data' don't.

    The checks of `os.path` never raise, as those of `Path` do for a text too long to be a name.
    """
    has_folder = ("/" in text or os.sep in text) and "://" not in text
    if text.lower().endswith((*SUFFIXES, *_OTHER_SUFFIXES)):
        return has_folder or len(text.split()) == 1 or os.path.isfile(text)  # noqa: PTH113
    return has_folder and any(map(str.isalnum, text)) and os.path.isdir(text)  # noqa: PTH112


def _files_in(path: Path) -> list[Path]:
    """The readable files in and under a folder, or else the path itself."""
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    )
    if not files:
        raise AffectraError(f"{path} holds no file that ends in {listed(SUFFIXES)}.")
    return files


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

"""Results as CSV, TSV, JSON Lines, Parquet or xlsx, written as they come."""

import csv
import datetime
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import msgspec

from affectra.atomic import replacing
from affectra.errors import AffectraError, listed

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARACTERS = 1_048_575, 16_384, 32_767
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?[\d.,]+(?:[eE][+-]?\d+)?%?")
_JSON = msgspec.json.Encoder(enc_hook=str)


@dataclass(frozen=True)
class Results:
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]
    """Computed as they are read, once."""
    n_rows: int | None
    types: Callable[[], Sequence[Any]]
    """An Arrow or Python type for each column, which Parquet needs before the first row."""


def write_csv(results: Results, stream: TextIO, separator: str = ",") -> None:
    writer = csv.writer(stream, delimiter=separator)
    for row in chain([results.columns], results.rows):
        writer.writerow([cell if type(cell) is int else _inert(cell) for cell in row])


def write_json_lines(results: Results, stream: TextIO) -> None:
    for row in results.rows:
        stream.write(_JSON.encode(dict(zip(results.columns, row, strict=True))).decode() + "\n")


def write_file(results: Results, path: Path) -> None:
    """Write in the format that the suffix names. The file appears whole or not at all."""
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None or path.is_dir():
        raise AffectraError(f"can't write {path}: give a file that ends in {listed(_WRITERS)}.")
    with replacing(path) as draft:
        writer(results, draft)


def _as_text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    return _JSON.encode(cell).decode() if isinstance(cell, list | dict | bytes) else str(cell)


def _inert(cell: Any) -> Any:
    """The cell, with an apostrophe before anything that a spreadsheet would run."""
    if isinstance(cell, float):
        return None if math.isnan(cell) else cell
    text = _as_text(cell)
    return f"'{text}" if text and _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_text(write: Callable[[Results, TextIO], None], results: Results, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        write(results, stream)


def _write_parquet(results: Results, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrow_types = {
        str: pa.string(),
        bytes: pa.binary(),
        bool: pa.bool_(),
        int: pa.int64(),
        float: pa.float64(),
        datetime.date: pa.date32(),
        datetime.time: pa.time64("us"),
        datetime.datetime: pa.timestamp("us"),
    }
    types = [arrow_types.get(kind, kind) for kind in results.types()]
    schema = pa.schema(zip(results.columns, types, strict=True))
    rows = iter(results.rows)
    with pq.ParquetWriter(path, schema) as writer:
        while block := list(islice(rows, 16_384)):
            columns = [
                pa.array(list(map(_as_text, cells)) if kind == pa.string() else cells, kind)
                for cells, kind in zip(zip(*block, strict=True), schema.types, strict=True)
            ]
            writer.write_batch(pa.record_batch(columns, schema))


def _write_xlsx(results: Results, path: Path) -> None:
    import xlsxwriter

    def refuse(excess: str) -> AffectraError:
        return AffectraError(f"xlsx can't hold {excess}. Write .csv, .jsonl or .parquet instead.")

    too_many_rows = refuse(f"over {_XLSX_ROWS:,} rows or {_XLSX_COLUMNS:,} columns")
    if (results.n_rows or 0) > _XLSX_ROWS or len(results.columns) > _XLSX_COLUMNS:
        raise too_many_rows
    options = {"constant_memory": True, "tmpdir": path.parent, "remove_timezone": True}
    book = xlsxwriter.Workbook(path, options | {"use_zip64": True})
    sheet = book.add_worksheet("Predictions")
    sheet.freeze_panes(1, 0)
    dates = {
        datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
        datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    try:
        with book:
            for y, row in enumerate(chain([results.columns], results.rows)):
                if y > _XLSX_ROWS:
                    raise too_many_rows
                for x, cell in enumerate(row):
                    if isinstance(cell, int | float) and abs(cell) < 1e15:
                        sheet.write(y, x, cell)
                    elif type(cell) in dates:
                        sheet.write_datetime(y, x, cell, dates[type(cell)])
                    elif cell == cell and (text := _as_text(cell)):  # NaN differs from itself.
                        if len(text) > _XLSX_CHARACTERS:
                            raise refuse(f"row {y}'s cell of over {_XLSX_CHARACTERS:,} characters")
                        _write_string(sheet, y, x, text)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(*error.args[0].args) from None


def _write_string(sheet: Any, y: int, x: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_rich_string(y, x, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(y, x, text)


_WRITERS: dict[str, Callable[[Results, Path], None]] = {
    ".csv": partial(_write_text, write_csv),
    ".tsv": partial(_write_text, partial(write_csv, separator="\t")),
    ".jsonl": partial(_write_text, write_json_lines),
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}

"""Spreadsheets."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from affectra.data.columns import role_column
from affectra.data.readers.grid import grid_table
from affectra.data.readers.header import ROWS_SAMPLED, Header, find_header
from affectra.data.table import Layout, Row, Table
from affectra.errors import AffectraError, listed


def read_workbook(path: Path, layout: Layout) -> Table:
    try:
        with CalamineWorkbook.from_path(path) as book:
            merges = path.suffix.lower() != ".ods"
            names = _sheet_names(book, path, layout)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
    except CalamineError as error:
        raise AffectraError(
            f"{path} can't be read as a spreadsheet ({error}).\n"
            "  Save it again as .xlsx without a password, or give it its true extension."
        ) from None
    headed = [
        (sheet, find_header(list(islice(_rows(sheet), ROWS_SAMPLED)), layout))
        for sheet in sheets
        if sheet.start
    ]
    if not headed:
        raise AffectraError(f"{path} is empty.")
    usable = [(sheet, header) for sheet, header in headed if _has_text(header, path, layout)]
    if len(usable) > 1:
        raise AffectraError(
            f"{path}: the sheets {listed(sheet.name for sheet, _ in usable)} could each be the "
            "table.\n  Choose with --sheet NAME."
        )
    sheet, header = (usable or headed)[0]
    return grid_table(str(path), partial(_rows, sheet), header, layout)


def _sheet_names(book: CalamineWorkbook, path: Path, layout: Layout) -> list[str]:
    if layout.sheet is None:
        return [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    names = [name for name in book.sheet_names if name.casefold() == layout.sheet.casefold()]
    if not names:
        raise AffectraError(
            f"{path} has no sheet '{layout.sheet}'.\n  It has {listed(book.sheet_names)}."
        )
    return names


def _has_text(header: Header, path: Path, layout: Layout) -> bool:
    try:
        return role_column(header.names, "text", layout.columns, str(path)) is not None
    except AffectraError:  # If this sheet is chosen all the same, the error comes again.
        return False


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    """A cell merged down over several rows, as a speaker's name often is, counts for each."""
    first_column = sheet.start[1] if sheet.start else 0
    merged_from = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right:
            merged_from[top].append((left - first_column, bottom))
    carried: dict[int, tuple[Any, int]] = {}
    for y, cells in enumerate(sheet.iter_rows()):
        carried |= {
            x: (cells[x], bottom) for x, bottom in merged_from.get(y, ()) if 0 <= x < len(cells)
        }
        for x, (value, bottom) in carried.items():
            if y <= bottom:
                cells[x] = value
        yield y + 1, [_as_typed(cell) for cell in cells]


def _as_typed(cell: Any) -> Any:
    """Spreadsheets store the 7 that someone typed as 7.0, and no value as ""."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell

"""Columns of numbers, as different countries write them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from affectra.arrays import Floats
from affectra.data.table import cell_text
from affectra.errors import AffectraError, shortened

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>"}
_LARGEST = 1e30
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0", "inf": "1e999", "-inf": "-1e999"}
_SPACES_AND_SIGNS = str.maketrans({"−": "-", " ": None, "'": None})


def _written_with(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+)"
    return re.compile(rf"[+-]?(?=[{point}]?\d){whole}(?:[{point}]\d*)?(?:e[+-]?\d+)?")


_WITH_POINT, _WITH_COMMA = _written_with(".", ","), _written_with(",", ".")


Locate = Callable[[int], tuple[str, str]]
"""A cell's position -> where a user finds its row, and its column's name."""


def is_number(cell: Any) -> bool:
    text = _tidied(cell)
    return bool(_WITH_POINT.fullmatch(text) or _WITH_COMMA.fullmatch(text))


def read_numbers(cells: Sequence[Any], locate: Locate, finite: bool = True) -> Floats:
    """As floats, NaN where missing. All the cells decide what a comma means."""
    try:
        values: Floats = np.array(cells, np.float64).reshape(len(cells))
    except (ValueError, TypeError, OverflowError):
        values = _read_one_by_one(cells, locate)
    if not finite:  # The logarithm of a flat channel's power is infinite, and so missing.
        values[np.isinf(values)] = np.nan
    if len(excess := np.flatnonzero(np.abs(values) > _LARGEST)):
        raise _refusal(cells, locate, int(excess[0]), f"is too large: the limit is {_LARGEST:g}.")
    return values


def _refusal(cells: Sequence[Any], locate: Locate, at: int, reason: str) -> AffectraError:
    place, column = locate(at)
    value = shortened(cell_text(cells[at]))
    return AffectraError(f"{place}: '{value}' in column '{shortened(column)}' {reason}")


def _read_one_by_one(cells: Sequence[Any], locate: Locate) -> Floats:
    texts, refuse = [_tidied(cell) for cell in cells], partial(_refusal, cells, locate)
    typed = {at: text for at, text in enumerate(texts) if text and isinstance(cells[at], str)}
    needs_comma = [at for at, text in typed.items() if not _WITH_POINT.fullmatch(text)]
    needs_point = [at for at, text in typed.items() if not _WITH_COMMA.fullmatch(text)]
    if not_numbers := set(needs_comma) & set(needs_point):
        mend = "Empty the cell to mask it, or for classes use --column label=NAME."
        raise refuse(min(not_numbers), f"isn't a number.\n  {mend}")
    if needs_comma and needs_point:
        raise refuse(needs_comma[0], "has a decimal comma, where others have a point.")
    with_comma = next((at for at, text in typed.items() if "," in text), None)
    if with_comma is not None and not needs_comma and not needs_point:
        raise refuse(with_comma, "could be a decimal or thousands.\n  Write it without the comma.")

    values = np.full(len(cells), np.nan)
    marks = str.maketrans({".": None, ",": "."} if needs_comma else {",": None})
    for at, text in enumerate(texts):
        if text:
            try:
                values[at] = float(text.translate(marks) if at in typed else text)
            except ValueError:
                raise refuse(at, "isn't a number.") from None
    return values


def _tidied(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", cell_text(cell)).strip().lower()
    return "" if text in MISSING else _WORDS.get(text, text).translate(_SPACES_AND_SIGNS)


def read_matrix(
    rows: Sequence[Sequence[Any]],
    names: Sequence[str],
    place: Callable[[int], str],
    finite: bool = False,
) -> Floats:
    """Rows with a cell for each name: (n_rows, n_names)."""
    cells = [None if cell == "" else cell for row in rows for cell in row]
    try:
        values = read_numbers(
            cells, lambda at: (place(at // len(names)), names[at % len(names)]), finite
        )
    except AffectraError:
        if len(names) == 1:
            raise
        # A program may write its times with a point, and its values as the user's country does.
        columns = zip(zip(*rows, strict=True), names, strict=True)
        return np.hstack(
            [read_matrix(list(zip(own)), [name], place, finite) for own, name in columns]
        )
    return values.reshape(len(rows), len(names))

"""Columns of numbers, as different countries write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from affectra.arrays import Floats
from affectra.data.table import cell_text
from affectra.errors import AffectraError, shortened

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>"}
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_SPACES_AND_SIGNS = str.maketrans({"−": "-", " ": None, "'": None})


def _written_with(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+)"
    return re.compile(rf"[+-]?(?=[{point}]?\d){whole}(?:[{point}]\d*)?(?:e[+-]?\d+)?")


_WITH_POINT, _WITH_COMMA = _written_with(".", ","), _written_with(",", ".")


def read_numbers(cells: Sequence[Any], column: str, place: Callable[[int], str]) -> Floats:
    """A column as floats, NaN where missing. The whole column decides what a comma means."""
    texts = [_tidied(cell) for cell in cells]

    def refuse(at: int, reason: str) -> AffectraError:
        value = shortened(cell_text(cells[at]))
        return AffectraError(f"{place(at)}: '{value}' in column '{column}' {reason}")

    typed = {at: text for at, text in enumerate(texts) if text and isinstance(cells[at], str)}
    needs_comma = [at for at, text in typed.items() if not _WITH_POINT.fullmatch(text)]
    needs_point = [at for at, text in typed.items() if not _WITH_COMMA.fullmatch(text)]
    if not_numbers := set(needs_comma) & set(needs_point):
        raise refuse(
            min(not_numbers),
            f"isn't a number.\n  Empty the cell to mask it, or for classes use "
            f"--column label={column}.",
        )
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
            if not math.fabs(values[at]) < 1e15:
                raise refuse(at, "is too large: the limit is 1e15.")
    return values


def _tidied(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", cell_text(cell)).strip().lower()
    return "" if text in MISSING else _WORDS.get(text, text).translate(_SPACES_AND_SIGNS)

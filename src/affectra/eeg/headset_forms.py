"""How a headset's text file is laid out: its separator, its columns and its preamble."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from affectra.data.columns import plain
from affectra.data.numbers import MISSING, is_number
from affectra.data.readers.decoding import TextFile
from affectra.data.recordings import UNREADABLE, Unusable
from affectra.eeg.electrodes import plain_name, scalp_position

_LINES_SAMPLED = 200
_OPENBCI_CHANNELS = re.compile(r"Number of channels = (\d{1,3})")
_EMOTIV_LABELS = re.compile(r"labels:([^,]+)")
_TIME = re.compile(
    r"((unix|lsl|elapsed|date)_?)?time(_?stamps?)?(_(s|sec|seconds|[mu]s|\d+hz))?|t|seconds"
)


@dataclass(frozen=True)
class Form:
    separator: str
    names: Sequence[str]
    lines_above: int
    """Before the first sample."""
    preamble: str
    example: Sequence[str]
    """A cell for each name: a number, if any of the first rows has one there."""

    @property
    def time(self) -> int | None:
        return next(
            (at for at, name in enumerate(self.names) if _TIME.fullmatch(plain(name))), None
        )


def form_of(file: TextFile) -> Form:
    lines = [line.rstrip("\r\n") for line in islice(file.lines(), _LINES_SAMPLED)]
    body = "\n".join([line for line in lines if line.strip()][-10:])
    separator = next((mark for mark in "\t;|," if body.count(mark) >= body.count("\n") > 0), " ")
    separator = "," if separator == " " and " " not in body.strip() else separator
    rows = [cells_of(line, separator) for line in lines]
    starts = (at for at, cells in enumerate(rows) if _holds_samples(cells, rows[at + 1 : at + 2]))
    if (first := next(starts, None)) is None:
        raise Unusable("no samples")
    preamble, above = "\n".join(lines[:first]), rows[:first]
    first += _stands_for_a_header(rows[first], preamble) and first + 1 < len(rows)
    width = max(map(len, rows[first:]))
    columns = [[row[at] for row in rows[first:] if row[at:] and row[at]] for at in range(width)]
    names = _names(above, preamble, columns)
    example = [next(filter(is_number, own), own[0] if own else "") for own in columns]
    return Form(separator, names, first, preamble, example + [""] * (len(names) - width))


def cells_of(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        raise Unusable(UNREADABLE) from None
    return [cell.strip() for cell in cells]


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


def _holds_samples(cells: Sequence[str], following: Sequence[Sequence[str]]) -> bool:
    numbers = sum(map(is_number, cells))
    fills_the_width = all(len(cells) >= len(other) / 2 for other in following)
    return numbers >= max(sum(map(is_word, cells)), 1) and fills_the_width


def _stands_for_a_header(cells: Sequence[str], preamble: str) -> bool:
    """OpenBCI's fifth version writes zeros there, and pandas the columns' numbers."""
    filled = list(filter(None, cells))
    if "OpenBCI" in preamble:
        return set(filled) == {"0.0"}
    return len(filled) > 2 and filled == list(map(str, range(len(filled))))


def _names(
    above: Sequence[Sequence[str]], preamble: str, columns: Sequence[Sequence[str]]
) -> list[str]:
    if labels := _EMOTIV_LABELS.search(preamble):
        return labels[1].split()

    def merit(cells: Sequence[str]) -> tuple[int, int]:
        """A row of units or a marker may lie between the header and the samples."""
        return sum(bool(scalp_position(plain_name(cell))) for cell in cells), len(set(cells))

    wide = [c for c in reversed(above) if any(c) and len(c) >= len(columns) / 2 and c[0][:1] != "%"]
    if header := max(wide, key=merit, default=None):
        return [header[0].lstrip("# "), *header[1:]]
    roles = list(map(_role, columns))
    if count := _OPENBCI_CHANNELS.search(preamble):
        names = ["Sample Index", *(f"EXG Channel {n}" for n in range(int(count[1])))]
        return names + [role or "Other" for role in roles[len(names) :]]
    numbers = iter(range(1, len(columns) + 1))
    return [role or f"Channel {next(numbers)}" for role in roles]


def _role(cells: Sequence[str]) -> str:
    """A column with no name that only ever rises holds no signal."""
    values = np.array(
        [float(cell) for cell in cells if re.fullmatch(r"\d{1,20}(\.\d*)?(e[+-]?\d\d)?", cell)]
    )
    if not len(values) or len(values) < len(cells):
        return ""
    if np.median(values) > 1e9:
        return "Timestamp"
    steps = np.diff(values)
    if len(steps) < 20 or (steps > 0).mean() < 0.98:
        return ""
    return "Counter" if np.median(steps) == 1 else "Time"

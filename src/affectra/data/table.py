"""A table from any source, read as a stream of rows."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from affectra.data.columns import ROLES, role_column
from affectra.errors import AffectraError, listed, shortened

_SIDES = {"left": 1, "right": 2}

Row = tuple[int, Sequence[Any]]
"""A row's number, as its user would count it, and a cell for each column."""


@dataclass(frozen=True)
class Layout:
    """What a user may have to say about a table. Each field is also a command-line option."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The column for a role, such as {"text": "Review"}."""
    header: Sequence[str] = ()
    """Names for the columns of a file that has no header row."""
    sheet: str | None = None
    encoding: str | None = None
    target: Sequence[str] = ()
    """Numeric columns to predict, in place of a label column."""
    label_names: Sequence[str] = ()
    """Names for labels that are numbers, from 0."""
    channel: str | int | None = None
    """The one channel of audio to hear: "left", "right" or a number from 1. By default, all."""
    rate: float | None = None
    """Samples a second, for recordings that don't say."""
    unit: str | None = None
    """V, mV, uV or nV, for EEG whose file and amplitude don't say."""
    electrodes: Mapping[str, str] = field(default_factory=dict)
    """The name under which recordings hold an electrode, such as {"AF7": "Ch2"}."""
    events: Sequence[str] = ()
    """The annotations that are labels, in a table with no label column. By default, all."""
    features: Sequence[str] | bool = False
    """Numeric columns to learn from, with * as a wildcard; or True for all that fit."""

    def __post_init__(self) -> None:
        if unknown := [role for role in self.columns if role not in ROLES]:
            raise AffectraError(f"a column can't be '{unknown[0]}'. Roles: {listed(ROLES, 20)}.")
        if self.channel is not None:
            number = str(_SIDES.get(str(self.channel).lower(), self.channel))
            if not (number.isdecimal() and int(number)):
                raise AffectraError(
                    f"the channel is left, right or a number from 1, not '{self.channel}'."
                )
            object.__setattr__(self, "channel", int(number))
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise AffectraError(f"the rate is in samples a second, and can't be {self.rate}.")
        for name in ("header", "target", "label_names", "events", "features"):
            if isinstance(names := getattr(self, name), str):
                object.__setattr__(self, name, names_in(names))

    @property
    def asked_names(self) -> list[str]:
        return [*self.columns.values(), *self.target]


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[str]
    rows: Callable[[], Iterator[Row]]
    """Each call reads the source again from the start."""
    layout: Layout
    n_rows: int
    arrow_types: Sequence[Any] = ()
    """Column types that the source declared."""
    folder: Path = Path()
    """What the files that it names are relative to."""

    def find(self, role: str) -> int | None:
        return role_column(self.columns, role, self.layout.columns, self.name)

    def require(self, role: str) -> int:
        found = self.find(role)
        if found is None:
            numeric = ", or numeric ones with --target A,B" if role == "label" else ""
            raise AffectraError(
                f"{self.name} has no {role} column. It has {listed(self.columns, 50) or 'none'}.\n"
                f"  Name it with --column {role}=NAME{numeric}. If the file has no header row, "
                "name its columns in order, as in --header text,label."
            )
        return found

    def check_flat(self, row_number: int, cell: Any) -> None:
        """Refuse a list or an object where a text should be."""
        if isinstance(cell, list | dict):
            raise AffectraError(
                f"{self.place(row_number)}: {shortened(str(cell))} isn't a text.\n"
                "  Name the column that holds texts with --column text=NAME."
            )

    def place(self, row_number: int) -> str:
        return f"{self.name}, row {row_number}"


def names_in(names: str | Sequence[str]) -> tuple[str, ...]:
    """From a list, or from names joined by commas."""
    parts = names.split(",") if isinstance(names, str) else names
    return tuple(part.strip() for part in parts) if names else ()


def cell_text(cell: Any) -> str:
    """A cell of any type as text. Missing values are empty, and 7.0 is '7'."""
    if isinstance(cell, str):
        return cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def is_blank(cell: Any) -> bool:
    return not cell_text(cell).strip()

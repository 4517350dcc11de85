"""Tables of ready-made features: which columns those are, and reading them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

import numpy as np

from affectra.arrays import Floats, numbered
from affectra.data.columns import ROLES, named_column, plain
from affectra.data.numbers import MISSING, is_number, read_matrix
from affectra.data.table import Row, Table, cell_text
from affectra.errors import AffectraError, counted, listed
from affectra.progress import log

_CELLS_IN_A_BLOCK, _ROWS_SAMPLED, _ROWS_GLANCED_AT = 1 << 18, 2000, 20
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|idx|timestamps?|date|datetime)|unnamed_\d+|column_1|index|level_0|no|nr|t"
    r"|(row|epoch|window|segment|sample|frame|block|run|record|clip|video|stimulus|game|user"
    r"|file|recording)"
    r"(_(no|nr|num|number|index))?|counter|(start_|end_)?(time|seconds?)(_(s|ms|sec|seconds))?"
)


@dataclass(frozen=True, eq=False)
class Measures:
    """One row's features."""

    names: tuple[str, ...]
    values: Floats

    def digest(self) -> str:
        return hashlib.sha256(self.values.tobytes()).hexdigest()


def is_bookkeeping(column: str) -> bool:
    """Whether its name says that it is an id, a row number or a time."""
    return bool(_BOOKKEEPING.fullmatch(plain(re.sub("(?<=[a-z])(?=[A-Z])", "_", column))))


def numeric_columns(table: Table) -> list[int]:
    """Those that hold numbers, and have no other role."""
    taken = _columns_with_roles(table)
    waiting = {at: list[bool]() for at in range(len(table.columns)) if at not in taken}
    numeric = []
    for _, cells in table.rows():  # A column may be empty for a long way down.
        for at, verdicts in list(waiting.items()):
            if cell_text(cells[at]).strip().lower() not in MISSING:
                verdicts.append(is_number(cells[at]))
            if len(verdicts) == _ROWS_GLANCED_AT and np.mean(waiting.pop(at)) > 0.5:
                numeric.append(at)
        if not waiting:
            break
    return sorted(numeric + [at for at, seen in waiting.items() if seen and np.mean(seen) > 0.5])


def _columns_with_roles(table: Table) -> set[int | None]:
    targets = {named_column(table.columns, name, table.name) for name in table.layout.target}
    return targets | {table.find(role) for role in ROLES if role != "rate"}


def has_prose(table: Table) -> bool:
    """Whether some column holds sentences, which its owner surely means to be read."""
    columns = zip(*(cells for _, cells in islice(table.rows(), _ROWS_GLANCED_AT)), strict=True)
    distinct = ({cell for cell in column if isinstance(cell, str)} for column in columns)
    enough = min(table.n_rows, _ROWS_GLANCED_AT) / 2
    return any(sum(len(text.split()) > 2 for text in texts) > enough for texts in distinct)


def with_features_chosen(table: Table) -> Table:
    """The table with a name in its layout for each feature. The choice is printed."""
    asked = table.layout.features
    if isinstance(asked, bool):
        names = _fitting_columns(table)
    else:
        names = list(dict.fromkeys(name for each in asked for name in _matching(table, each)))
    if not names:
        raise AffectraError(
            f"{table.name} has no text, audio, eeg or feature column. "
            f"It has {listed(table.columns, 50)}.\n"
            "  Name one with --column text=NAME, or numeric ones with --features A,B."
        )
    log.info("%s: %s: %s.", table.name, counted(len(names), "feature"), listed(names, 6))
    return replace(table, layout=replace(table.layout, features=names))


def read_measures(table: Table) -> Iterator[tuple[Row, Measures | None]]:
    """Each row with the features that the layout names, whatever their order in the table."""
    assert not isinstance(table.layout.features, bool)
    names = tuple(table.layout.features)
    found = {name: at for at, name in enumerate(table.columns) if table.columns.count(name) == 1}
    columns = [
        found[n] if n in found else named_column(table.columns, n, table.name) for n in names
    ]

    def rows() -> Iterator[tuple[Row, Measures | None]]:
        remaining = table.rows()
        while block := list(islice(remaining, _CELLS_IN_A_BLOCK // len(names) + 1)):
            for row, values in zip(block, _matrix(table, block, columns, np.float32), strict=True):
                yield row, None if np.isnan(values).all() else Measures(names, values)

    return rows()


def _matching(table: Table, pattern: str) -> list[str]:
    if "*" not in pattern or pattern in table.columns:
        return [table.columns[named_column(table.columns, pattern, table.name)]]
    names = (table.columns[at] for at in numeric_columns(table))
    return [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]


def _matrix(table: Table, rows: Sequence[Row], columns: Sequence[int], kind: Any) -> Floats:
    cells = [[row[at] for at in columns] for _, row in rows]
    names = [table.columns[at] for at in columns]
    return read_matrix(cells, names, lambda at: table.place(rows[at][0])).astype(kind)


def _fitting_columns(table: Table) -> list[str]:
    columns, label = numeric_columns(table), table.find("label")
    sample = list(islice(table.rows(), 0, None, table.n_rows // _ROWS_SAMPLED + 1))
    labels = numbered("" if label is None else cell_text(cells[label]) for _, cells in sample)
    kept, left_out = [], []
    for at, values in zip(columns, _matrix(table, sample, columns, np.float64).T, strict=True):
        name = table.columns[at]
        if is_bookkeeping(name) or _counts_or_tells_time(values[~np.isnan(values)]):
            left_out.append(name)
        elif _is_code_for(labels, values):
            left_out.append(f"{name} (a code for the label)")
        else:
            kept.append(name)
    others = set(range(len(table.columns))) - set(columns) - _columns_with_roles(table)
    left_out += [f"{table.columns[at]} (not numbers)" for at in sorted(others)]
    if left_out:
        log.info("%s: not taken as features: %s.", table.name, listed(left_out))
    return kept


def _counts_or_tells_time(values: Floats) -> bool:
    if len(values) < _ROWS_GLANCED_AT:
        return False
    least, most = values.min(), values.max()
    is_clock = any(1e9 < least / scale < most / scale < 2.5e9 for scale in (1, 1e3, 1e6))
    is_numbering = len(set(values.tolist())) == len(values) == most - least + 1
    return bool(is_clock or is_numbering or (np.diff(values) > 0).mean() > 0.9)


def _is_code_for(labels: Any, values: Floats) -> bool:
    n_labels = labels.max() + 1
    if not 1 < n_labels == len(np.unique(values)) < len(values) / 2:
        return False
    return bool(len(np.unique(np.c_[labels, values], axis=0)) == n_labels)

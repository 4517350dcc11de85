"""Several tables as one, with every column that any of them has."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any

from affectra.data.table import Table

_PREFIX = "affectra_"
_KEPT_TYPES = (bool, int, float, bytes, datetime.date, datetime.datetime, datetime.time)
_LONG = "an integer that a float would round"
_COMMON_TYPES: dict[frozenset[object], type] = {frozenset([kind]): kind for kind in _KEPT_TYPES} | {
    frozenset([int, float]): float,
    frozenset([int, _LONG]): int,
    frozenset([_LONG]): int,
}


class Stack:
    """With more than one table, a `file` column says which a row came from."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables
        self.n_rows = sum(table.n_rows for table in tables)
        own_columns = [_numbered_twins(table.columns) for table in tables]
        self.columns = list(dict.fromkeys(name for names in own_columns for name in names))
        position = {name: at for at, name in enumerate(self.columns)}
        self.places = [[position[name] for name in names] for names in own_columns]
        """For each table, where its columns stand among all."""
        if len(tables) > 1:
            self.columns += unique_names(self.columns, ["file"])

    def placed(self, table: int, cells: Sequence[Any]) -> list[Any]:
        """A row of one of the tables, under the columns of all."""
        row: list[Any] = [*[None] * (len(self.columns) - 1), self.tables[table].name]
        for at, cell in zip(self.places[table], cells, strict=True):
            row[at] = cell
        return row

    def types(self) -> list[Any]:
        """For each column, the Arrow type that its source declared, or else a Python type.

        This takes a pass over the rows. A column of mixed or nested values is `str`.
        """
        if len(self.tables) == 1 and self.tables[0].arrow_types:
            return list(self.tables[0].arrow_types)
        seen: list[set[object]] = [set() for _ in self.columns]
        for at, table in enumerate(self.tables):
            for _, cells in table.rows():
                for types, cell in zip(seen, self.placed(at, cells), strict=True):
                    if cell is not None:
                        types.add(_type_of(cell))
        return [_COMMON_TYPES.get(frozenset(types), str) for types in seen]


def unique_names(existing: Sequence[str], added: Iterable[str]) -> list[str]:
    """The added names, each with a prefix if the input already has it, in any letter case."""
    taken = {name.casefold() for name in existing}
    names = []
    for name in added:
        while name.casefold() in taken:
            name = _PREFIX + name
        taken.add(name.casefold())
        names.append(name)
    return names


def _type_of(cell: object) -> object:
    if type(cell) is int and abs(cell) > 2**53:
        return _LONG if abs(cell) < 2**63 else str
    return type(cell)


def _numbered_twins(columns: Sequence[str]) -> list[str]:
    """A second 'note' becomes 'note_2', since JSON and Parquet would lose one of them."""
    names: dict[str, None] = {}
    for column in columns:
        name, copy = column, 1
        while name in names or (copy > 1 and name in columns):
            copy += 1
            name = f"{column}_{copy}"
        names[name] = None
    return list(names)

"""Which electrodes and which band each of a front end's columns comes from."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from affectra.data.pieces import VALUES, Pieces


class Column(NamedTuple):
    electrodes: tuple[str, ...]
    band: str = ""


@runtime_checkable
class Ablatable(Protocol):
    """A front end that can leave out electrodes and bands, to see what they are worth."""

    @property
    def electrodes(self) -> Sequence[str]: ...

    @property
    def bands(self) -> Collection[str]: ...

    def without(self, pieces: Pieces, names: Collection[str]) -> Pieces: ...


def masked(pieces: Pieces, columns: Sequence[Column], names: Collection[str]) -> Pieces:
    """With missing values in each column that one of these electrodes or bands has a part in."""
    if not (names and len(pieces)):
        return pieces
    hidden = [not {column.band, *column.electrodes}.isdisjoint(names) for column in columns]
    return pieces.with_values(np.where(hidden, np.float32("nan"), pieces.steps[VALUES]))

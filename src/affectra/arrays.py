"""Names for the array types in signatures, and the helpers that every layer needs."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Give equal keys equal numbers, from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def runs(ordered: Array) -> list[slice]:
    """The stretches of equal values in a sorted array."""
    starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]][: len(ordered)]).tolist()
    return list(map(slice, starts, [*starts[1:], len(ordered)]))


def members(groups: Ints) -> list[Ints]:
    """The positions that each group holds, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    return [order[run] for run in runs(groups[order])]

"""The front ends for features that were computed elsewhere: columns of a table, or sequences."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from affectra.arrays import Floats
from affectra.data.pieces import OK, Inputs, Pieces, Stateless
from affectra.data.recordings import UNREADABLE, Excerpt, Unusable, existing
from affectra.data.scanning import NO_RECORDING
from affectra.data.signals import Signal
from affectra.eeg.columns import Column, masked
from affectra.eeg.electrodes import electrodes_named
from affectra.eeg.features import STANDARD_BANDS
from affectra.errors import AffectraError

NO_FEATURES = "no features"
MOST_STEPS = 20_000
_BAND = re.compile("|".join(STANDARD_BANDS), re.IGNORECASE)


def column_named(name: str) -> Column:
    band = _BAND.search(name)
    return Column(electrodes_named(name), band[0].lower() if band else "")


@dataclass(frozen=True)
class Features(Stateless):
    kind: ClassVar[str] = "features"
    modalities: ClassVar[tuple[str, ...]] = ("features",)

    names: Sequence[str]

    @cached_property
    def columns(self) -> list[Column]:
        return list(map(column_named, self.names))

    @property
    def electrodes(self) -> Sequence[str]:
        return list(dict.fromkeys(name for column in self.columns for name in column.electrodes))

    @property
    def bands(self) -> Collection[str]:
        return list(dict.fromkeys(column.band for column in self.columns if column.band))

    def without(self, pieces: Pieces, names: Collection[str]) -> Pieces:
        return masked(pieces, self.columns, names)

    def prepare(self, inputs: Inputs) -> Pieces:
        cells = inputs["features"]
        values: Any = []
        if filled := [cell for cell in cells if cell]:
            position = {name: at for at, name in enumerate(filled[0].names)}
            values = np.stack([cell.values for cell in filled])
            values = values[:, None, [position[name] for name in self.names]]
        return Pieces.of(values, [OK if cell else NO_FEATURES for cell in cells])


@dataclass(frozen=True)
class Sequences(Stateless):
    kind: ClassVar[str] = "sequence"
    modalities: ClassVar[tuple[str, ...]] = ("sequence",)

    width: int
    changes: bool = False
    """Whether to add the size of each step's change, which a mean over the steps would lose."""

    @classmethod
    def for_cells(cls, cells: Sequence[Excerpt | None], changes: bool = False) -> Self:
        readable = (steps for steps, status in map(read_sequence, cells) if status == OK)
        return cls(next(readable, np.zeros((0, 1))).shape[1], changes)

    def prepare(self, inputs: Inputs) -> Pieces:
        values, status = [], []
        for cell in inputs["sequence"]:
            steps, reason = read_sequence(cell)
            status.append(reason)
            if reason == OK and steps.shape[1] != self.width:
                raise AffectraError(
                    f"{cell} has the shape {steps.shape}, where the model reads "
                    f"(steps, {self.width}).\n  Give every sequence the same features."
                )
            if reason == OK:
                change = np.abs(np.diff(steps, axis=0, prepend=np.nan))
                values.append(np.c_[steps, change] if self.changes else steps)
        return Pieces.of(values, status)


def read_sequence(cell: Excerpt | None) -> tuple[Floats, str]:
    """(n_steps, n_features), and a status."""
    try:
        return _steps(cell), OK
    except Unusable as cause:
        return np.zeros((0, 0)), str(cause)


def _steps(cell: Excerpt | None) -> Floats:
    if cell is None:
        raise Unusable(NO_RECORDING)
    source = cell.source
    try:
        if isinstance(source, Signal):
            array = source.samples
        else:
            array = np.lib.format.open_memmap(existing(source), "r")  # Which never unpickles.
    except Exception as error:  # A damaged header fails in Python's own parser, in many ways.
        raise Unusable(str(error) if isinstance(error, Unusable) else UNREADABLE) from None
    if array.dtype.kind not in "fiub" or array.ndim not in (1, 2):
        raise Unusable("not numbers in the shape (steps, features)")
    if len(array) > MOST_STEPS:
        raise Unusable(f"over {MOST_STEPS:,} steps")
    steps = np.array(array[:, None] if array.ndim == 1 else array, np.float64)
    steps[~(np.abs(steps) < 1e30)] = np.nan
    if np.isnan(steps).all():
        raise Unusable("empty sequence")
    return steps.astype(np.float32)

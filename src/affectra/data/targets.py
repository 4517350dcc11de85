"""What a model is asked to predict."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from affectra.arrays import Bools, Floats, Ints

Task = Literal["single-label", "multi-label", "regression"]
HEAVIEST_WEIGHT = 30.0


@dataclass(frozen=True)
class Targets:
    task: Task
    names: tuple[str, ...]
    values: Floats
    """(n_rows, n_names): one-hot, 0 or 1, or numbers, by task. NaN is masked."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints | Bools) -> "Targets":
        return Targets(self.task, self.names, self.values[rows])

    @property
    def classes(self) -> Ints:
        """Each row's index in `names`, for a single-label task."""
        return np.asarray(self.values.argmax(axis=1))

    @property
    def labelled(self) -> Bools:
        """Which rows have any target. In a single-label task, that is one of these names."""
        known = self.values == 1 if self.task == "single-label" else ~np.isnan(self.values)
        return np.asarray(known.any(axis=1))

    @property
    def counts(self) -> Ints:
        """The number of rows that teach each name."""
        teaches = ~np.isnan(self.values) if self.task == "regression" else self.values == 1
        return np.asarray(teaches.sum(axis=0))

    def class_weights(self, balance: float) -> Floats:
        """Each class's rarity to the power `balance`, with a mean of 1 over the rows."""
        present = self.counts + 1
        weights = ((present.max() / present) ** balance).clip(max=HEAVIEST_WEIGHT)
        return np.asarray(weights / np.average(weights, weights=present))

    def only(self, kept: Bools) -> "Targets":
        """The same rows, with only some of the names."""
        names = tuple(name for name, keep in zip(self.names, kept, strict=True) if keep)
        return Targets(self.task, names, self.values[:, kept])

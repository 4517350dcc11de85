"""The seam between a modality and a model: rows go in, pieces come out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from affectra.arrays import Array, Floats, Ints, runs

OK = "ok"

Inputs = Mapping[str, Sequence[str]]
"""A column of cells for each modality. An empty cell is a missing modality."""


@dataclass(frozen=True)
class Pieces:
    """What a model reads: sequences of varying length, each cut from one row.

    A long text is several pieces, as a recording is several windows. A row that can't be
    scored has none, and its status says why.
    """

    steps: Mapping[str, Array]
    """Each of the model's inputs, with all pieces end to end: (sum of lengths, ...)."""
    lengths: Ints
    rows: Ints
    """The row that each piece came from."""
    status: Sequence[str]
    """For each row, `OK` or why it has no pieces."""

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def shares(self) -> Floats:
        """Each piece's fraction of its row."""
        totals = np.bincount(self.rows, self.lengths)
        return (self.lengths / totals[self.rows]).astype(np.float32)

    def batch(self, indices: Ints) -> dict[str, Array]:
        """Each input as (len(indices), longest, ...), with a `mask` if any piece is padded."""
        lengths = self.lengths[indices, None]
        positions = np.arange(lengths.max())
        padded = self.starts[indices, None] + np.minimum(positions, lengths - 1)
        batch = {name: steps[padded] for name, steps in self.steps.items()}
        mask = positions < lengths
        return batch if mask.all() else {**batch, "mask": mask}

    def unpadded_batches(self, most_steps: int) -> Iterator[Ints]:
        """Indices of pieces of equal length, the longest first.

        No work goes to padding, and a piece's result can't depend on its neighbours.
        """
        order = np.argsort(-self.lengths, kind="stable")
        for run in runs(self.lengths[order]):
            equal = order[run]
            batches = -(-len(equal) * self.lengths[equal[0]] // most_steps)
            yield from np.array_split(equal, min(batches, len(equal)))

    def by_row(self, outputs: Floats) -> Floats:
        """Average each row's outputs by length. NaN for a row with no pieces.

        (n_pieces, n_outputs) -> (n_rows, n_outputs).
        """
        pooled = np.full((len(self.status), outputs.shape[1]), np.nan, np.float32)
        pooled[self.rows] = 0
        np.add.at(pooled, self.rows, outputs * self.shares[:, None])
        return pooled


class FrontEnd(Protocol):
    """Turns cells into pieces, with the same code in training and in prediction."""

    kind: ClassVar[str]
    modalities: ClassVar[tuple[str, ...]]

    def prepare(self, inputs: Inputs) -> Pieces: ...

    def save(self, folder: Path) -> dict[str, Any]:
        """Write any state into a bundle's folder, and return the settings for `load`."""

    @classmethod
    def load(cls, folder: Path, settings: Mapping[str, Any]) -> Self: ...

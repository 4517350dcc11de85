"""The seam between a modality and a model: rows go in, pieces come out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np

from affectra.arrays import Array, Bools, Floats, Ints, runs

if TYPE_CHECKING:
    import onnx

OK = "ok"
VALUES = "values"
"""The name of the one input of a model that reads a signal."""

_NONE: Ints = np.zeros(0, np.int64)

Inputs = Mapping[str, Sequence[Any]]
"""A column of cells for each modality: texts or excerpts. "" or None is a missing one."""


@dataclass(frozen=True)
class Scores:
    """A model's raw outputs for the pieces of some rows."""

    outputs: Floats
    """(n_pieces, n_outputs)."""
    rows: Ints
    weights: Array
    status: Sequence[str]
    """For each row."""
    tokens: Sequence[Floats] = ()
    """For fusion, what the encoder made of each piece: (n_tokens, width)."""

    @classmethod
    def joined(cls, parts: Sequence["Scores"], n_outputs: int) -> "Scores":
        """The rows of each part, one part after the other."""
        outputs = np.concatenate(
            [np.zeros((0, n_outputs), np.float32), *(p.outputs for p in parts)]
        )
        weights = np.concatenate([_NONE, *(part.weights for part in parts)])
        status, tokens = [s for p in parts for s in p.status], [t for p in parts for t in p.tokens]
        return cls(outputs, _rows_in_turn(parts), weights, status, tokens)

    @property
    def present(self) -> Bools:
        """Which rows have any piece."""
        return np.bincount(self.rows, minlength=len(self.status)) > 0

    def filled(self) -> Floats:
        """`by_row`, where a row in which the front end found nothing counts as a blind guess."""
        return np.nan_to_num(self.by_row())

    def by_row(self) -> Floats:
        """The weighted mean for each row, or NaN if it has no pieces: (n_rows, n_outputs)."""
        shares = self.weights / np.bincount(self.rows, self.weights)[self.rows]
        pooled = np.full((len(self.status), self.outputs.shape[1]), np.nan, np.float32)
        pooled[self.rows] = 0
        np.add.at(pooled, self.rows, self.outputs * shares[:, None].astype(np.float32))
        return pooled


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

    @classmethod
    def of(cls, values: Sequence[Floats], status: Sequence[str]) -> "Pieces":
        """From an array of (n_steps, ...) for each row whose status is `OK`."""
        steps = {VALUES: np.concatenate(values, dtype=np.float32)} if len(values) else {}
        rows = np.flatnonzero([reason == OK for reason in status])
        return cls(steps, np.fromiter(map(len, values), np.int64), rows, status)

    @classmethod
    def joined(cls, parts: Sequence["Pieces"]) -> "Pieces":
        """The rows of each part, one part after the other."""
        filled = [part.steps for part in parts if len(part)]
        names = filled[0] if filled else {}
        steps = {name: np.concatenate([steps[name] for steps in filled]) for name in names}
        lengths = np.concatenate([_NONE, *(part.lengths for part in parts)])
        return cls(steps, lengths, _rows_in_turn(parts), [s for p in parts for s in p.status])

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Ints) -> "Pieces":
        """The pieces of some distinct rows, which are numbered anew in the order given."""
        renumbered = np.full(len(self.status), -1)
        renumbered[rows] = np.arange(len(rows))
        kept = np.flatnonzero(renumbered[self.rows] >= 0)
        kept = kept[np.argsort(renumbered[self.rows[kept]], kind="stable")]
        lengths = self.lengths[kept]
        jumps = self.starts[kept] - (np.cumsum(lengths) - lengths)
        positions = np.arange(lengths.sum()) + jumps.repeat(lengths)
        steps = {name: steps[positions] for name, steps in self.steps.items()}
        return Pieces(steps, lengths, renumbered[self.rows[kept]], [self.status[r] for r in rows])

    def as_one_row(self, status: str) -> "Pieces":
        return replace(self, rows=np.zeros_like(self.rows), status=[status])

    def each_alone(self) -> "Pieces":
        """With a row for each piece."""
        return replace(self, rows=np.arange(len(self)), status=[OK] * len(self))

    def means(self) -> Floats:
        """Of each piece's `VALUES`: (n_pieces, n_features)."""
        values = self.steps[VALUES]
        if len(values) == len(self):
            return values
        return np.asarray(np.add.reduceat(values, self.starts) / self.lengths[:, None], np.float32)

    def with_values(self, values: Floats) -> "Pieces":
        return replace(self, steps={VALUES: values})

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

    def split(self, name: str = VALUES) -> list[Array]:
        """One of the inputs, as an array for each piece."""
        return np.split(self.steps[name], self.starts[1:]) if len(self) else []

    def scored(self, outputs: Floats, tokens: Sequence[Floats] = ()) -> Scores:
        """With outputs of (n_pieces, n_outputs). A longer piece counts for more in its row."""
        return Scores(outputs, self.rows, self.lengths, self.status, tokens)


def one_each(vectors: Floats) -> Pieces:
    """A row, a piece and a step for each of (n, width)."""
    rows = np.arange(len(vectors))
    return Pieces({VALUES: vectors}, np.ones_like(rows), rows, [OK] * len(rows))


def _rows_in_turn(parts: Sequence[Pieces | Scores]) -> Ints:
    firsts = accumulate((len(part.status) for part in parts), initial=0)
    return np.concatenate(
        [_NONE, *(p.rows + first for p, first in zip(parts, firsts, strict=False))]
    )


class FrontEnd(Protocol):
    """Turns cells into pieces, with the same code in training and in prediction."""

    kind: ClassVar[str]
    modalities: ClassVar[tuple[str, ...]]

    def prepare(self, inputs: Inputs) -> Pieces: ...

    def save(self, folder: Path) -> dict[str, Any]:
        """Write any state into a bundle's folder, and return the settings for `load`."""

    @classmethod
    def load(cls, folder: Path, settings: Mapping[str, Any]) -> Self: ...


@dataclass(frozen=True)
class Stateless:
    """A front end that is nothing but its settings."""

    def save(self, folder: Path) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def load(cls, folder: Path, settings: Mapping[str, Any]) -> Self:
        return cls(**settings)


class Trained(Protocol):
    """A torch network or a scikit-learn estimator, after training."""

    def outputs(self, pieces: Pieces) -> Floats:
        """(n_pieces, n_outputs)."""

    def graph(self, example: Pieces) -> "onnx.ModelProto": ...

"""Several modalities of the same rows, side by side: what a fusion network reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from affectra.arrays import Array, Floats, Ints, members
from affectra.data.pieces import OK, Pieces, Scores

MOST_TOKENS = 64
"""Of one modality in one row. Neighbours in a longer one are averaged."""
_ROWS_IN_A_BATCH = 32

Stream = Sequence[Array | None]
"""An array of (n_steps, ...) for each row, or None where the modality is missing."""


def stream_of(scores: Scores) -> list[Array | None]:
    """Each row's tokens, from those of its pieces."""
    stream: list[Array | None] = [None] * len(scores.status)
    for own in members(scores.rows) if len(scores.tokens) else ():
        stream[scores.rows[own[0]]] = condensed(np.concatenate([scores.tokens[at] for at in own]))
    return stream


def condensed(tokens: Floats) -> Floats:
    if len(tokens) <= MOST_TOKENS:
        return tokens
    return np.stack([part.mean(axis=0) for part in np.array_split(tokens, MOST_TOKENS)])


@dataclass(frozen=True)
class Streams(Pieces):
    """A piece for each row. A stream's name is its modality, or begins with that and `_`."""

    streams: Mapping[str, Stream] = field(default_factory=dict)
    blanks: Mapping[str, Array] = field(default_factory=dict)
    """For each stream, what stands in for a missing row."""

    @classmethod
    def beside(cls, streams: Mapping[str, Stream], blanks: Mapping[str, Array]) -> Self:
        sizes = [
            [0 if steps is None else len(steps) for steps in each] for each in streams.values()
        ]
        lengths = np.sum(sizes, axis=0, dtype=np.int64).clip(min=1)
        return cls({}, lengths, np.arange(len(lengths)), [OK] * len(lengths), streams, blanks)

    def batch(self, indices: Ints) -> dict[str, Array]:
        batch = {}
        for name, stream in self.streams.items():
            rows = [stream[at] for at in indices.tolist()]
            lengths = np.array([0 if steps is None else len(steps) for steps in rows])
            filled = [self.blanks[name] if steps is None else steps for steps in rows]
            positions = np.arange(max(2, *map(len, filled)))  # An export takes 1 for a constant.
            batch[name] = np.stack([steps[positions.clip(max=len(steps) - 1)] for steps in filled])
            batch[f"{name.partition('_')[0]}_mask"] = positions < lengths[:, None]
        return batch

    def unpadded_batches(self, most_steps: int) -> Iterator[Ints]:
        """Rows of like length. Masks keep each from depending on its neighbours."""
        order = np.argsort(-self.lengths, kind="stable")
        return iter(
            np.split(order, range(_ROWS_IN_A_BATCH, len(order), _ROWS_IN_A_BATCH))
            if len(order)
            else ()
        )

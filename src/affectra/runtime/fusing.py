"""From the members' scores to a fused model's, with the same code in training and prediction."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from affectra.arrays import Floats, Ints
from affectra.data.pieces import OK, Scores
from affectra.data.streams import Stream, Streams, stream_of
from affectra.evaluation.blending import SHUFFLED, Blend, patterns_of


class Reading(NamedTuple):
    """What one member made of some rows."""

    modality: str
    outputs: Floats
    """(n_rows, n_outputs), with NaN for a row that it couldn't read."""
    stream: Stream
    status: Sequence[str]

    @classmethod
    def of(cls, modality: str, scores: Scores) -> Self:
        return cls(modality, scores.by_row(), stream_of(scores), scores.status)

    def taken(self, rows: Ints) -> "Reading":
        stream, status = ([cells[at] for at in rows] for cells in (self.stream, self.status))
        return Reading(self.modality, self.outputs[rows], stream, status)

    def withheld(self) -> "Reading":
        count = len(self.status)
        return Reading(self.modality, self.outputs * np.nan, [None] * count, ["withheld"] * count)


def modalities_in(readings: Sequence[Reading]) -> list[str]:
    return list(dict.fromkeys(reading.modality for reading in readings))


def only(readings: Sequence[Reading], kept: Collection[str]) -> list[Reading]:
    return [own if own.modality in kept else own.withheld() for own in readings]


def subsets(modalities: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for size in range(1, len(modalities) + 1):
        yield from combinations(modalities, size)


def firsts(readings: Sequence[Reading]) -> dict[str, Reading]:
    """Each modality's first member, which gives its tokens and says whether a row has it."""
    return {m: next(own for own in readings if own.modality == m) for m in modalities_in(readings)}


def streams_in(readings: Sequence[Reading], widths: Mapping[str, int]) -> Streams:
    blanks = {name: np.zeros((1, width), np.float32) for name, width in widths.items()}
    return Streams.beside({name: own.stream for name, own in firsts(readings).items()}, blanks)


@dataclass(frozen=True)
class Fuser:
    blend: Blend
    network: Callable[[Streams], Floats] | None
    widths: Mapping[str, int]
    """Of each modality's tokens."""

    def scores(self, readings: Sequence[Reading]) -> Scores:
        leading = firsts(readings).values()
        patterns = patterns_of([~np.isnan(own.outputs[:, 0]) for own in leading])
        joint = np.zeros_like(readings[0].outputs)
        if self.network and len(asks := np.flatnonzero(np.array(self.blend.weights)[patterns, -1])):
            joint[asks] = self.network(
                streams_in([own.taken(asks) for own in readings], self.widths)
            )
        each = np.stack([*(own.outputs for own in readings), joint], axis=1)
        rows = np.flatnonzero(patterns)
        status = [
            OK if pattern else "; ".join(dict.fromkeys(own.status[row] for own in leading))
            for row, pattern in enumerate(patterns.tolist())
        ]
        return Scores(self.blend.outputs(each, patterns)[rows], rows, np.ones_like(rows), status)

    def views(self, readings: Sequence[Reading], seed: int) -> dict[str, Scores]:
        """With each subset of the modalities, and with each one shuffled among its rows."""
        present = {m: ~np.isnan(own.outputs[:, 0]) for m, own in firsts(readings).items()}
        modalities, random = (
            [name for name in present if present[name].any()],
            np.random.default_rng(seed),
        )
        if len(present) < 2:
            return {}
        views = {"+".join(kept): self.scores(only(readings, kept)) for kept in subsets(modalities)}
        for name in modalities:
            order = np.arange(len(present[name]))
            order[present[name]] = random.permutation(order[present[name]])
            mixed = [own.taken(order) if own.modality == name else own for own in readings]
            views[SHUFFLED + name] = self.scores(mixed)
        return views

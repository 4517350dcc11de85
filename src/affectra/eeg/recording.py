"""An open recording, whatever its format: read a block at a time, in microvolts."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from affectra.arrays import Array, Floats
from affectra.data.recordings import AFTER_THE_END, Unusable
from affectra.data.signals import Annotation
from affectra.eeg.electrodes import plain_names

LOWEST_RATE, HIGHEST_RATE, MOST_CHANNELS = 50, 50_000, 1024
_VALUES_IN_A_BLOCK = 1 << 20
_SECONDS_PROBED, _PROBES = 2, 5
_BREAK = re.compile(r"BAD|EDGE|(?i:bad[_ ]|new segment|.*boundary$)")  # "bad" alone may be a label.


class Run(NamedTuple):
    """Samples with no gap between them."""

    first: int
    end: int
    time: float
    """Of the first, in seconds from the start of the recording."""


class Block(NamedTuple):
    samples: Floats
    """(n_samples, n_channels)."""
    time: float | None
    """Of its first sample if a gap comes before it. None if it carries on from the last block."""


@dataclass(frozen=True)
class Recording:
    channels: Sequence[str]
    """As the file names them."""
    eeg: Sequence[int]
    """Which of them hold EEG."""
    rate: float
    runs: Sequence[Run]
    read: Callable[[int, int, Sequence[int]], Array]
    """A first sample, an end and some channels -> (n_samples, n_channels)."""
    unit: str | None = None
    """What the file claims."""
    annotations: Sequence[Annotation] = ()
    unread: Sequence[str] = ()
    """A text file's other columns."""

    def __post_init__(self) -> None:
        if not self.eeg:
            raise Unusable("no EEG channel")
        if len(self.channels) > MOST_CHANNELS:
            raise Unusable(f"over {MOST_CHANNELS:,} channels")
        if not LOWEST_RATE <= self.rate <= HIGHEST_RATE:
            raise Unusable(
                f"no raw signal at a usable rate: it has {self.rate:.3g} Hz, "
                f"and EEG needs {LOWEST_RATE} to {HIGHEST_RATE:,}"
            )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return plain_names(self.channels)

    @property
    def end(self) -> float:
        """In seconds, gaps included."""
        return max((r.time + (r.end - r.first) / self.rate for r in self.runs), default=0.0)

    @cached_property
    def probes(self) -> list[Floats]:
        """A few short stretches of EEG from all over, by which to judge its unit."""
        length, size = max((run.end for run in self.runs), default=0), _SECONDS_PROBED * self.rate
        starts = np.unique(np.linspace(0, max(length - size, 0), _PROBES).astype(int)).tolist()
        return [self.read(at, min(at + int(size), length), self.eeg) for at in starts if length]

    def blocks(
        self, channels: Sequence[int], start: float = 0, end: float = math.inf
    ) -> Iterator[Block]:
        """What lies between two times, less anything annotated as bad."""
        if start and start >= self.end:
            raise Unusable(AFTER_THE_END)
        size = _VALUES_IN_A_BLOCK // len(self.channels)
        for run in self._good_runs:
            if run.time < end and run.time + (run.end - run.first) / self.rate > start:
                first, last, time = self._within(run, start, end)
                for at in range(first, last, size):
                    samples = self.read(at, min(at + size, last), channels)
                    yield Block(samples, time if at == first else None)

    def _within(self, run: Run, start: float, end: float) -> Run:
        offsets = np.clip((np.array([start, end]) - run.time) * self.rate, 0, run.end - run.first)
        first, last = offsets.round().astype(int).tolist()
        return Run(run.first + first, run.first + last, run.time + first / self.rate)

    @cached_property
    def _good_runs(self) -> list[Run]:
        bad = sorted(mark for mark in self.annotations if is_break(mark))
        # EEGLAB's boundary has the duration of what was cut out, which is no longer there.
        ends = [m.start + m.duration * m.text.lower().startswith("bad") for m in bad]
        starts = [*(mark.start for mark in bad), math.inf]
        spans = list(zip(np.maximum.accumulate([0.0, *ends]).tolist(), starts, strict=True))
        parts = (self._within(run, *span) for run in self.runs for span in spans)
        return [part for part in parts if part.first < part.end]


def is_break(mark: Annotation) -> bool:
    return bool(_BREAK.match(mark.text))

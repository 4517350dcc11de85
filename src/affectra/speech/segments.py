"""Cutting a recording into utterances, a minute at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from affectra.arrays import Bools, Floats, runs
from affectra.data.recordings import Unusable
from affectra.speech import RATE
from affectra.speech.activity import FRAME, loudness, sound_frames

_MARGIN = 3  # Frames kept on either side of a sound.
_SHORTEST, _LONGEST_PAUSE, _LONGEST = (round(s * RATE / FRAME) for s in (0.25, 0.4, 8))
_SAMPLES_IN_A_STRETCH = 60 * RATE


class Segment(NamedTuple):
    first: int
    """The position of its first sample in the recording."""
    samples: Floats


def trimmed(samples: Floats) -> Segment:
    """A short clip without the quiet at its ends, or any long pause, which would sound sad."""
    sounding = sound_frames(samples)
    if not sounding.any():
        return Segment(0, samples)
    kept = np.convolve(_bridged(sounding), np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN] > 0
    each = np.pad(kept.repeat(FRAME), (0, len(samples) % FRAME), "edge")
    return Segment(int(each.argmax()), samples[each])


def _bridged(active: Bools) -> Bools:
    """With the short pauses between sounds counted as sound."""
    for run in runs(active)[1:-1]:
        active[run] |= run.stop - run.start <= _LONGEST_PAUSE
    return active


def utterances(
    blocks: Iterable[Floats], active_frames: Callable[[Floats], Bools]
) -> Iterator[list[Segment]]:
    """The segments of each stretch. One that may go on past its stretch waits for the next."""
    pending, offset = np.zeros(0, np.float32), 0

    def segments(bounds: Iterable[tuple[int, int]]) -> list[Segment]:
        return [Segment(offset + a * FRAME, pending[a * FRAME : b * FRAME]) for a, b in bounds]

    try:
        for block in blocks:
            pending = np.concatenate([pending, block])
            while len(pending) >= _SAMPLES_IN_A_STRETCH:
                bounds = _bounds(pending[:_SAMPLES_IN_A_STRETCH], active_frames)
                settled = _SAMPLES_IN_A_STRETCH // FRAME - 2 * _LONGEST_PAUSE
                yield segments(bound for bound in bounds if bound[1] <= settled)
                resume = min((first for first, end in bounds if end > settled), default=settled)
                pending, offset = pending[resume * FRAME :], offset + resume * FRAME
    except Unusable:
        yield segments(_bounds(pending, active_frames))  # What came before the fault still counts.
        raise
    yield segments(_bounds(pending, active_frames))


def _bounds(samples: Floats, active_frames: Callable[[Floats], Bools]) -> list[tuple[int, int]]:
    """Each utterance's first frame and its end, with margins that never overlap."""
    if len(samples) < _SHORTEST * FRAME:
        return []
    active, decibels = _bridged(active_frames(samples)), loudness(samples)
    return [
        bound
        for run in runs(active)
        if active[run.start] and run.stop - run.start >= _SHORTEST
        for bound in _split(
            max(run.start - _MARGIN, 0), min(run.stop + _MARGIN, len(active)), decibels
        )
    ]


def _split(first: int, end: int, decibels: Floats) -> Iterator[tuple[int, int]]:
    """Speech that runs on is cut where it is quietest, which is mostly between words."""
    while end - first > _LONGEST:
        earliest, latest = first + _LONGEST // 3, min(first + _LONGEST, end - _LONGEST // 4)
        smoothed = np.convolve(decibels[earliest - 1 : latest + 1], np.ones(3), "valid")
        cut = earliest + int(smoothed.argmin())
        yield first, cut
        first = cut
    yield first, end

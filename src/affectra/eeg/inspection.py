"""What was read from a recording, and how good each channel is."""

from collections import Counter

import numpy as np
from msgspec import Struct

from affectra.data.recordings import Excerpt, Unusable
from affectra.eeg.front_end import Eeg
from affectra.eeg.reading import electrodes_of, microvolts, opened, unit_in
from affectra.eeg.windows import FAULTS, cleaned, faults, windows_of
from affectra.errors import AffectraError
from affectra.results import Result

_SHARE_OF_A_GOOD_CHANNEL = 0.8


class Quality(Struct, frozen=True):
    verdict: str
    """"good", or the commonest fault: missing, flat, railed or noisy."""
    usable: float
    """The share of its windows without a fault."""
    microvolts: float
    """The median window's deviation, after cleaning."""


class Inspection(Result, frozen=True):
    file: str
    channels: list[str]
    rate: float
    duration: float
    """Seconds of signal, gaps aside."""
    unit: str
    """Of the numbers as they were read. MNE gives volts."""
    gaps: int
    other_channels: list[str]
    annotations: dict[str, int]
    quality: dict[str, Quality]


def inspected(excerpt: Excerpt) -> Inspection:
    try:
        return _inspected(excerpt)
    except Unusable as cause:
        raise AffectraError(f"{excerpt} can't serve as EEG: {cause}.") from None


def _inspected(excerpt: Excerpt) -> Inspection:
    recording = opened(excerpt)
    names, rate = electrodes_of(recording, excerpt.layout), recording.rate
    lengths = [(run.end - run.first) / rate for run in recording.runs]
    seconds = max(min(Eeg.window, max(lengths)), 0.1)
    counts, spreads = np.zeros((len(names), len(FAULTS))), []
    for _, raw in windows_of(microvolts(recording, excerpt, names), rate, seconds, seconds):
        clean = cleaned(raw, rate, Eeg.low, Eeg.high, round(seconds * Eeg.rate))
        counts += np.eye(len(FAULTS))[faults(raw, clean, Eeg.reject)].sum(axis=0)
        spreads.append(np.median(clean.std(axis=2), axis=0))
    if not spreads:
        raise Unusable("no unbroken stretch of signal")
    quality = {}
    for name, own, spread in zip(names, counts, np.median(spreads, axis=0), strict=True):
        usable = float(own[0] / own.sum())
        verdict = "good" if usable >= _SHARE_OF_A_GOOD_CHANNEL else FAULTS[1 + own[1:].argmax()]
        quality[name] = Quality(verdict, round(usable, 3), float(f"{spread:.3g}"))
    return Inspection(
        *(str(excerpt.source), names, rate, round(sum(lengths), 3), unit_in(recording, excerpt)),
        gaps=len(lengths) - 1,
        other_channels=[
            *(n for at, n in enumerate(recording.names) if at not in recording.eeg),
            *recording.unread,
        ],
        annotations=dict(Counter(mark.text for mark in recording.annotations)),
        quality=quality,
    )

"""A first look at a table's recordings: what they have in common, and what is each one's own."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from affectra.arrays import Floats, Ints
from affectra.data.pieces import OK, VALUES
from affectra.data.recordings import Excerpt, Unusable
from affectra.eeg.front_end import Eeg
from affectra.eeg.landmarks import landmarks
from affectra.eeg.reading import electrodes_of, microvolts, opened
from affectra.errors import listed
from affectra.progress import log

_WINDOWS_KEPT = 64


class Survey(NamedTuple):
    electrodes: tuple[str, ...]
    rate: float
    """The lowest."""
    seconds: float
    """A length that four rows in five reach."""


def surveyed(excerpts: Sequence[Excerpt | None]) -> Survey | None:
    """None if no recording can be read."""
    counts, rates, lengths = Counter[str](), [], []
    for excerpt in filter(None, excerpts):
        with suppress(Unusable):  # Screening meets the same fault, and names it.
            recording = opened(excerpt)
            counts.update(dict.fromkeys(electrodes_of(recording, excerpt.layout), 1))
            rates.append(recording.rate)
            lengths.append(min(excerpt.end, recording.end) - excerpt.start)
    if not rates:
        return None
    common = [name for name, count in counts.items() if count == len(rates)]
    usual = [name for name, count in counts.items() if count >= max(counts.values()) / 2]
    # Where one odd file would take most electrodes with it, that file is named as the fault.
    kept = common if len(common) > len(usual) / 2 else usual
    if dropped := [name for name in counts if name not in kept]:
        log.warning("Leaving out %s, which some recordings lack.", listed(dropped))
    return Survey(tuple(kept), min(rates), float(np.quantile(lengths, 0.2, method="lower")))


class Look(NamedTuple):
    status: str
    windows: list[str]
    """Each one's status."""
    landmarks: Ints = np.zeros(0, np.int64)
    clipping: float = 0.0
    features: Floats | None = None
    """Of its first windows: (n_windows, n_features)."""


def looked_at(excerpt: Excerpt | None, front_end: Eeg) -> Look:
    scan = front_end.scan(
        excerpt, lambda pieces: pieces.steps.get(VALUES, np.zeros(0))[:_WINDOWS_KEPT]
    )
    if not excerpt or scan.status != OK:
        return Look(scan.status, scan.span_status)
    marks, clipped = [], []
    for samples, _ in microvolts(opened(excerpt), excerpt, front_end.electrodes):
        marks.append(landmarks(samples))
        at_a_limit = (samples == samples.max(axis=0)) | (samples == samples.min(axis=0))
        clipped.append((at_a_limit.sum(axis=0) - 2).clip(min=0).max() / len(samples))
    features = np.concatenate([own for own in scan.results if len(own)])[:_WINDOWS_KEPT]
    return Look(OK, scan.span_status, np.concatenate(marks), float(np.mean(clipped)), features)

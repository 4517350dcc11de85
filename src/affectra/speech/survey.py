"""A first hearing of a table's recordings: which can serve, and what each sounds like."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from affectra.arrays import Floats
from affectra.data.pieces import OK, VALUES, Pieces
from affectra.data.recordings import Excerpt, Unusable
from affectra.speech.front_end import LONGEST_CLIP, NO_SPEECH, Speech, read_opening
from affectra.speech.reading import audio_blocks, with_samples

_CLIPS_SAMPLED, _SHARE_WITH_A_VOICE = 100, 0.9
_MOMENTS, _BANDS, _BANDS_KEPT = 32, 24, 18  # Up to 4 kHz, which every codec keeps.
_RANGE = 1.25  # 50 dB, in the units of `log_mel`.


class Impression(NamedTuple):
    excerpt: Excerpt | None
    """With its samples, if it is a short clip."""
    status: str
    length: int = 0
    sketch: Floats = np.zeros(_MOMENTS * _BANDS_KEPT, np.float32)
    """A coarse spectrogram of unit length, nearly the same for copies at any level or bit rate."""
    loudness: float = 0.0
    clipping: float = 0.0


def heard(excerpt: Excerpt | None, speech_only: bool) -> Impression:
    opening = np.zeros(1, np.float32)
    with suppress(Unusable):  # The scan meets the same fault, and names it.
        if excerpt and len(opening := read_opening(audio_blocks(excerpt))) <= LONGEST_CLIP:
            excerpt = with_samples(excerpt, opening)
    scan = Speech(n_mels=_BANDS, speech_only=speech_only).scan(excerpt, _sketched)
    if scan.status != OK:
        return Impression(excerpt, scan.status)
    sketch = np.sum([sketch for sketch, _ in scan.results], axis=0)
    sketch /= np.sqrt(np.square(sketch).sum()) + 1e-9
    length, sizes = sum(length for _, length in scan.results), np.abs(opening)
    clipping = float((sizes > 0.99 * sizes.max()).mean().round(3))
    return Impression(excerpt, OK, length, sketch, float(opening.std()), clipping)


def mostly_speech(excerpts: Sequence[Excerpt | None]) -> bool:
    """Whether nearly all of an even sample of the recordings hold a voice."""

    def status(excerpt: Excerpt) -> str:
        try:
            next(Speech().segments(excerpt))
        except Unusable as cause:
            return str(cause)
        return OK

    found = [status(e) for e in excerpts[:: len(excerpts) // _CLIPS_SAMPLED + 1] if e]
    return found.count(OK) >= _SHARE_WITH_A_VOICE * (found.count(OK) + found.count(NO_SPEECH))


def _sketched(pieces: Pieces) -> tuple[Floats, int]:
    total = np.zeros((_MOMENTS, _BANDS_KEPT), np.float32)
    for mels in np.split(pieces.steps[VALUES][:, :_BANDS_KEPT], pieces.starts[1:]):
        stretched = mels.clip(min=mels.max() - _RANGE).repeat(_MOMENTS, axis=0)
        moments = stretched.reshape(_MOMENTS, len(mels), -1).mean(axis=1)
        # Without the mean spectrum and the loudness, which takes of one line share.
        moments -= moments.mean(axis=0)
        total += moments - moments.mean(axis=1, keepdims=True)
    return total.ravel(), int(pieces.lengths.sum())

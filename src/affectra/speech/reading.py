"""Any audio file, a video's sound track or an array, as blocks of mono samples at one rate."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import soxr

from affectra.arrays import Array, Floats
from affectra.data.recordings import Excerpt, Unusable
from affectra.data.signals import Signal
from affectra.speech import RATE
from affectra.speech.decoding import SAMPLES_IN_A_BLOCK, decoded

_LOWEST_RATE, _HIGHEST_RATE = 4000, 768_000


def audio_blocks(excerpt: Excerpt) -> Iterator[Floats]:
    """(n_samples,) in float32 at `RATE`. A fault raises `Unusable`, after what came before it."""
    if excerpt.loaded:
        yield excerpt.loaded.samples[:, 0]
        return
    source = excerpt.source
    blocks = _sliced(source, excerpt) if isinstance(source, Signal) else decoded(source, excerpt)
    resampler, rate = None, float(RATE)
    for block in blocks:
        if not _LOWEST_RATE <= block.rate <= _HIGHEST_RATE:
            raise Unusable(f"sampling rate outside {_LOWEST_RATE:,} to {_HIGHEST_RATE:,} Hz")
        if block.rate != rate:
            resampler, rate = soxr.ResampleStream(block.rate, RATE, 1), block.rate
        mono = _mono(block.samples, excerpt.layout.channel)
        yield resampler.resample_chunk(mono) if resampler else mono
    if resampler:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def with_samples(excerpt: Excerpt, samples: Floats) -> Excerpt:
    """The excerpt, to be heard as these samples from now on."""
    return replace(excerpt, loaded=Signal(samples[:, None], RATE))


def _sliced(signal: Signal, excerpt: Excerpt) -> Iterator[Signal]:
    first, end = excerpt.sample_bounds(signal.rate, len(signal.samples))
    for at in range(first, end, SAMPLES_IN_A_BLOCK):
        yield Signal(signal.samples[at : min(at + SAMPLES_IN_A_BLOCK, end)], signal.rate)


def _mono(samples: Array, channel: str | int | None) -> Floats:
    if channel is not None:
        if int(channel) > samples.shape[1]:
            raise Unusable(f"no channel {channel}")
        samples = samples[:, int(channel) - 1, None]
    # Summing whole channels is ten times as fast as a mean along the short axis.
    mono: Floats = sum(samples.T[1:], samples[:, 0].astype(np.float32)).astype(np.float32)
    mono /= samples.shape[1] * (1 if samples.dtype.kind == "f" else 2**15)
    if not np.abs(mono).max(initial=0) < 1e15:
        raise Unusable("samples that aren't numbers")
    return mono

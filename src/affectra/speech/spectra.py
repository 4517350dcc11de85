"""Log-mel spectrograms, as Whisper computes them, and cepstra."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectra.arrays import Floats, Ints
from affectra.speech import RATE

HOP = 160
"""Samples from one frame to the next: 10 ms."""
N_CEPSTRA = 20

_WIDTH = 400
_TAPER = np.hanning(_WIDTH + 1)[:-1].astype(np.float32)
_DECADES_KEPT = 8
_NEPERS = np.float32(4 * np.log(10))  # In one unit of `log_mel`, which is 40 dB.
_ECHO, _ECHO_DECAY, _NOISE_UNDER_VOICE = 0.5, 0.75, 10 / 40
_BLUR = (np.hanning(17) / 8).astype(np.float32)


def log_mel(samples: Floats, n_mels: int) -> Floats:
    """Log power in mel bands, scaled to about -1 to 1.

    (n_samples,) -> (n_samples // HOP, n_mels).
    """
    padded = np.pad(samples, _WIDTH // 2, "reflect")
    frames = sliding_window_view(padded, _WIDTH)[::HOP][: len(samples) // HOP]
    spectrum = np.fft.rfft(frames * _TAPER)
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    # A dense product would wake the BLAS threads, which then spin on the cores that others need.
    bins, weights, starts = _mel_filters(n_mels)
    decades = np.log10(np.add.reduceat(power[:, bins] * weights, starts, axis=1).clip(min=1e-10))
    return np.asarray(decades.clip(min=decades.max() - _DECADES_KEPT) / 4 + 1, np.float32)


def hazed(log_mels: Floats) -> Floats:
    """The same speech as if in one echoing, noisy room, which hides the room that it was in.

    Without this, a model that learned in a noisy room takes any clean recording for a raised voice.
    (n_frames, n_mels) -> (n_frames, n_mels).
    """
    power = np.exp(_NEPERS * log_mels)
    echo = power * (_ECHO * (1 - _ECHO_DECAY))
    for delay in (1, 2, 4, 8):  # Each pass doubles the length of an exponential tail.
        echo[delay:] += _ECHO_DECAY**delay * echo[:-delay]
    power[2:] += echo[:-2]
    mels = np.log(power) / _NEPERS
    levels = mels.mean(axis=1)
    voice = mels[levels >= np.median(levels)].mean(axis=0)
    noise = np.convolve(np.pad(voice, len(_BLUR) // 2, "edge"), _BLUR, "valid") - _NOISE_UNDER_VOICE
    return np.asarray(np.log(power + np.exp(_NEPERS * noise)) / _NEPERS, np.float32)


def mfcc(log_mels: Floats) -> Floats:
    """The orthonormal cosine transform's first terms: (n_frames, n_mels) -> (n_frames, 20)."""
    n_mels = log_mels.shape[1]
    basis = np.cos(np.outer(np.arange(n_mels) + 0.5, np.arange(N_CEPSTRA)) * np.pi / n_mels)
    basis /= np.linalg.norm(basis, axis=0)
    return np.asarray(np.einsum("tm,mc->tc", log_mels, basis.astype(np.float32)))


def frame_statistics(frames: Floats) -> Floats:
    """Each feature's mean, deviation, high point and speed of change: (n, k) -> (1, 4 k)."""
    change = np.abs(frames[2:] - frames[:-2]).mean(axis=0)
    high = np.sort(frames, axis=0)[len(frames) * 9 // 10]
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0), high, change])[None]


@cache
def _mel_filters(n_mels: int) -> tuple[Ints, Floats, Ints]:
    """Slaney's triangles of equal area: their bins and weights end to end, and where each starts.

    The scale is linear up to 1 kHz, which is mel 15, and logarithmic above.
    """
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, n_mels + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))[:, None]
    hertz = np.fft.rfftfreq(_WIDTH, 1 / RATE)
    low, peak, high = edges[:-2], edges[1:-1], edges[2:]
    sides = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
    filters, bins = np.nonzero((sides > 0) | (sides == sides.max(axis=1, keepdims=True)))
    weights = (sides.clip(min=0) * 2 / (high - low))[filters, bins]
    return bins, weights.astype(np.float32), np.searchsorted(filters, np.arange(n_mels))

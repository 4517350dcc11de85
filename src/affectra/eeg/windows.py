"""Cutting EEG into windows, and cleaning each on its own.

No filter carries state from one window to the next. So a file and a live stream give the same
result, in chunks of any size, and nothing of a test window reaches a training one.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, idct

from affectra.arrays import Array, Floats
from affectra.eeg.recording import Block

FAULTS = ("", "missing", "flat", "railed", "noisy")
_MAINS = (50, 60)
_FLAT, _SHARE_AT_A_RAIL, _NEAREST_RAILS = 1e-3, 0.1, 100
_VALUES_AT_ONCE = 1 << 19


def windows_of(
    blocks: Iterable[Block], rate: float, seconds: float, hop: float
) -> Iterator[tuple[Floats, Floats]]:
    """Some windows at a time: their start times, and (n_windows, n_channels, n_times)."""
    size, step = round(seconds * rate), max(round(hop * rate), 1)
    pending: Floats = np.zeros((0, 0))
    origin, first, skipped = 0.0, 0, 0
    for samples, time in blocks:
        if time is not None:
            pending, origin, first, skipped = samples[:0], time, 0, 0
        pending, skipped = (
            np.concatenate([pending, samples[skipped:]]),
            max(skipped - len(samples), 0),
        )
        if len(pending) < size:
            continue
        windows = sliding_window_view(pending, size, axis=0)[::step]
        starts = origin + (first + step * np.arange(len(windows))) / rate
        most = _VALUES_AT_ONCE // windows[0].size + 1
        for at in range(0, len(windows), most):
            yield starts[at : at + most], np.ascontiguousarray(windows[at : at + most])
        used = step * len(windows)
        pending, first, skipped = pending[used:], first + used, max(used - len(pending), 0)


def cleaned(windows: Floats, rate: float, low: float, high: float, n_times: int) -> Floats:
    """Without drift, mains hum or anything outside `low` to `high` Hz, and resampled.

    (..., n_samples) -> (..., n_times), in float32.
    """
    size = windows.shape[-1]
    centred = np.nan_to_num(windows - windows[..., :1]).clip(-1e12, 1e12).astype(np.float32)
    flat, nuisance = centred.reshape(-1, size), _nuisance(size, rate)
    flat -= (flat @ nuisance) @ nuisance.T
    kept = _cosines(centred, rate, low, high)[..., :n_times] * np.float32(np.sqrt(n_times / size))
    return np.asarray(idct(kept, n=n_times, norm="ortho"))


def band_passed(windows: Floats, rate: float, low: float, high: float) -> Floats:
    """(..., n_times) -> the same."""
    return np.asarray(idct(_cosines(windows, rate, low, high), norm="ortho"))


def faults(raw: Floats, clean: Floats, largest: float) -> Array:
    """For each window's each channel, an index into `FAULTS`: (n_windows, n_channels)."""
    top, bottom = raw.max(axis=2, keepdims=True), raw.min(axis=2, keepdims=True)
    span = (top - bottom)[..., 0]
    at_a_rail = ((raw == top) | (raw == bottom)).mean(axis=2)
    railed = (at_a_rail > _SHARE_AT_A_RAIL) & (span > _NEAREST_RAILS)
    flat = (span < _FLAT) | ((at_a_rail > 0.9) & ~railed)
    noisy = np.abs(clean).max(axis=2) > largest
    return np.select([~np.isfinite(span), flat, railed, noisy], [1, 2, 3, 4], 0)


def _cosines(windows: Floats, rate: float, low: float, high: float) -> Floats:
    """The cosine transform mirrors a window at its ends, so that no jump smears the spectrum."""
    hertz = np.arange(windows.shape[-1]) * rate / (2 * windows.shape[-1])
    return np.asarray(dct(windows, norm="ortho") * ((hertz >= low) & (hertz <= high)))


@lru_cache(maxsize=16)
def _nuisance(size: int, rate: float) -> Floats:
    """An orthonormal basis for an offset, a slope, and both mains frequencies: (size, k)."""
    times = np.arange(size) / rate
    hums = [f(2 * np.pi * hz * times) for hz in _MAINS if hz < rate / 2 for f in (np.sin, np.cos)]
    return np.asarray(np.linalg.qr(np.transpose([np.ones(size), times, *hums]))[0], np.float32)

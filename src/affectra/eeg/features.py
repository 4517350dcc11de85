"""Features of EEG windows. Each takes (n_windows, n_channels, n_times), in microvolts."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectra.arrays import Floats

Bands = Mapping[str, tuple[float, float]]
STANDARD_BANDS: Bands = {
    "delta": (1, 4),
    "theta": (4, 8),
    "alpha": (8, 13),
    "beta": (13, 30),
    "gamma": (30, 45),
}
_TINY = 1e-9
_VALUES_IN_CACHE = 1 << 17


def band_power(windows: Floats, rate: float, bands: Bands = STANDARD_BANDS) -> Floats:
    """Mean power in each band, in µV²/Hz, by Welch's method with segments of a second.

    (n_windows, n_channels, n_times) -> (n_windows, n_channels, n_bands).
    """
    size = min(round(rate), windows.shape[-1])
    fourier, averaging = _welch_matrices(size, rate, tuple(bands.values()))
    signals = windows.reshape(-1, windows.shape[-1])
    power = np.empty((len(signals), len(bands)), np.float32)
    most = _VALUES_IN_CACHE // signals.shape[1] + 1
    for at in range(0, len(signals), most):
        part = signals[at : at + most]
        centred = (part - part[:, :1]).astype(np.float32, copy=False)
        segments = sliding_window_view(centred, size, axis=1)[:, :: size - size // 2]
        spectra = segments.transpose(1, 0, 2) @ fourier
        power[at : at + most] = np.square(spectra, out=spectra).mean(axis=0) @ averaging
    return power.reshape(*windows.shape[:-1], len(bands))


def differential_entropy(power: Floats, bands: Bands = STANDARD_BANDS) -> Floats:
    """Of a Gaussian with each band's variance, in nats. (..., n_bands) -> the same."""
    widths = np.array([high - low for low, high in bands.values()], np.float32)
    return np.asarray(0.5 * np.log(2 * np.pi * np.e * power * widths + _TINY), np.float32)


def hjorth(windows: Floats) -> Floats:
    """The logarithms of activity, mobility and complexity: -> (n_windows, n_channels, 3)."""
    level, slope, bend = (np.log(np.diff(windows, n).var(axis=2) + _TINY) for n in range(3))
    return np.stack([level, (slope - level) / 2, (bend + level) / 2 - slope], axis=2)


def statistics(windows: Floats) -> Floats:
    """Skewness, and the logarithms of kurtosis, range and line length: -> (..., 4)."""
    scores = windows - windows.mean(axis=2, keepdims=True)
    scores /= scores.std(axis=2, keepdims=True) + _TINY
    squares = scores * scores
    sizes = (squares * squares).mean(2), np.ptp(windows, axis=2), np.abs(np.diff(windows)).mean(2)
    return np.stack([(squares * scores).mean(axis=2), *np.log(np.add(sizes, _TINY))], axis=2)


def shrunk_covariances(windows: Floats) -> Floats:
    """Oracle approximating shrinkage (Chen et al. 2010): -> (n_windows, n_channels, n_channels).

    They have an inverse even with a flat channel or an average reference.
    """
    _, size, n_times = windows.shape
    centred = (windows - windows.mean(axis=2, keepdims=True)).astype(np.float64)
    sample = centred @ centred.transpose(0, 2, 1) / n_times
    level = np.trace(sample, axis1=1, axis2=2)[:, None, None] / size + _TINY
    squares = np.square(sample).mean(axis=(1, 2), keepdims=True)
    spread = ((n_times + 1) * (squares - level**2 / size)).clip(min=_TINY**3)
    share = ((squares + level**2) / spread).clip(max=1)
    return np.asarray((1 - share) * sample + share * level * np.eye(size))


@lru_cache(maxsize=16)
def _welch_matrices(
    size: int, rate: float, bands: tuple[tuple[float, float], ...]
) -> tuple[Floats, Floats]:
    """Detrending, taper and only the needed Fourier terms as one product, which beats an FFT.

    Returns it, (size, 2 n_bins), and what averages its squares into bands, (2 n_bins, n_bands).
    """
    hertz = np.fft.rfftfreq(size, 1 / rate)
    inside = np.array([(hertz >= low) & (hertz < high) for low, high in bands])
    for row, band in zip(inside, bands, strict=True):  # A short window may have no bin in a band.
        row[np.abs(hertz - np.mean(band)).argmin()] |= not row.any()
    bins, taper = np.flatnonzero(inside.any(axis=0)), np.hanning(size + 1)[:-1]
    angles = 2 * np.pi * np.outer(np.arange(size), bins) / size
    fourier = np.c_[np.cos(angles), np.sin(angles)] * taper[:, None]
    sides = np.where((bins == 0) | (2 * bins == size), 1, 2)
    weights = inside[:, bins] / inside.sum(axis=1, keepdims=True) * sides / (rate * taper @ taper)
    return (fourier - fourier.mean(axis=0)).astype(np.float32), np.tile(weights.T, (2, 1)).astype(
        np.float32
    )

"""Evening out what differs between recordings of the same speech: level and noise."""

import numpy as np

from affectra.arrays import Floats

LEVEL = 0.06
"""The root mean square of levelled samples: 24 dB under full scale, as in ordinary speech."""

_SILENCE = 1.5 / 2**15  # The dither of a 16-bit file.
_QUIETEST_SHARE, _OVERSUBTRACTION, _LEAST_GAIN = 0.1, 2.0, 0.1


def is_silent(samples: Floats) -> bool:
    return bool(samples.max() - samples.min() <= 2 * _SILENCE)


def levelled(samples: Floats) -> Floats:
    """Without any offset, and at `LEVEL`."""
    centred = samples - samples.mean()
    return np.asarray(centred * (LEVEL / max(float(centred.std()), 1e-12)), np.float32)


def denoised(samples: Floats) -> Floats:
    """Spectral subtraction of steady noise, which is estimated from the quietest frames."""
    from scipy.ndimage import uniform_filter
    from scipy.signal import istft, stft

    spectra = stft(samples, nperseg=512, noverlap=384)[2]
    power = np.abs(spectra) ** 2
    totals = power.sum(axis=0)
    noise = power[:, totals <= np.quantile(totals, _QUIETEST_SHARE)].mean(axis=1, keepdims=True)
    # Smoothing keeps single bins from flickering on and off, which sounds like chimes.
    gain = 1 - _OVERSUBTRACTION * noise / uniform_filter(power, 3).clip(min=1e-20)
    cleaned = istft(spectra * gain.clip(min=_LEAST_GAIN), nperseg=512, noverlap=384)[1]
    return np.asarray(cleaned[: len(samples)], np.float32)

"""A synthetic voice that babbles syllables, with the pitch, pace and effort of an emotion."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from affectra.arrays import Floats

RATE = 16_000


class Manner(NamedTuple):
    pitch: float
    """As a multiple of the speaker's own."""
    melody: float
    """How far the pitch moves, in octaves."""
    pace: float
    """Syllables a second."""
    softness: float
    """How fast the harmonics fall off."""


MANNERS = {
    "anger": Manner(1.4, 0.15, 5.5, 0.5),
    "joy": Manner(1.7, 0.3, 4.6, 1.0),
    "neutral": Manner(1.0, 0.1, 4.2, 1.3),
    "sadness": Manner(0.9, 0.04, 3.0, 1.9),
}
_VOWELS = np.array(  # Their first four resonances, in Hz.
    [
        (730, 1090, 2440, 3400),
        (530, 1840, 2480, 3500),
        (300, 2290, 3010, 3600),
        (570, 840, 2410, 3300),
        (660, 1720, 2410, 3400),
    ]
)
_CLOSED_MOUTH, _BANDWIDTHS = np.array([250, 1300, 2400, 3400]), np.array([90, 110, 170, 250])
_N_SPEAKERS, _TAKES = 6, 4


def speech_rows(folder: Path) -> list[tuple[str, ...]]:
    folder.mkdir()
    random = np.random.default_rng(0)
    rows: list[tuple[str, ...]] = [("audio", "label", "subject")]
    for speaker, pitch in enumerate(np.linspace(105, 150, _N_SPEAKERS), start=1):
        for label in [*MANNERS] * _TAKES:
            name = f"clip{len(rows):03}.flac"
            soundfile.write(folder / name, babble(MANNERS[label], pitch, random), RATE)
            rows.append((f"{folder.name}/{name}", label, f"voice{speaker}"))
    return rows


def babble(
    manner: Manner, pitch: float, random: np.random.Generator, seconds: float = 1.5
) -> Floats:
    """Harmonics of a moving pitch, shaped by the resonances of one vowel after another."""
    n_syllables = round(seconds * manner.pace)
    edges = np.r_[0, random.uniform(0.7, 1.3, n_syllables).cumsum() / manner.pace]
    times = np.arange(0, edges[-1], 1 / RATE)
    place = np.interp(times, edges, np.arange(len(edges)))
    opening = np.abs(np.sin(np.pi * place)) ** 0.6
    vowels = _VOWELS[random.integers(len(_VOWELS), size=n_syllables)[place.astype(int)]]
    resonances = _CLOSED_MOUTH + (vowels - _CLOSED_MOUTH) * opening[:, None]

    melody = np.interp(times, edges, random.normal(0, manner.melody, len(edges)))
    hertz = pitch * manner.pitch * 2 ** (melody - 0.2 * times / edges[-1])
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    voice = np.zeros(len(times))
    for harmonic in range(1, int(4000 / hertz.mean())):
        ratios = harmonic * hertz[::32, None] / resonances[::32]
        gain = 1 / np.hypot(1 - ratios**2, ratios * _BANDWIDTHS / resonances[::32]).prod(axis=1)
        gain = np.interp(times, times[::32], gain)
        voice += gain * np.sin(harmonic * phase) / harmonic**manner.softness
    voice = np.pad(0.3 * voice * opening / np.abs(voice).max(), RATE // 5)
    return voice + random.normal(0, 3e-4, len(voice))

"""A synthetic headband: background noise, with a rhythm that depends on the state."""

from pathlib import Path

import numpy as np

from affectra.arrays import Floats

RATE, CHANNELS = 256, ("TP9", "AF7", "AF8", "TP10")
RHYTHMS = {"calm": (10, ("TP9", "TP10")), "drowsy": (6, ("AF7",)), "excited": (21, ("AF7", "AF8"))}
"""Each state's frequency, and the electrodes that show it."""
_N_PEOPLE, _SESSIONS = 6, 2


def eeg_rows(folder: Path) -> list[tuple[str, ...]]:
    """Files as muse-lsl saves them."""
    folder.mkdir()
    random = np.random.default_rng(0)
    rows: list[tuple[str, ...]] = [("eeg", "label", "subject", "session")]
    for person, session in np.ndindex(_N_PEOPLE, _SESSIONS):
        for label in RHYTHMS:
            name = f"recording{len(rows):02}.csv"
            save_as_muse(folder / name, brainwaves(label, random))
            rows.append((f"{folder.name}/{name}", label, f"head{person + 1}", str(session + 1)))
    return rows


def brainwaves(label: str, random: np.random.Generator, seconds: float = 8) -> Floats:
    """(n_samples, n_channels), in microvolts."""
    times, (hertz, where) = np.arange(round(seconds * RATE)) / RATE, RHYTHMS[label]
    spectra = np.fft.rfft(random.normal(0, 40, (len(CHANNELS), len(times))))
    noise = np.fft.irfft(spectra / np.sqrt(1 + np.fft.rfftfreq(len(times), 1 / RATE)), len(times))
    rhythm = 12 * np.sin(2 * np.pi * (random.normal(hertz, 0.4) * times + random.random()))
    return np.asarray(
        (noise + np.outer(np.isin(CHANNELS, where), rhythm)).T * random.uniform(0.8, 1.2)
    )


def save_as_muse(path: Path, samples: Floats) -> None:
    times, header = 1.7e9 + np.arange(len(samples)) / RATE, ",".join(["timestamps", *CHANNELS])
    np.savetxt(path, np.c_[times, samples], "%.3f", ",", header=header, comments="")

"""Remarks and voices that agree or clash, so that only both together give the label."""

import itertools
import random
from pathlib import Path

import numpy as np
import soundfile

from affectra.data.samples.speech import MANNERS, RATE, babble
from affectra.data.samples.text import text_rows

_N_SPEAKERS, _TAKES = 6, 10


def fused_rows(folder: Path) -> list[tuple[str, ...]]:
    folder.mkdir()
    generator, shuffler, moods = np.random.default_rng(0), random.Random(0), ("joy", "sadness")
    remarks = {
        mood: [text for text, label, _ in text_rows(folder) if label == mood] for mood in moods
    }
    rows: list[tuple[str, ...]] = [("text", "audio", "label", "subject")]
    for speaker, pitch in enumerate(np.linspace(105, 150, _N_SPEAKERS), start=1):
        for words, voice, _ in itertools.product(moods, moods, range(_TAKES)):
            name = f"clip{len(rows):03}.flac"
            soundfile.write(folder / name, babble(MANNERS[voice], pitch, generator, 1.2), RATE)
            label = "sincere" if words == voice else "ironic"
            rows.append(
                (shuffler.choice(remarks[words]), f"{folder.name}/{name}", label, f"voice{speaker}")
            )
    return rows

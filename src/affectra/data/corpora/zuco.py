"""ZuCo: sentences, with what readers' EEG showed at each word."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from affectra.arrays import Floats
from affectra.data.corpora.files import Row, matching, matlab
from affectra.data.readers import read_table
from affectra.data.table import Layout, cell_text
from affectra.errors import AffectraError

_BANDS = ("t1", "t2", "a1", "a2", "b1", "b2", "g1", "g2")
_SENTIMENTS = {"-1": "negative", "0": "neutral", "1": "positive"}


def zuco(folder: Path) -> Iterator[Row]:
    """results*_SR.mat of version 1.0, and a table with sentence and sentiment_label columns."""
    readings: defaultdict[str, list[Floats]] = defaultdict(list)
    for file, _ in matching(folder, r"results\w+_SR", [".mat"]):
        for sentence in np.atleast_1d(matlab(file)["sentenceData"]):
            words = np.atleast_1d(sentence.word)
            if len(words) and hasattr(words[0], "content"):  # A sentence not read is NaN.
                readings[str(sentence.content)].append(np.array(list(map(_band_powers, words))))
    labels = _labels(folder) if readings else {}
    for text, each in readings.items():
        # The labels' file has other punctuation, and a few typing errors.
        key = _letters(text)
        found = [key] if key in labels else get_close_matches(key, labels, 1, 0.9)
        with warnings.catch_warnings(action="ignore"):  # About words that every reader skipped.
            steps = np.nanmean([one for one in each if one.shape == each[0].shape], axis=0)
        yield {"text": text, "sequence": steps, "label": labels[found[0]] if found else None}


def _band_powers(word: Any) -> list[float]:
    """Over all its fixations and electrodes, less the flat reference."""
    powers = (np.atleast_1d(getattr(word, f"TRT_{band}")) for band in _BANDS)
    return [float(np.mean(power[:104])) if len(power) else np.nan for power in powers]


def _labels(folder: Path) -> dict[str, str | None]:
    for file, _ in matching(folder, r".*sentiment.*", [".csv"]):
        table = read_table(file, Layout({"label": "sentiment_label"}))
        text, label = table.require("text"), table.require("label")
        return {
            _letters(r[text]): _SENTIMENTS.get(cell_text(r[label]).strip()) for _, r in table.rows()
        }
    raise AffectraError(f"{folder} lacks the labels, a file such as sentiment_labels_task1.csv.")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())

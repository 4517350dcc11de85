"""The bundled text model's data: GoEmotions, BRIGHTER and XED, whose licences let it ship."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from affectra.arrays import Array, Bools, Floats
from affectra.evaluation.copies import copy_groups

BASIC = ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")
SOURCES = ("goemotions", "brighter", "xed")

_DEV_SHARE = 0.1
_XED_NEUTRAL_KEPT = 0.25
_NAMES = "Alex Maria John Aisha David Chen Sarah Omar Emma Luis Priya Tom Anna Mike Kate Sam"

Row = tuple[str, str, str, dict[str, float], list[str]]
"""Source, split, text, a weight for each basic emotion, and fine labels."""


@dataclass(frozen=True)
class Corpus:
    fine_labels: tuple[str, ...]
    source: Array
    """Indices into `SOURCES`."""
    split: Array
    texts: Array
    basic: Floats
    """Each row's distribution over `BASIC`."""
    fine: Floats
    """0 or 1 for each fine label; NaN outside GoEmotions."""

    def __getitem__(self, rows: Bools) -> "Corpus":
        columns = self.source, self.split, self.texts, self.basic, self.fine
        return Corpus(self.fine_labels, *(column[rows] for column in columns))

    @property
    def inputs(self) -> dict[str, list[str]]:
        return {"text": self.texts.tolist()}

    @property
    def has_one_emotion(self) -> Bools:
        """Rows in which one basic emotion outweighs the rest."""
        return self.basic.max(axis=1) > 0.6

    @property
    def draws(self) -> Floats:
        """How often an epoch draws each row: rare labels and first-person stories more."""
        fine = np.nan_to_num(self.fine)
        by_rarity = (fine * np.sqrt(0.02 / np.nanmean(self.fine, axis=0))).max(axis=1).clip(max=2)
        return np.choose(self.source, [by_rarity, 1.5, 0.5])

    @property
    def log_priors(self) -> Floats:
        """For each source, how often its drawn rows have each basic emotion."""
        drawn = [self.draws * (self.source == source) for source in range(len(SOURCES))]
        return np.log([np.average(self.basic, 0, weights) + 1e-9 for weights in drawn])


def read_corpus(data: Path) -> Corpus:
    random = np.random.default_rng(0)
    folder = data / "text"
    rows = [*_goemotions(folder), *_brighter(folder, random), *_xed(folder, random)]
    sources, splits, texts, weights, labels = zip(*rows, strict=True)
    fine_labels = tuple(sorted({label for row in labels for label in row}))
    basic = np.array([[row.get(name, 0) for name in BASIC] for row in weights], np.float32)
    fine = [[name in row if row else np.nan for name in fine_labels] for row in labels]
    corpus = Corpus(
        fine_labels,
        np.array([SOURCES.index(source) for source in sources]),
        np.array(splits),
        np.array(texts, object),
        basic / basic.sum(axis=1, keepdims=True),
        np.array(fine, np.float32),
    )
    copies, trains = copy_groups(texts), corpus.split == "train"
    corpus = corpus[~(trains & np.isin(copies, copies[~trains]))]
    corpus.texts[corpus.split == "train"] = [
        _with_names(text, random) for text in corpus.texts[corpus.split == "train"]
    ]
    return corpus[corpus.split != "test"]


def ekman_map(data: Path) -> dict[str, str]:
    """The basic emotion of each of GoEmotions' labels."""
    groups = json.loads((data / "text" / "goemotions_ekman.json").read_text())
    return {fine: basic for basic in BASIC for fine in groups.get(basic, [basic])}


def _goemotions(folder: Path) -> Iterator[Row]:
    basic = ekman_map(folder.parent)
    for row in csv_rows(folder / "goemotions.csv"):
        labels = row["label"].split(";")
        yield "goemotions", row["split"], row["text"], {basic[x]: 1 for x in labels}, labels


def _brighter(folder: Path, random: np.random.Generator) -> Iterator[Row]:
    """Disgust was not labelled. Its prior of zero masks it."""
    for row in csv_rows(folder / "brighter.csv"):
        weights = {name: float(row[name]) ** 2 for name in BASIC if float(row.get(name, 0))}
        yield "brighter", _side(random), row["text"], weights or {"neutral": 1}, []


def _xed(folder: Path, random: np.random.Generator) -> Iterator[Row]:
    """Only emotional rows have spaced punctuation and placeholders, so both must go."""
    for row in csv_rows(folder / "xed.csv"):
        weights = {name: 1.0 for name in row["label"].split(";") if name in BASIC}
        text = re.sub(r"\s+([.,!?:;])", r"\1", row["text"]).replace("[LOCATION]", "town")
        text = text.replace("[PERSON]", random.choice(_NAMES.split()))
        usable = re.search(r"\w", text) and weights
        if usable and ("neutral" not in weights or random.random() < _XED_NEUTRAL_KEPT):
            yield "xed", _side(random), text, weights, []


def _with_names(text: str, random: np.random.Generator) -> str:
    """Users' texts have names where GoEmotions has a placeholder."""
    return text.replace("[NAME]", random.choice(_NAMES.split())) if random.random() < 0.7 else text


def _side(random: np.random.Generator) -> str:
    return "dev" if random.random() < _DEV_SHARE else "train"


def csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))

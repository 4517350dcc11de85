"""The front end of the baseline: texts to weighted words, word pairs and stems."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from affectra.arrays import Floats
from affectra.data.pieces import OK, Inputs, Pieces
from affectra.text.screening import screened

_FILE = "terms.json"
_ANY_TEXT = ""  # A term of weight 0 in every text, so that one of unknown words is still a piece.
_TOKEN = re.compile(r"\w+(?:'\w+)?|[^\w\s]")
_LONGEST_WORD = 12


@dataclass(frozen=True)
class Tfidf:
    kind: ClassVar[str] = "tfidf"
    modalities: ClassVar[tuple[str, ...]] = ("text",)

    ids: Mapping[str, int]
    rarity: Floats

    @classmethod
    def fitted(cls, inputs: Inputs, most_terms: int) -> Self:
        texts = inputs["text"]
        counts = Counter(term for text in texts for term in set(_terms(screened(text)[0])))
        kept = sorted(counts, key=lambda term: (-counts[term], term))[:most_terms]
        frequency = np.array([counts[term] for term in kept])
        return cls._of([_ANY_TEXT, *kept], [0, *np.log((1 + len(texts)) / (1 + frequency)) + 1])

    def prepare(self, inputs: Inputs) -> Pieces:
        ids: list[int] = []
        counts: list[int] = []
        lengths, status = [], []
        for text, reason in map(screened, inputs["text"]):
            status.append(reason)
            if reason == OK:
                bag = Counter([0, *filter(None, map(self.ids.get, _terms(text)))])
                ids += bag
                counts += bag.values()
                lengths.append(len(bag))
        piece_of = np.repeat(np.arange(len(lengths)), lengths)
        weights = (1 + np.log(counts)) * self.rarity[ids]
        weights /= np.sqrt(np.bincount(piece_of, weights**2))[piece_of].clip(min=1e-9)
        steps = {"ids": np.array(ids, np.int64), "weights": weights.astype(np.float32)}
        rows = np.flatnonzero([reason == OK for reason in status])
        return Pieces(steps, np.array(lengths, np.int64), rows, status)

    def save(self, folder: Path) -> dict[str, Any]:
        state = {"terms": list(self.ids), "rarity": self.rarity.round(4).tolist()}
        (folder / _FILE).write_text(json.dumps(state), "utf-8")
        return {}

    @classmethod
    def load(cls, folder: Path, settings: Mapping[str, Any]) -> Self:
        return cls._of(**json.loads((folder / _FILE).read_bytes()))

    @classmethod
    def _of(cls, terms: list[str], rarity: list[float]) -> Self:
        return cls({term: at for at, term in enumerate(terms)}, np.round(rarity, 4))


def _terms(text: str) -> Iterator[str]:
    tokens = _TOKEN.findall(text.casefold())
    yield from tokens
    yield from map(" ".join, pairwise(tokens))
    for token in tokens:
        if len(token) > _LONGEST_WORD or token[0] >= "\u2e80":  # A script without spaces.
            yield from map("+".join, pairwise(token))
        elif len(token) > 4:
            yield token[:5] + "-"  # A crude stem: "annoyed" and "annoying" meet.

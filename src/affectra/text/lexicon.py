"""Each word's sentiment strength and modifier, from VADER's lexicon and a list of idioms."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from affectra.data.readers.decoding import TextFile
from affectra.errors import AffectraError, shortened

FOLDER = Path(__file__).parent / "lexicons"
_STRONGEST, _REACH = 4, 3
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?|[:;=8][-']?[()dp/]|<3|[.,;:!?]", re.IGNORECASE)
_ENDS_A_CLAUSE = {*".,;:!?", "but", "however", "although", "though", "yet"}
_NEGATION = re.compile(
    r"not|no|never|neither|nor|none|nothing|nobody|without|hardly|scarcely|cannot|\w+n't"
    r"|(do|does|did|is|was|are|were|ca|wo|could|would|should|ai)nt"
)
_STRONGER = """very really so extremely absolutely completely totally utterly incredibly deeply
    truly highly super terribly awfully especially particularly thoroughly too most hugely"""
_WEAKER = "slightly somewhat kinda sorta barely mildly fairly little bit almost partly marginally"
_DEGREES = dict.fromkeys(_STRONGER.split(), 1.5) | dict.fromkeys(_WEAKER.split(), 0.5)
_SAME_WORDS = (
    "one's my your his her our their its",
    "me you him us them",
    "have has had having",
    "go goes went gone going",
    *(
        "make made",
        "break broke broken",
        "blow blew blown",
        "drive drove driven",
        "take took taken",
    ),
    *(
        "lose lost",
        "get got getting",
        "give gave given",
        "fall fell fallen",
        "feel felt",
        "see saw",
    ),
    *("throw threw thrown", "bite bit", "steal stole", "fly flew flies", "cry cried", "sink sank"),
    *("tear tore", "shake shook", "bring brought", "leave left", "die dying died", "keep kept"),
)
_BASE = {word: words.split()[0] for words in _SAME_WORDS for word in words.split()}
_ENDING = re.compile(r"(?<=\w{2})(?:(?<=(\w))\1)?(?:ing|ed|es|s|e)?$")


class Word(NamedTuple):
    start: int
    end: int
    strength: float
    """From -1 to 1."""
    modifier: float
    """Negative under a negation, and further from 0 under an intensifier."""


class Lexicon:
    def __init__(self, idioms: Mapping[str, float]) -> None:
        self._idioms: dict[str, list[tuple[list[str], float]]] = {}
        for phrase in sorted(idioms, key=len, reverse=True):
            if stems := [_stem(word) for word in _WORD.findall(phrase.lower())]:
                self._idioms.setdefault(stems[0], []).append((stems, idioms[phrase]))

    def words(self, text: str) -> list[Word]:
        """An idiom is one word, whose score replaces those of its parts."""
        matches = list(_WORD.finditer(text.replace("’", "'")))
        tokens = [match[0].lower() for match in matches]
        stems, found, at = list(map(_stem, tokens)), [], 0
        clause: list[str] = []
        while at < len(tokens):
            length, score = self._idiom_at(stems, at) or (1, _strength(tokens[at]))
            start, end = matches[at].start(), matches[at + length - 1].end()
            found.append(Word(start, end, score / _STRONGEST, _modifier(clause[-_REACH:])))
            ends = length > 1 or tokens[at] in _ENDS_A_CLAUSE
            clause, at = [] if ends else [*clause[-_REACH:], tokens[at]], at + length
        return found

    def _idiom_at(self, stems: Sequence[str], at: int) -> tuple[int, float] | None:
        for phrase, score in self._idioms.get(stems[at], ()):
            if stems[at : at + len(phrase)] == phrase:
                return len(phrase), score
        return None


def shift_index(scores: Iterable[float]) -> float:
    """How much sentiment cancels out: 0 if it all points one way."""
    scores = list(scores)
    return sum(map(abs, scores)) - abs(sum(scores))


def read_scores(path: Path) -> dict[str, float]:
    """A phrase a line, then a tab, comma or semicolon, then a score from -4 to 4."""
    scores = {}
    for number, line in enumerate(TextFile.at(path, str(path), None).lines(), start=1):
        if match := re.fullmatch(r"(.+?)\s*[\t,;]\s*([+-]?[0-4](?:[.,]\d+)?)\s*", line):
            scores[match[1].strip('"')] = float(match[2].replace(",", "."))
        elif line.strip() and number > 1:
            raise AffectraError(
                f"{path}, line {number}: '{shortened(line.strip())}' isn't a phrase, a tab, and "
                "a score from -4 to 4."
            )
    return scores


@cache
def own_idioms() -> dict[str, float]:
    return read_scores(FOLDER / "idioms.tsv")


@cache
def _vader() -> dict[str, float]:
    lines = (FOLDER / "vader.tsv").read_text("utf-8").splitlines()
    return {word.lower(): float(score) for word, score in (line.split("\t") for line in lines)}


def _strength(token: str) -> float:
    is_grammar = token in _DEGREES or _NEGATION.fullmatch(token)
    return 0.0 if is_grammar else _vader().get(token, 0.0)


def _modifier(before: Sequence[str]) -> float:
    modifier = 1.0
    for token in before:
        modifier *= -1 if _NEGATION.fullmatch(token) else _DEGREES.get(token, 1)
    return modifier


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return _ENDING.sub("", _BASE.get(word, word), count=1) if len(word) < 30 else word

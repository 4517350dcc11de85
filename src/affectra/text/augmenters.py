"""Altered copies of a text. Each augmenter takes a text, a rate and a random generator."""

import gzip
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from random import Random

from affectra.text.cleaning import STOP_WORDS
from affectra.text.lexicon import FOLDER
from affectra.text.sentences import sentence_spans

SYNONYMS = FOLDER / "synonyms.txt.gz"
_MARKS = ".,;:?!"
_CORE = re.compile(r"[A-Za-z]{3,}(?!['’])\b")


def synonym(text: str, rate: float, random: Random) -> str:
    words = text.split()
    for at, core, other in _some_synonyms(words, rate, random):
        words[at] = words[at].replace(core, other, 1)
    return " ".join(words)


def insertion(text: str, rate: float, random: Random) -> str:
    """Of a synonym of one of its words, anywhere."""
    words = text.split()
    for _, _, other in _some_synonyms(words, rate, random):
        words.insert(random.randint(0, len(words)), other)
    return " ".join(words)


def swap(text: str, rate: float, random: Random) -> str:
    words = text.split()
    for _ in range(_count(words, rate) * (len(words) > 1)):
        one, other = random.sample(range(len(words)), 2)
        words[one], words[other] = words[other], words[one]
    return " ".join(words)


def deletion(text: str, rate: float, random: Random) -> str:
    words = text.split()
    dropped = set(
        random.sample(range(len(words)), max(min(_count(words, rate), len(words) - 1), 0))
    )
    return " ".join(word for at, word in enumerate(words) if at not in dropped)


def shuffle(text: str, rate: float, random: Random) -> str:
    """Of its sentences."""
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    return " ".join(random.sample(sentences, len(sentences)))


def punctuation(text: str, rate: float, random: Random) -> str:
    words = text.split()
    for _ in range(_count(words, rate)):
        words.insert(random.randint(0, len(words)), random.choice(_MARKS))
    return " ".join(words)


AUGMENTERS: dict[str, Callable[[str, float, Random], str]] = {
    augmenter.__name__: augmenter
    for augmenter in (synonym, insertion, swap, deletion, shuffle, punctuation)
}


@cache
def synonyms() -> dict[str, list[str]]:
    """For each word, those that share a sense with it in WordNet."""
    found = defaultdict(set)
    for line in gzip.decompress(SYNONYMS.read_bytes()).decode().splitlines():
        for word in (words := line.split()):
            found[word].update(words)
    return {word: sorted(others - {word}) for word, others in found.items()}


def _count(words: list[str], rate: float) -> int:
    return max(round(rate * len(words)), 1)


def _some_synonyms(words: list[str], rate: float, random: Random) -> list[tuple[int, str, str]]:
    """Positions, with the word there and another for it."""
    cores = ((at, match[0]) for at, word in enumerate(words) if (match := _CORE.match(word)))
    known = [(at, core) for at, core in cores if core.lower() in synonyms()]
    known = [(at, core) for at, core in known if core.lower() not in STOP_WORDS | {"not", "never"}]
    chosen = random.sample(known, min(_count(words, rate), len(known)))
    return [(at, core, random.choice(synonyms()[core.lower()])) for at, core in chosen]

"""The parts of each modality's input, and that input without each of them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct

from affectra.data.dialogue import Turn, earlier_turns
from affectra.data.features import Measures
from affectra.data.recordings import Excerpt, Unusable
from affectra.data.signals import Signal
from affectra.eeg.ready_made import read_sequence
from affectra.errors import listed

MOST_FEATURES, MOST_PARTS, MOST_SECONDS = 200, 32, 300
MOST_CHARACTERS = 20_000
_SHORTEST_STRETCH = 0.2
_WORDS_READ = 100**2  # Each part costs a reading of the whole text.
_WORD = re.compile(r"\w+(?:['’]\w+)*|[^\w\s]+")


class Part(Struct, frozen=True, omit_defaults=True):
    modality: str
    kind: str
    """Word, stretch, channel, band, feature, step or frame."""
    name: str
    weight: float
    """How much lower the prediction's probability, or its value, is without this part."""
    start: float | None = None
    end: float | None = None
    """In characters, seconds or steps."""


Variants = Iterator[tuple[Part, Any]]


def variants(modality: str, cell: Any, front_end: Any) -> Variants:
    return _VARIANTS[modality](cell, front_end)


def _spans(length: int, most: int) -> Iterator[tuple[int, int]]:
    return pairwise(np.linspace(0, length, min(length, most) + 1).round().astype(int).tolist())


def _words(text: str, front_end: Any) -> Variants:
    """In a long text, runs of words."""
    if len(text) > MOST_CHARACTERS:
        raise Unusable(f"over {MOST_CHARACTERS:,} characters, the limit for explaining")
    words = list(_WORD.finditer(text))
    for first, last in _spans(len(words), max(_WORDS_READ // max(len(words), 1), MOST_PARTS)):
        start, end = words[first].start(), words[last - 1].end()
        rest = Turn(f"{text[:start].rstrip()} {text[end:].lstrip()}", earlier_turns(text))
        yield Part("text", "word", text[start:end], 0, start, end), rest


def _stretches(excerpt: Excerpt, front_end: Any) -> Variants:
    from affectra.speech import RATE
    from affectra.speech.reading import audio_blocks, with_samples

    blocks: list[Any] = []
    for block in audio_blocks(excerpt):
        blocks.append(block)
        if sum(map(len, blocks)) > MOST_SECONDS * RATE:
            raise Unusable(f"over {MOST_SECONDS} s, the limit for explaining")
    samples = np.concatenate(blocks)
    count = np.clip(len(samples) / RATE // _SHORTEST_STRETCH, 1, MOST_PARTS)
    for first, last in _spans(len(samples), int(count)):
        start, end = (round(excerpt.start + at / RATE, 3) for at in (first, last))
        rest = with_samples(excerpt, np.delete(samples, slice(first, last)))
        yield Part("audio", "stretch", f"{start:.1f} to {end:.1f} s", 0, start, end), rest


def _channels_and_bands(excerpt: Excerpt, front_end: Any) -> Variants:
    excerpt = replace(excerpt, prepared=list(front_end.stretches(excerpt, timeline=False)))
    for kind, names in (("channel", front_end.channels), ("band", front_end.bands)):
        for name in names:
            yield Part("eeg", kind, name, 0), replace(excerpt, hidden=frozenset([name]))


def _features(cell: Measures, front_end: Any) -> Variants:
    """By electrode and band if their names say, and otherwise by column."""

    def without(hidden: Any) -> Measures:
        return Measures(cell.names, np.where(hidden, np.float32("nan"), cell.values))

    for kind, names in (("channel", front_end.electrodes), ("band", front_end.bands)):
        for name in names:
            hidden = [name in (column.band, *column.electrodes) for column in front_end.columns]
            yield Part("features", kind, name, 0), without(hidden)
    for first, last in () if front_end.electrodes else _spans(len(cell.names), MOST_FEATURES):
        own = np.isin(np.arange(len(cell.names)), range(first, last))
        yield Part("features", "feature", listed(cell.names[first:last], 2), 0), without(own)


def _steps(excerpt: Excerpt, front_end: Any) -> Variants:
    steps = read_sequence(excerpt)[0]
    for first, last in _spans(len(steps), MOST_PARTS):
        rest = steps.copy()
        rest[first:last] = np.nan
        yield Part("sequence", "step", str(first + 1), 0, first, last), Excerpt(Signal(rest, 1.0))


def _frames(excerpt: Excerpt, front_end: Any) -> Variants:
    for at, (start, end) in enumerate(front_end.scan(excerpt, len).spans):
        part = Part("video", "frame", f"{(start + end) / 2:.1f} s", 0, start, end)
        yield part, replace(excerpt, hidden=frozenset([str(at)]))


_VARIANTS: dict[str, Callable[[Any, Any], Variants]] = {
    "text": _words,
    "audio": _stretches,
    "eeg": _channels_and_bands,
    "features": _features,
    "sequence": _steps,
    "video": _frames,
}

"""Finding texts and recordings that are copies of each other, exact or near."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from affectra.arrays import Floats, Ints, numbered

MOST_WORDS_IN_A_STOCK_PHRASE = 4
NEAR = 0.7
"""The share of two texts' words, weighted by rarity, that makes them copies."""

_LIKE_LENGTH = 0.95
_MOST_STOCK_PHRASES = 0.25  # A table with more repeated short texts than this was oversampled.
_IGNORED = re.compile(r"['’]|https?://\S+|(?:^rt )?@\w+")  # A retweet is a copy.
_BANDS, _HASHES_IN_A_BAND = 20, 4  # Finds a pair at the threshold 99.6% of the time.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana, Han: a word a character.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])+")


def copy_groups(texts: Sequence[str], contexts: Sequence[str] | None = None) -> Ints:
    """A number for each text, shared by its copies.

    Case, spacing and punctuation don't count. A copy also follows the same context. Stock phrases,
    such as "Thank you so much", are written by many people, and are copies of nothing.
    """
    bags = _bags(texts)
    context = numbered(" ".join(_words(text)) for text in contexts or [""] * len(texts))
    exact = numbered(
        (bag, its_context) if bag else row
        for row, (bag, its_context) in enumerate(zip(bags, context.tolist(), strict=True))
    )
    short = np.array([len(bag) <= MOST_WORDS_IN_A_STOCK_PHRASE for bag in bags], bool)
    repeated = np.bincount(exact)[exact] > 1
    if (short & repeated).sum() <= _MOST_STOCK_PHRASES * len(texts):
        exact = numbered(np.where(short, -1 - np.arange(len(texts)), exact).tolist())

    rows = np.unique(exact, return_index=True)[1]
    rows = rows[~short[rows]]
    if len(rows) < 2:
        return exact
    words = np.fromiter((word for row in rows for word in bags[row]), np.int64)
    starts = np.r_[0, np.cumsum([len(bags[row]) for row in rows])]
    rarity = np.log((len(rows) + 1) / np.maximum(np.bincount(words), 1))
    weighted = sparse.csr_array((rarity[words], words, starts))
    pairs = np.unique(np.concatenate(list(_candidates(weighted, rarity, context[rows]))), axis=0)
    near = pairs[_similarity(weighted, pairs) >= NEAR]
    return linked(exact[rows[near]], exact.max() + 1)[exact]


def similar_groups(sketches: Floats, lengths: Ints, threshold: float) -> Ints:
    """A number for each recording, shared by those of like length whose unit sketches agree."""
    order = np.argsort(lengths, kind="stable")
    sketches, lengths = sketches[order], lengths[order]
    pairs = [np.zeros((0, 2), np.int64)]
    for rows in np.array_split(np.arange(len(order)), len(order) // 256 + 1):
        others = np.arange(lengths.searchsorted(lengths[rows[0]] * _LIKE_LENGTH), rows[-1] + 1)
        alike = (others < rows[:, None]) & (lengths[others] >= lengths[rows, None] * _LIKE_LENGTH)
        alike &= sketches[rows] @ sketches[others[0] : others[-1] + 1].T >= threshold
        pairs.append(np.c_[rows, others[alike.argmax(axis=1)]][alike.any(axis=1)])
    return linked(order[np.concatenate(pairs)], len(order))


def linked(pairs: Ints, size: int) -> Ints:
    """A number for each of `size` items, shared by those that the (n, 2) pairs connect."""
    links = sparse.coo_array((np.ones(len(pairs), bool), pairs.T), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1])


def _bags(texts: Sequence[str]) -> list[tuple[int, ...]]:
    """Each text's distinct words, as sorted numbers."""
    vocabulary: dict[str, int] = {}
    return [
        tuple(sorted({vocabulary.setdefault(word, len(vocabulary)) for word in _words(text)}))
        for text in texts
    ]


def _words(text: str) -> list[str]:
    return _WORD.findall(_IGNORED.sub("", unicodedata.normalize("NFKC", text).casefold()))


def _candidates(weighted: sparse.csr_array, rarity: Floats, context: Ints) -> Iterator[Ints]:
    """Pairs of rows that share a bucket of weighted MinHash.

    Each word runs a race, rare ones faster, and a text's hash is its winner. Two texts have the
    same winner with a probability equal to their weighted Jaccard similarity.
    """
    random = np.random.default_rng(0)
    for _ in range(_BANDS):
        buckets = context.astype(np.uint64)
        for _ in range(_HASHES_IN_A_BAND):
            times = random.exponential(1 / rarity)[weighted.indices]
            winners = np.minimum.reduceat(times, weighted.indptr[:-1]).view(np.uint64)
            buckets = buckets * np.uint64(0x9E3779B97F4A7C15) + winners
        # Pairing neighbours only keeps a crowded bucket linear. Each band shuffles them anew.
        order = np.lexsort((random.random(len(buckets)), buckets))
        together = buckets[order[1:]] == buckets[order[:-1]]
        yield np.sort(np.c_[order[:-1], order[1:]][together], axis=1)


def _similarity(weighted: sparse.csr_array, pairs: Ints) -> Floats:
    totals = weighted.sum(axis=1)
    blocks = np.array_split(pairs, len(pairs) // 100_000 + 1)
    shared = np.concatenate([weighted[b[:, 0]].minimum(weighted[b[:, 1]]).sum(1) for b in blocks])
    return np.asarray(shared / (totals[pairs].sum(axis=1) - shared))

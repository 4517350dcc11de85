"""Finding texts that are copies of each other, exact or near, in near-linear time."""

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

_BANDS, _HASHES_IN_A_BAND = 20, 4  # Finds a pair at the threshold 99.6% of the time.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana, Han: a word a character.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])+")


def copy_groups(texts: Sequence[str], contexts: Sequence[str] | None = None) -> Ints:
    """A number for each text, shared by its copies.

    Case, spacing and punctuation don't count. A copy also follows the same context. Stock phrases,
    such as "Thank you so much", are written by many people, and are copies of nothing.
    """
    vocabulary: dict[str, int] = {}
    bags = [
        sorted({vocabulary.setdefault(word, len(vocabulary)) for word in words})
        if len(words) > MOST_WORDS_IN_A_STOCK_PHRASE
        else []
        for words in map(_words, texts)
    ]
    context = numbered(" ".join(_words(text)) for text in contexts or [""] * len(texts))
    keys = zip(map(tuple, bags), context.tolist(), strict=True)
    exact = numbered(key if key[0] else row for row, key in enumerate(keys))

    rows = np.array([row for row in np.unique(exact, return_index=True)[1] if bags[row]], int)
    if len(rows) < 2:
        return exact
    words = np.fromiter((word for row in rows for word in bags[row]), np.int64)
    starts = np.r_[0, np.cumsum([len(bags[row]) for row in rows])]
    rarity = np.log((len(rows) + 1) / np.maximum(np.bincount(words), 1))
    weighted = sparse.csr_array((rarity[words], words, starts))
    pairs = np.unique(np.concatenate(list(_candidates(weighted, rarity, context[rows]))), axis=0)
    near = pairs[_similarity(weighted, pairs) >= NEAR]
    return linked(exact[rows[near]], exact.max() + 1)[exact]


def linked(pairs: Ints, size: int) -> Ints:
    """A number for each of `size` items, shared by those that the (n, 2) pairs connect."""
    links = sparse.coo_array((np.ones(len(pairs), bool), pairs.T), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1])


def _words(text: str) -> list[str]:
    return _WORD.findall(re.sub("['’]", "", unicodedata.normalize("NFKC", text).casefold()))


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

"""Finding texts and recordings that are copies of each other, exact or near."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from affectra.arrays import Bools, Floats, Ints, numbered

MOST_WORDS_IN_A_STOCK_PHRASE = 4
NEAR = 0.7
"""The share of two texts' words, weighted by rarity, that makes them copies."""

_LIKE_LENGTH = 0.95
_MOST_COPIED = 0.25
_RARE = np.log(100)  # A word in one text of a hundred.
_IGNORED = re.compile(r"['’]|https?://\S+|(?:^rt )?@\w+")  # A retweet is a copy.
_BANDS, _HASHES_IN_A_BAND = 24, 3
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana, Han: a word a character.
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_WORD = re.compile(rf"[{_UNSPACED}{_EMOJI}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])+")


Bag = tuple[int, ...]


def copy_groups(
    texts: Sequence[str], contexts: Sequence[str] | None = None, stock: bool = True
) -> Ints:
    """A number for each text, shared by its copies.

    Case, spacing and punctuation don't count. A copy also follows the same context. Stock phrases,
    such as "Thank you so much", are written by many people, and are copies of nothing.
    """
    bags = _bags(texts)
    context = numbered(" ".join(words_in(text)) for text in contexts or [""] * len(texts))
    exact = numbered(
        (bag, its_context) if bag or not stock else row
        for row, (bag, its_context) in enumerate(zip(bags, context.tolist(), strict=True))
    )
    short = np.array([len(bag) <= MOST_WORDS_IN_A_STOCK_PHRASE for bag in bags], bool)
    groups = _with_near_copies(exact, bags, context, ~short)
    repeated = np.bincount(groups)[groups] > 1
    if max((short & repeated).mean(), (~short & repeated).mean()) > _MOST_COPIED:
        # The table was oversampled or augmented, so short texts are unlikely to be alike by chance.
        return _with_near_copies(
            exact, bags, context, np.array([len(bag) > 2 for bag in bags]), eager=True
        )
    return numbered(np.where(short & stock, -1 - np.arange(len(texts)), groups).tolist())


def _with_near_copies(
    exact: Ints, bags: Sequence[Bag], context: Ints, eligible: Bools, eager: bool = False
) -> Ints:
    rows = np.unique(exact, return_index=True)[1]
    rows = rows[eligible[rows]]
    if len(rows) < 2:
        return exact
    words = np.fromiter((word for row in rows for word in bags[row]), np.int64)
    starts = np.r_[0, np.cumsum([len(bags[row]) for row in rows])]
    rarity = np.log((len(rows) + 1) / np.maximum(np.bincount(words), 1))
    weighted = sparse.csr_array((rarity[words], words, starts))
    found = np.concatenate(list(_candidates(weighted, np.sqrt(rarity), context[rows])))
    pairs = np.c_[np.divmod(np.unique(found @ [len(rows), 1]), len(rows))]
    blocks = np.array_split(pairs, len(pairs) // 100_000 + 1)
    near = np.concatenate([block[_are_near(weighted, block, eager)] for block in blocks])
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


def _bags(texts: Sequence[str]) -> list[Bag]:
    """Each text's distinct words, as sorted numbers."""
    vocabulary: dict[str, int] = {}
    return [
        tuple(sorted({vocabulary.setdefault(word, len(vocabulary)) for word in words_in(text)}))
        for text in texts
    ]


def words_in(text: str) -> list[str]:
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


def _are_near(weighted: sparse.csr_array, pairs: Ints, eager: bool) -> Bools:
    """By weight; or by count, since a synonym is rare and outweighs the word that it replaced."""
    one, other = weighted[pairs[:, 0]], weighted[pairs[:, 1]]
    both = one.minimum(other)
    shared, totals = both.sum(axis=1), np.array([one.sum(axis=1), other.sum(axis=1)])
    by_weight = shared >= NEAR * (totals.sum(axis=0) - shared)
    longest = np.maximum(np.diff(one.indptr), np.diff(other.indptr))
    counted, held = (0.6, 0.4) if eager else (NEAR, 0.6)
    by_count = (np.diff(both.indptr) >= counted * longest) & (shared >= held * totals.min(axis=0))
    # Texts from one template also share most words, but no rare ones.
    is_telling = both.max(axis=1).toarray().ravel() >= _RARE if len(pairs) else False
    return np.asarray(by_weight | (by_count & is_telling))

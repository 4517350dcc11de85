"""Hashes of a model's training rows, by which it knows them again without keeping them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from affectra.arrays import Array, Bools
from affectra.data.pieces import Inputs
from affectra.evaluation.copies import MOST_WORDS_IN_A_STOCK_PHRASE, words_in

FILE = "seen.npz"


def save_fingerprints(folder: Path, inputs: Inputs) -> None:
    hashes = {modality: np.unique(_hashes(cells)) for modality, cells in inputs.items()}
    np.savez(folder / FILE, allow_pickle=False, **hashes)


def seen_by(folder: Path, inputs: Inputs) -> Bools:
    """Which rows match one that it learned from, in every modality that could tell."""
    n_rows = len(next(iter(inputs.values())))
    matches, differs = np.zeros(n_rows, bool), np.zeros(n_rows, bool)
    if (folder / FILE).is_file():
        with np.load(folder / FILE, allow_pickle=False) as known:
            for modality in set(inputs) & set(known):
                hashes = _hashes(inputs[modality])
                found = np.isin(hashes, known[modality])
                matches |= found & (hashes > 0)
                differs |= ~found & (hashes > 0)
    return matches & ~differs


def _hashes(cells: Iterable[Any]) -> Array:
    """0 for a missing cell or a stock phrase. Case, punctuation and word order don't count."""
    return np.fromiter(map(_hash, cells), np.uint64)


def _hash(cell: Any) -> int:
    if isinstance(cell, str):
        words = sorted(set(words_in(cell)))
        content = " ".join(words) if len(words) > MOST_WORDS_IN_A_STOCK_PHRASE else ""
    else:
        content = cell.digest() if cell else ""
    digest = hashlib.blake2b(content.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) if content else 0

"""Finding one person's data under two names."""

from collections import Counter
from itertools import combinations

import numpy as np

from affectra.arrays import Floats, Ints, members
from affectra.data.examples import Examples
from affectra.steps.scaling import Compressor, Standardiser

WINDOWS = "windows"
"""The note in which screening leaves some features of each row of raw EEG."""
_SHARE_COPIED, _LEAST_COPIED = 0.5, 3
_LEAST_FEATURES, _LEAST_ROWS, _MOST_COMPONENTS = 8, 8, 64
_ROWS_ASKED, _MOST_COMPARISONS = 48, 2 * 10**9


def twin_subjects(examples: Examples, subjects: Ints, copies: Ints, trials: Ints) -> Ints:
    """Pairs of subjects' numbers: (n_pairs, 2)."""
    pairs = _by_copies(subjects, copies)
    if "features" in examples.inputs and subjects.max():
        rows = np.flatnonzero([bool(cell) for cell in examples.inputs["features"]])
        values = np.stack([cell.values for cell in examples.inputs["features"] if cell])
        pairs |= _by_fluctuations(values, subjects[rows], trials[rows])
    if WINDOWS in examples.notes and subjects.max():
        windows = [own for own in examples.notes[WINDOWS] if own is not None]
        rows = np.flatnonzero([own is not None for own in examples.notes[WINDOWS]])
        rows = rows.repeat([len(own) for own in windows])
        pairs |= _by_fluctuations(np.concatenate(windows), subjects[rows], trials[rows])
    return np.array(sorted(pairs), np.int64).reshape(-1, 2)


def _by_copies(subjects: Ints, copies: Ints) -> set[tuple[int, int]]:
    """Most of what each has is a copy of the other's, and of few others': not a shared script."""
    shared = Counter[tuple[int, int]]()
    repeated = np.flatnonzero(np.bincount(copies)[copies] > 1)
    for own in members(copies[repeated]):
        owners = Counter(subjects[repeated[own]].tolist())
        if len(owners) == 2 or len(owners) <= min(4, subjects.max() // 2):
            shared.update(
                {(a, b): min(owners[a], owners[b]) for a, b in combinations(sorted(owners), 2)}
            )
    sizes = np.bincount(subjects)
    return {
        pair
        for pair, count in shared.items()
        if count >= max(_SHARE_COPIED * sizes[list(pair)].min(), _LEAST_COPIED)
    }


def _by_fluctuations(values: Floats, subjects: Ints, trials: Ints) -> set[tuple[int, int]]:
    """How a window differs from its trial is noise, which two people can't share.

    So a subject whose windows mostly find their nearest in one other subject, and far nearer than
    in any third, is that subject again, perhaps through another filter.
    """
    if values.shape[1] < _LEAST_FEATURES:
        return set()
    noise = _whitened_noise(values, trials)
    own_rows = members(subjects)
    most = max(min(_ROWS_ASKED, _MOST_COMPARISONS // len(noise) // len(own_rows)), _LEAST_ROWS)
    # The best of so many unrelated directions stays under this nearly always.
    by_luck = np.sqrt(1 - (20.0 * len(noise)) ** (-2 / max(noise.shape[1] - 1, 1)))
    pairs = set()
    for own in (own for own in own_rows if len(own) >= _LEAST_ROWS):
        asked = own[:: len(own) // most + 1]
        likeness = noise[asked] @ noise.T
        likeness[:, own] = -1
        nearest = likeness.argmax(axis=1)[likeness.max(axis=1) > by_luck]
        votes = np.bincount(subjects[nearest], minlength=1)
        if votes.max() >= _SHARE_COPIED * len(asked):
            one, other = int(subjects[own[0]]), int(votes.argmax())
            pairs.add((min(one, other), max(one, other)))
    return pairs


def _whitened_noise(values: Floats, trials: Ints) -> Floats:
    """Each row less its trial's mean, with every direction of equal weight, at unit length."""
    values = Compressor.fitted(values)(values)
    for own in members(trials):
        values[own] = Standardiser.fitted(values[own])(values[own]) if len(own) > 2 else 0
    _, spreads, axes = np.linalg.svd(values[:: len(values) // 2000 + 1], full_matrices=False)
    kept = np.flatnonzero(spreads > 1e-3 * spreads[0])[:_MOST_COMPONENTS]
    whitened = values @ (axes[kept].T / spreads[kept])
    return np.asarray(whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-12))

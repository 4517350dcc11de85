"""Recognising the same samples in two recordings, wherever they were cut and however scaled."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d

from affectra.arrays import Floats, Ints

_APART, _STEPS_DESCRIBED, _LEVELS = 49, 10, 48
_LEAST_SHARED = 3


def landmarks(samples: Floats) -> Ints:
    """A hash for each sharpest step, of the steps after it in proportion. From (n, n_channels)."""
    found = [np.zeros(0, np.int64)]
    if len(samples) < _APART:
        return found[0]
    for steps in np.diff(np.nan_to_num(samples[:, :2]), axis=0).T:
        sizes = np.abs(steps)
        peaks = np.flatnonzero((sizes == maximum_filter1d(sizes, _APART)) & (sizes > 0))
        peaks = peaks[peaks < len(steps) - _STEPS_DESCRIBED]
        following = steps[peaks[:, None] + np.arange(1, _STEPS_DESCRIBED + 1)]
        shapes = np.floor(following / steps[peaks, None] * _LEVELS + 0.382).astype(np.int64)
        is_varied = (np.diff(shapes, axis=1) != 0).sum(
            axis=1
        ) > _STEPS_DESCRIBED * 0.7  # Unlike a rail.
        hashes = shapes[is_varied] @ (np.int64(1_000_003) ** np.arange(_STEPS_DESCRIBED))
        distinct, counts = np.unique(hashes, return_counts=True)
        found.append(distinct[counts == 1])  # A hum repeats itself, in every recording.
    return np.concatenate(found)


def overlapping(marks: Sequence[Ints]) -> Ints:
    """Pairs of rows that share samples: (n_pairs, 2)."""
    rows = np.arange(len(marks)).repeat([len(own) for own in marks])
    hashes = np.concatenate([np.zeros(0, np.int64), *marks])
    order = np.argsort(hashes, kind="stable")
    is_shared = hashes[order[1:]] == hashes[order[:-1]]
    counts = Counter(
        zip(rows[order[:-1]][is_shared].tolist(), rows[order[1:]][is_shared].tolist(), strict=True)
    )
    least = [max(_LEAST_SHARED, len(own) // 50) for own in marks]
    pairs = [(a, b) for (a, b), count in counts.items() if count >= min(least[a], least[b])]
    return np.array(pairs, np.int64).reshape(-1, 2)

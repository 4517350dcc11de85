"""Fuzzy c-means (Bezdek 1981), with the fuzzifier m = 2."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from affectra.arrays import Floats
from affectra.steps.base import Step

_MOST_ROUNDS, _SETTLED = 300, 1e-6


@dataclass(frozen=True)
class FuzzyMemberships(Step):
    """Adds to each vector how far it belongs to each cluster."""

    kind: ClassVar[str] = "fuzzy-c-means"

    centres: Floats
    """(n_clusters, n_features)."""

    @classmethod
    def fitted(cls, values: Floats, n_clusters: int, seed: int) -> Self:
        points = values.astype(np.float64)
        belonging: Floats = np.random.default_rng(seed).dirichlet(np.ones(n_clusters), len(points))
        for _ in range(_MOST_ROUNDS):
            weights = belonging**2
            centres = weights.T @ points / weights.sum(axis=0)[:, None].clip(min=1e-300)
            before, belonging = belonging, memberships(points, centres)
            if np.abs(belonging - before).max() < _SETTLED:
                break
        return cls(centres)

    def __call__(self, values: Floats) -> Floats:
        added = memberships(values.astype(np.float64, copy=False), self.centres)
        return np.concatenate([values, added], axis=1, dtype=np.float32)


def memberships(points: Floats, centres: Floats) -> Floats:
    """In inverse proportion to squared distance, and summing to 1: (n_points, n_clusters)."""
    lengths = np.einsum("ij,ij->i", points, points)[:, None] + np.square(centres).sum(axis=1)
    nearness = 1 / (lengths - 2 * points @ centres.T).clip(min=1e-12)
    return np.asarray(nearness / nearness.sum(axis=1, keepdims=True))

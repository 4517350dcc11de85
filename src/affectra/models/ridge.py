"""Ridge regression onto the labels: a linear head in closed form, for every task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from affectra.arrays import Floats, members, numbered
from affectra.data.pieces import Pieces
from affectra.data.targets import Targets
from affectra.models.graphs import parsed_graph

if TYPE_CHECKING:
    import onnx

_LOOSE = 3.0
_HIDDEN = 0.25  # Of a class's own training rows.
_GRAPH = """
    product = MatMul(vectors, weights)
    outputs = Add(product, bias)
"""


@dataclass(frozen=True)
class Affine:
    weights: Floats
    """(n_features, n_outputs)."""
    bias: Floats

    @classmethod
    def fitted(
        cls, vectors: Floats, targets: Targets, grid: Sequence[float], balance: float
    ) -> list[Self]:
        """Ridge regressions, unless one hides a class that lies between two others."""
        is_tall = targets.task == "single-label" and vectors.shape[1] < len(vectors)

        def worst_recall(fit: Callable[..., list[Self]]) -> float:
            (model,) = fit(vectors, targets, [_LOOSE], balance)
            hits = (vectors @ model.weights + model.bias).argmax(axis=1) == targets.classes
            return float(
                (hits @ targets.values / targets.counts.clip(min=1))[targets.counts > 0].min()
            )

        hides = is_tall and worst_recall(cls.discriminants) > worst_recall(cls.ridges) + _HIDDEN
        return (cls.discriminants if hides else cls.ridges)(vectors, targets, grid, balance)

    @classmethod
    def ridges(
        cls, vectors: Floats, targets: Targets, grid: Sequence[float], balance: float
    ) -> list[Self]:
        """A model for each `c`, the inverse of the penalty on vectors of unit mean length.

        With more features than rows this beats logistic regression, at a fraction of the cost.
        """
        goals = goals_of(targets, balance)
        weights = np.zeros((len(grid), vectors.shape[1], goals.shape[1]), np.float32)
        bias = np.zeros((len(grid), goals.shape[1]), np.float32)
        # Targets that are masked on the same rows share one solution.
        for outputs in members(numbered(np.isnan(goal).tobytes() for goal in goals.T)):
            if (known := ~np.isnan(goals[:, outputs[0]])).any():
                x, y = vectors[known], goals[known][:, outputs]
                centre, mean = x.mean(axis=0), y.mean(axis=0)
                x -= centre
                for at, solution in enumerate(_solutions(x, y - mean, grid)):
                    weights[at][:, outputs], bias[at, outputs] = solution, mean - centre @ solution
        return list(map(cls, weights, bias))

    @classmethod
    def discriminants(
        cls, vectors: Floats, targets: Targets, grid: Sequence[float], balance: float
    ) -> list[Self]:
        """Shrunk linear discriminant analysis, for classes with more rows than features."""
        counts = targets.counts.clip(min=1)
        means = targets.values.T @ vectors / counts[:, None].astype(np.float32)
        spread = vectors - means[targets.classes]
        within, middle = (spread.T @ spread).astype(np.float64), means.mean(axis=0)
        unit = max(np.trace(within) / len(vectors), 1e-6)
        prior = np.log(counts * targets.class_weights(balance)) - 30 * (targets.counts == 0)
        models = []
        for c in grid:
            shrunk = (within + np.eye(len(within)) * unit / c) / len(vectors)
            weights = np.linalg.solve(shrunk, (means - middle).T)
            bias = prior - ((means + middle).T * weights).sum(axis=0) / 2
            models.append(cls(weights.astype(np.float32), (bias - bias.mean()).astype(np.float32)))
        return models

    def outputs(self, pieces: Pieces) -> Floats:
        return np.asarray(pieces.means() @ self.weights + self.bias)

    def graph(self, example: Pieces) -> "onnx.ModelProto":
        return parsed_graph(_GRAPH, *self.weights.shape, weights=self.weights, bias=self.bias)


def goals_of(targets: Targets, balance: float) -> Floats:
    """A rare class aims higher. Weighting its rows would do nothing to a fit that is exact."""
    if targets.task != "single-label":
        return targets.values
    heights = targets.class_weights(balance)
    return np.asarray(targets.values * heights, np.float32)


def _solutions(x: Floats, y: Floats, grid: Sequence[float]) -> list[Floats]:
    """Through whichever of the two Gram matrices is smaller."""
    is_wide = x.shape[1] > len(x)
    gram = (x @ x.T if is_wide else x.T @ x).astype(np.float64)
    unit = max(np.trace(gram) / len(x), 1e-12)
    right = y if is_wide else x.T @ y
    solutions = []
    for c in grid:
        penalised = gram.copy()
        penalised.flat[:: len(gram) + 1] += unit / c + 1e-6 * gram.diagonal().max()
        solved = cho_solve(cho_factor(penalised.T, overwrite_a=True), right).astype(np.float32)
        solutions.append(x.T @ solved if is_wide else solved)
    return solutions

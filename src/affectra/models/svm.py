"""Support vector machines with a kernel: one for each label or target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR

from affectra.arrays import Floats
from affectra.data.pieces import Pieces
from affectra.data.targets import Targets
from affectra.models.graphs import parsed_graph
from affectra.threads import in_threads

if TYPE_CHECKING:
    import onnx

Kernel = Literal["linear", "poly", "polynomial", "rbf", "sigmoid"]
MOST_VECTORS = 8000
"""Fitting grows with the square of their number, so it takes a sample of this many."""

_CUBIC = "shifted = Add(dots, one)  squares = Mul(shifted, shifted)  kernel = Mul(squares, shifted)"
_KERNELS = {
    "linear": "kernel = Identity(dots)",
    "poly": _CUBIC,
    "polynomial": _CUBIC,
    "sigmoid": "kernel = Tanh(dots)",
    "rbf": """
        own = ReduceSumSquare(vectors, steps_axis)  scaled = Mul(own, gamma)
        twice = Add(dots, dots)  near = Sub(twice, lengths)  nearness = Sub(near, scaled)
        kernel = Exp(nearness)""",
}
_GRAPH = """
    dots = MatMul(vectors, support)
    {kernel}
    product = MatMul(kernel, weights)
    outputs = Add(product, bias)
"""


@dataclass(frozen=True)
class KernelMachine:
    kernel: Kernel
    gamma: float
    support: Floats
    """(n_support, n_features)."""
    weights: Floats
    """(n_support, n_outputs)."""
    bias: Floats

    @classmethod
    def fitted(
        cls,
        vectors: Floats,
        targets: Targets,
        grid: Sequence[float],
        kernel: Kernel,
        balance: float,
        seed: int,
    ) -> list[Self]:
        """A model for each `c`. They share one matrix of similarities."""
        rarity = targets.class_weights(1)[targets.classes] if targets.task == "single-label" else 1
        draws = np.random.default_rng(seed).exponential(size=len(vectors)) / rarity
        kept = np.sort(np.argsort(draws)[:MOST_VECTORS])
        vectors, values = vectors[kept].astype(np.float64), targets.values[kept]
        gamma = 1 / max(float(vectors.var(axis=0).sum()), 1e-12)
        gram = _similarities(vectors, vectors, kernel, gamma)
        is_regression = targets.task == "regression"

        def machine(c: float) -> Any:
            columns = [_dual(gram, column, c, balance, is_regression) for column in values.T]
            weights, bias = np.stack([w for w, _ in columns], axis=1), [b for _, b in columns]
            used = weights.any(axis=1) | (np.arange(len(weights)) == 0)
            return cls(kernel, gamma, vectors[used], weights[used], np.array(bias))

        return list(in_threads(machine, grid))

    def outputs(self, pieces: Pieces) -> Floats:
        blocks = np.array_split(pieces.means().astype(np.float64), len(pieces) // 2048 + 1)
        near = (_similarities(block, self.support, self.kernel, self.gamma) for block in blocks)
        return np.concatenate([each @ self.weights + self.bias for each in near], dtype=np.float32)

    def graph(self, example: Pieces) -> "onnx.ModelProto":
        return parsed_graph(
            *(_GRAPH.format(kernel=_KERNELS[self.kernel]), self.support.shape[1], len(self.bias)),
            support=self.gamma * self.support.T,
            lengths=self.gamma * np.square(self.support).sum(axis=1),
            gamma=np.array(self.gamma),
            one=np.array(1),
            weights=self.weights,
            bias=self.bias,
        )


def _similarities(these: Floats, those: Floats, kernel: Kernel, gamma: float) -> Floats:
    """Every kernel is scaled by `gamma`, the linear one too, so that one grid suits all."""
    if kernel == "linear":
        return np.asarray(gamma * these @ those.T)
    offset = 0 if kernel == "sigmoid" else 1
    return np.asarray(
        pairwise_kernels(these, those, kernel, filter_params=True, gamma=gamma, coef0=offset)
    )


def _dual(
    gram: Floats, values: Floats, c: float, balance: float, is_regression: bool
) -> tuple[Floats, float]:
    """A weight for each vector, and a bias."""
    known, weights = np.flatnonzero(~np.isnan(values)), np.zeros(len(values))
    goal = values[known].astype(np.float64)
    if len(np.unique(goal)) < 2:
        return weights, float(goal[:1].sum()) if is_regression else 2.0 if goal.any() else -2.0
    if is_regression:
        estimator, centre, spread = SVR(kernel="precomputed", C=c), goal.mean(), goal.std()
    else:
        rare_first = {0: 1, 1: (1 / goal.mean() - 1) ** balance}
        estimator, centre, spread = SVC(kernel="precomputed", C=c, class_weight=rare_first), 0, 1
    own = gram if len(known) == len(gram) else gram[np.ix_(known, known)]
    estimator.fit(own, (goal - centre) / spread)
    weights[known[estimator.support_]] = estimator.dual_coef_[0] * spread
    return weights, float(estimator.intercept_[0] * spread + centre)

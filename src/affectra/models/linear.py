"""Linear models over sparse features."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from affectra.arrays import Floats
from affectra.data.pieces import Pieces
from affectra.data.targets import Targets
from affectra.models.graphs import graph_of

if TYPE_CHECKING:
    import onnx

# `outputs`, for padless batches. A converter would make every text a dense row of all terms.
_GRAPH = """
linear (int64[batch, n] ids, float[batch, n] weights) => (float[batch, {n_outputs}] outputs) {{
    middle = Constant<value = int64[1] {{1}}>()
    rows = Gather(table, ids)
    spread = Unsqueeze(weights, middle)
    product = MatMul(spread, rows)
    sums = Squeeze(product, middle)
    outputs = Add(sums, bias)
}}
"""


@dataclass(frozen=True)
class LinearModel:
    """A support vector machine for each label, or a ridge regression for each target."""

    weights: Floats
    """(n_features, n_outputs)."""
    bias: Floats

    @classmethod
    def fitted(cls, pieces: Pieces, n_features: int, targets: Targets, c: float, seed: int) -> Self:
        features, targets = _matrix(pieces, n_features), targets[pieces.rows]
        weights = np.zeros((n_features, len(targets.names)), np.float32)
        bias = np.zeros(len(targets.names), np.float32)
        for at, values in enumerate(targets.values.T):
            known = ~np.isnan(values)
            if len(np.unique(values[known])) < 2:  # Only a label can be constant here.
                bias[at] = 2 if values[known].any() else -2
                continue
            if targets.task == "regression":
                estimator = Ridge(alpha=1 / c, random_state=seed)
            else:
                share = values[known].mean()
                rare_first = {0: 1, 1: np.sqrt((1 - share) / share)}
                estimator = LinearSVC(C=c, class_weight=rare_first, random_state=seed)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                estimator.fit(features[known], values[known])
            weights[:, at], bias[at] = estimator.coef_.ravel(), np.ravel(estimator.intercept_)[0]
        return cls(weights, bias)

    def outputs(self, pieces: Pieces) -> Floats:
        return np.asarray(_matrix(pieces, len(self.weights)) @ self.weights + self.bias)

    def graph(self, example: Pieces) -> "onnx.ModelProto":
        return graph_of(_GRAPH.format(n_outputs=len(self.bias)), table=self.weights, bias=self.bias)


def _matrix(pieces: Pieces, n_features: int) -> sparse.csr_array:
    ids, bounds = pieces.steps["ids"], np.r_[0, pieces.lengths.cumsum()]
    parts = pieces.steps["weights"].copy(), ids.astype(np.int32), bounds.astype(np.int32)
    return sparse.csr_array(parts, shape=(len(pieces), n_features))

"""Random forests. Regressing on the labels serves every task, and splits as Gini's rule does."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline

from affectra.arrays import Floats
from affectra.data.pieces import Pieces
from affectra.data.targets import Targets
from affectra.models.graphs import chained, parsed_graph
from affectra.models.ridge import goals_of
from affectra.threads import available_cores

if TYPE_CHECKING:
    import onnx

_MOST_LEAVES = 2048  # Keeps a bundle to some megabytes, however large the table.


@dataclass(frozen=True)
class Forest:
    pipeline: Any
    n_features: int
    n_outputs: int

    @classmethod
    def fitted(
        cls,
        vectors: Floats,
        targets: Targets,
        balance: float,
        seed: int,
        n_trees: int,
        extreme: bool,
    ) -> Self:
        """Extremely randomised trees, or ordinary ones on the components with 95% of variance."""
        goals = goals_of(targets, balance)
        known = ~np.isnan(goals)
        goals = np.where(known, goals, np.nansum(goals, axis=0) / known.sum(axis=0).clip(min=1))
        forest = (ExtraTreesRegressor if extreme else RandomForestRegressor)(
            n_trees,
            max_features="sqrt",
            min_samples_leaf=max(len(vectors) // _MOST_LEAVES, 2),
            random_state=seed,
            n_jobs=available_cores(),
        )
        pipeline = make_pipeline(
            *[PCA(0.95)] * bool(not extreme and vectors.var(axis=0).any()), forest
        )
        pipeline.fit(vectors, goals if goals.shape[1] > 1 else goals[:, 0])
        forest.n_jobs = 1  # Threads would add the trees up in any order, and so round differently.
        return cls(pipeline, vectors.shape[1], goals.shape[1])

    def outputs(self, pieces: Pieces) -> Floats:
        return np.asarray(self.pipeline.predict(pieces.means()), np.float32).reshape(
            len(pieces), -1
        )

    def graph(self, example: Pieces) -> "onnx.ModelProto":
        from skl2onnx import convert_sklearn
        from skl2onnx.common.data_types import FloatTensorType

        trees = convert_sklearn(
            self.pipeline,
            initial_types=[("vectors", FloatTensorType([None, self.n_features]))],
            final_types=[("outputs", FloatTensorType([None, self.n_outputs]))],
            target_opset={"": 21, "ai.onnx.ml": 3},
        )
        pooling = parsed_graph("outputs = Identity(vectors)", self.n_features, self.n_features)
        return chained(pooling, trees)

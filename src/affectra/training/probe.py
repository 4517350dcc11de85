"""Fitting a pretrained encoder: first a head over frozen features, then perhaps all of it.

Fine-tuning under a head that already works bends the features less (Kumar et al. 2022).
"""

from collections.abc import Sequence
from copy import copy, deepcopy
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from affectra.arrays import Ints
from affectra.data.pieces import VALUES, Pieces, Scores
from affectra.data.targets import Targets
from affectra.evaluation.adaptation import centred
from affectra.evaluation.calibration import fit_calibration
from affectra.evaluation.splitter import Fold
from affectra.models.probes import Probe, WithTokens
from affectra.models.ridge import Affine
from affectra.recipes.base import NeuralRecipe
from affectra.steps.chain import Steps
from affectra.training.embeddings import embeddings
from affectra.training.estimators import cross_validated
from affectra.training.hardware import Hardware
from affectra.training.learner import Fitted
from affectra.training.losses import Objective
from affectra.training.neural import NeuralLearner, TrainedNetwork

_C_GRID = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)


class ProbeLearner(NeuralLearner[NeuralRecipe]):
    _is_tuned = False

    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        if self.recipe.tunes:
            return super().fit(fold, checkpoint)
        network = deepcopy(self.frozen, {id(self.frozen.encoder): self.frozen.encoder})
        head, held_rows, held = self._head(network, fold.seen)
        network.set_head(head.weights, head.bias)
        piece_of = np.cumsum(self._encoded.present) - 1

        def scores(rows: Ints) -> Scores:
            pieces, tokens = self._summaries[rows], self._encoded.tokens
            outputs = network.scaled(pieces.steps[VALUES]) @ head.weights + head.bias
            return pieces.scored(
                outputs, [tokens[at] for at in piece_of[rows[pieces.rows]] if tokens]
            )

        device = Hardware.chosen_by(self.recipe).device
        model = TrainedNetwork(network, device, WithTokens(network) if self.keeps_tokens else None)
        return self.calibrated(Fitted(self.front_end, Steps(), model, scores), held_rows, held)

    def first_network(self, fold: Fold, example: Pieces, objective: Objective) -> Probe:
        network = self.recipe.network(len(self.examples.targets.names))
        assert isinstance(network, Probe)
        head, held_rows, held = self._head(network, fold.train)
        calibration = fit_calibration(held.filled(), self.examples.targets[held_rows])
        bias = head.bias / calibration.temperature + (calibration.offsets or 0)
        network.set_head(head.weights / calibration.temperature, bias)
        objective.unfold_from(network.head)
        return network

    def over(self, tuned: Probe) -> "ProbeLearner":
        """The same learner, with an encoder that has learned elsewhere."""
        learner = copy(self)
        learner.frozen, learner._is_tuned = tuned, True
        del learner._encoded, learner._summaries
        return learner

    def _head(self, network: Probe, rows: Ints) -> tuple[Affine, Ints, Scores]:
        """Fit the network's scaling. Returns a head for it, and held-out rows with their scores."""
        pieces = self.taught(self._summaries[rows])
        vectors = pieces.steps[VALUES]
        if (subjects := self.subjects(rows)) is not None:
            vectors = centred(vectors, subjects[pieces.rows], vectors.mean(axis=0))
        network.fit_scaling(vectors)

        def ridges(pieces: Pieces, targets: Targets, grid: Sequence[float]) -> list[Affine]:
            return Affine.ridges(pieces.steps[VALUES], targets, grid, self.recipe.balance)

        scaled = pieces.with_values(network.scaled(vectors))
        return cross_validated(ridges, _C_GRID, scaled, rows, self.splitter)

    @cached_property
    def frozen(self) -> Probe:
        with torch.random.fork_rng(devices=[]):  # Only the first fold comes by here.
            network = self.recipe.network(n_outputs=1)
        assert isinstance(network, Probe)
        return network

    @cached_property
    def _encoded(self) -> Scores:
        cells = self.examples.inputs[self.front_end.modalities[0]]
        hardware = Hardware.chosen_by(self.recipe)
        return embeddings(
            self.frozen, self.front_end, cells, hardware, self.keeps_tokens, not self._is_tuned
        )

    @cached_property
    def _summaries(self) -> Pieces:
        found = self._encoded
        return Pieces({VALUES: found.outputs}, np.ones_like(found.rows), found.rows, found.status)

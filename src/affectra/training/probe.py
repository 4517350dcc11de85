"""Fitting a pretrained speech encoder: first a head over frozen features, then perhaps all of it.

Fine-tuning under a head that already works bends the features less (Kumar et al. 2022).
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch

from affectra.arrays import Floats, Ints
from affectra.data.pieces import VALUES, Pieces, Scores, one_each
from affectra.data.targets import Targets
from affectra.evaluation.adaptation import centred
from affectra.evaluation.calibration import fit_calibration
from affectra.evaluation.splitter import Fold
from affectra.models.ridge import Affine
from affectra.models.speech_encoder import SpeechNetwork
from affectra.recipes.speech import AudioTransformerRecipe
from affectra.speech.front_end import Speech
from affectra.steps.chain import Steps
from affectra.training.embeddings import embeddings
from affectra.training.estimators import cross_validated
from affectra.training.hardware import Hardware
from affectra.training.learner import Fitted
from affectra.training.losses import Objective
from affectra.training.neural import NeuralLearner, TrainedNetwork

_C_GRID = (0.1, 0.3, 1.0, 3.0)


class SpeechLearner(NeuralLearner[AudioTransformerRecipe]):
    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        if self.recipe.frozen < 1:
            return super().fit(fold, checkpoint)
        network = SpeechNetwork(self._frozen.encoder, len(self.examples.targets.names))
        head, held_rows, held = self._probe(network, fold.seen)
        network.set_head(head.weights, head.bias)

        def scores(rows: Ints) -> Scores:
            pieces = one_each(network.scaled(self._vectors[rows]))
            return pieces.scored(head.outputs(pieces))

        model = TrainedNetwork(network, Hardware.chosen_by(self.recipe).device)
        return self.calibrated(Fitted(self.front_end, Steps(), model, scores), held_rows, held)

    def first_network(self, fold: Fold, example: Pieces, objective: Objective) -> SpeechNetwork:
        network = self.recipe.network(len(self.examples.targets.names))
        head, held_rows, held = self._probe(network, fold.train)
        calibration = fit_calibration(held.filled(), self.examples.targets[held_rows])
        bias = head.bias / calibration.temperature + (calibration.offsets or 0)
        network.set_head(head.weights / calibration.temperature, bias)
        objective.unfold_from(network.head)
        return network

    def _probe(self, network: SpeechNetwork, rows: Ints) -> tuple[Affine, Ints, Scores]:
        """Fit the network's scaling. Returns a head for it, and held-out rows with their scores."""
        vectors = self._vectors[rows]
        if (subjects := self.subjects(rows)) is not None:
            vectors = centred(vectors, subjects, vectors.mean(axis=0))
        network.fit_scaling(vectors)

        def ridges(pieces: Pieces, targets: Targets, grid: Sequence[float]) -> list[Affine]:
            return Affine.ridges(pieces.steps[VALUES], targets, grid, self.recipe.balance)

        pieces = one_each(network.scaled(vectors))
        return cross_validated(ridges, _C_GRID, pieces, rows, self.splitter)

    @cached_property
    def _frozen(self) -> SpeechNetwork:
        with torch.random.fork_rng(devices=[]):  # Only the first fold comes by here.
            return self.recipe.network(n_outputs=1)

    @cached_property
    def _vectors(self) -> Floats:
        assert isinstance(self.front_end, Speech)
        hardware = Hardware.chosen_by(self.recipe)
        return embeddings(self._frozen, self.front_end, self.examples.inputs["audio"], hardware)

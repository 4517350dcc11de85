"""Fitting a neural recipe."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import onnx
import torch

from affectra.arrays import Floats
from affectra.data.pieces import Pieces, Scores
from affectra.data.targets import Targets
from affectra.evaluation.metrics import validation_score
from affectra.evaluation.splitter import Fold
from affectra.models.network import Network
from affectra.recipes.base import NeuralRecipe
from affectra.training.export import network_graph
from affectra.training.hardware import Hardware
from affectra.training.learner import Fitted, Learner
from affectra.training.losses import Objective
from affectra.training.trainer import Lesson, Trainer, network_outputs

Labelled = tuple[Pieces, Targets]
R = TypeVar("R", bound=NeuralRecipe)


@dataclass(frozen=True)
class TrainedNetwork:
    network: Network
    device: torch.device

    def outputs(self, pieces: Pieces) -> Floats:
        """In float32, as the export will be, however the network was trained."""
        return network_outputs(self.network, pieces, Hardware(self.device, bfloat16=False))

    def graph(self, example: Pieces) -> onnx.ModelProto:
        return network_graph(self.network, example)


class NeuralLearner(Learner[R]):
    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        steps, targets = self.fitted_steps(fold.train), self.examples.targets
        taught, held = ((self.ready(steps, r), targets[r]) for r in (fold.train, fold.validation))
        objective = Objective.of(taught[1], self.recipe.balance)
        inputs = self.examples[fold.train].inputs

        def varied(epoch: int) -> Pieces | None:
            pieces = self.recipe.varied(inputs, [self.seed, epoch])
            return pieces and steps.apply(pieces, self.subjects(fold.train))

        torch.manual_seed(self.seed)
        network = self.first_network(fold, taught[0], objective)
        lesson = replace(lesson_of(objective, taught, held), varied=varied)
        trainer = Trainer(network, lesson, self.recipe, self.seed)
        trainer.fit(checkpoint)
        objective.fold_into(network.head)
        trained = TrainedNetwork(network, trainer.hardware.device)
        return self.calibrated(self.with_model(steps, trained), fold.validation)

    def first_network(self, fold: Fold, example: Pieces, objective: Objective) -> Network:
        """The network as training finds it."""
        return self.recipe.network(len(self.examples.targets.names), example)


def lesson_of(objective: Objective, training: Labelled, validation: Labelled) -> Lesson:
    (pieces, targets), (held_pieces, held_targets) = training, validation

    def judge(scores: Scores) -> tuple[float, float]:
        raw = scores.filled()
        loss = objective.losses(torch.from_numpy(raw), held_targets.values).mean().item()
        return loss, validation_score(objective.outputs(raw), held_targets)

    return Lesson(
        pieces, lambda raw, rows: objective.losses(raw, targets.values[rows]), held_pieces, judge
    )

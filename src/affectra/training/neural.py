"""Fitting a neural recipe."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import onnx
import torch

from affectra.arrays import Floats, Ints
from affectra.data.pieces import Pieces, Scores, Trained, one_each
from affectra.data.scanning import is_windowed
from affectra.data.targets import Targets
from affectra.evaluation.metrics import validation_score
from affectra.evaluation.splitter import Fold
from affectra.models.graphs import chained
from affectra.models.network import Network
from affectra.models.signal_network import Embedding
from affectra.recipes.base import NeuralRecipe
from affectra.steps.chain import Steps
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
    exported: Network | None = None
    """What goes into a bundle, if that gives more than the outputs."""

    def outputs(self, pieces: Pieces) -> Floats:
        """In float32, as the export will be, however the network was trained."""
        return network_outputs(self.network, pieces, Hardware(self.device, bfloat16=False))

    def graph(self, example: Pieces) -> onnx.ModelProto:
        return network_graph(self.exported or self.network, example)


@dataclass(frozen=True)
class Stacked:
    """A classical model over a network's embeddings."""

    body: TrainedNetwork
    top: Trained

    def outputs(self, pieces: Pieces) -> Floats:
        return self.top.outputs(one_each(self.body.outputs(pieces)))

    def graph(self, example: Pieces) -> onnx.ModelProto:
        return chained(self.body.graph(example), self.top.graph(example))


class NeuralLearner(Learner[R]):
    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        steps = self.fitted_steps(fold.train)
        taught, held = (self._labelled(steps, rows) for rows in (fold.train, fold.validation))
        if len(more := self.recipe.augmented(self.examples[fold.train], self.seed)) > len(
            fold.train
        ):
            taught = self.front_end.prepare(more.inputs), more.targets
        objective = Objective.of(taught[1], self.recipe.balance)
        inputs = self.examples[fold.train].inputs

        def varied(epoch: int) -> Pieces | None:
            pieces = self.recipe.varied(inputs, [self.seed, epoch])
            return pieces and steps.apply(pieces, self.subjects(fold.train))

        torch.manual_seed(self.seed)
        network = self.first_network(fold, taught[0], objective)
        lesson = replace(lesson_of(objective, taught, held), varied=varied)
        trainer = Trainer(network, lesson, self.recipe, self.seed)
        history = trainer.fit(checkpoint)
        objective.fold_into(network.head)
        trained: Trained = TrainedNetwork(network, trainer.hardware.device)
        if self.recipe.has_top:
            body, (pieces, targets) = (
                TrainedNetwork(Embedding(network), trainer.hardware.device),
                taught,
            )
            top = self.recipe.on_top(
                one_each(body.outputs(pieces)), targets[pieces.rows], self.seed
            )
            trained = Stacked(body, top)
        fitted = replace(self.with_model(steps, trained), history=history)
        return self.calibrated(fitted, fold.validation)

    def _labelled(self, steps: Steps, rows: Ints) -> Labelled:
        pieces, targets = self.ready(steps, rows), self.examples.targets[rows]
        if is_windowed(self.front_end):
            return pieces.each_alone(), targets[pieces.rows]
        return pieces, targets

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

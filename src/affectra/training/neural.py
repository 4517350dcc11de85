"""Fitting a neural recipe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch

from affectra.arrays import Floats
from affectra.data.pieces import Pieces
from affectra.data.targets import Targets
from affectra.evaluation.metrics import validation_score
from affectra.models.network import Network
from affectra.recipes.base import NeuralRecipe
from affectra.training.export import network_graph
from affectra.training.hardware import Hardware
from affectra.training.losses import Objective
from affectra.training.trainer import Lesson, Trainer, network_outputs

Labelled = tuple[Pieces, Targets]


@dataclass(frozen=True)
class TrainedNetwork:
    network: Network
    device: torch.device

    def outputs(self, pieces: Pieces) -> Floats:
        """In float32, as the export will be, however the network was trained."""
        hardware = Hardware(self.device, bfloat16=False)
        return network_outputs(self.network.to(self.device), pieces, hardware)

    def graph(self, example: Pieces) -> onnx.ModelProto:
        return network_graph(self.network, example)


def fit_network(
    recipe: NeuralRecipe,
    training: Labelled,
    validation: Labelled,
    seed: int,
    checkpoint: Path | None,
) -> TrainedNetwork:
    objective = Objective.of(training[1], recipe.balance)
    torch.manual_seed(seed)
    network = recipe.network(len(training[1].names))
    trainer = Trainer(network, lesson_of(objective, training, validation), recipe, seed)
    trainer.fit(checkpoint)
    objective.fold_into(network.head)
    return TrainedNetwork(network, trainer.hardware.device)


def lesson_of(objective: Objective, training: Labelled, validation: Labelled) -> Lesson:
    (pieces, targets), (held_pieces, held_targets) = training, validation

    def judge(raw: Floats) -> tuple[float, float]:
        raw = np.nan_to_num(raw)
        loss = objective.losses(torch.from_numpy(raw), held_targets.values).mean().item()
        return loss, validation_score(objective.outputs(raw), held_targets)

    return Lesson(
        pieces, lambda raw, rows: objective.losses(raw, targets.values[rows]), held_pieces, judge
    )

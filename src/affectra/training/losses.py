"""A loss for each task, with rare labels weighted up and empty targets masked."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from affectra.arrays import Floats
from affectra.data.targets import HEAVIEST_WEIGHT, Targets, Task


@dataclass(frozen=True)
class Objective:
    task: Task
    weights: Floats
    """How much more each class, or each label's presence, counts."""
    centre: Floats
    """The output that says nothing about a row. A network learns the difference from it."""
    spread: Floats

    @classmethod
    def of(cls, training: Targets, balance: float) -> Self:
        ones = np.ones(len(training.names), np.float32)
        if training.task == "regression":
            values = training.values
            return cls(training.task, ones, np.nanmean(values, axis=0), np.nanstd(values, axis=0))
        present = training.counts + 1
        if training.task == "single-label":
            weights = training.class_weights(balance)
            return cls(training.task, weights, np.log(weights * present / present.sum()), ones)
        absent = (training.values == 0).sum(axis=0) + 1
        weights = ((absent / present) ** balance).clip(1 / HEAVIEST_WEIGHT, HEAVIEST_WEIGHT)
        return cls(training.task, weights, np.log(weights * present / absent), ones)

    def losses(self, raw: Tensor, truth: Floats) -> Tensor:
        """A network's raw outputs and the targets, (batch, n_names) -> (batch,)."""
        values, weights, centre, spread = (
            raw.new_tensor(array) for array in (truth, self.weights, self.centre, self.spread)
        )
        known, values = ~values.isnan(), values.nan_to_num()
        if self.task == "single-label":
            return functional.cross_entropy(raw + centre, values, weights, reduction="none")
        if self.task == "multi-label":
            each = functional.binary_cross_entropy_with_logits(
                raw + centre, values, pos_weight=weights, reduction="none"
            )
        else:
            each = functional.huber_loss(raw, (values - centre) / spread, "none", delta=2.0)
        return (each * known).mean(dim=1)

    def outputs(self, raw: Floats) -> Floats:
        """Logits, or values in the targets' own units."""
        return raw * self.spread + self.centre

    @torch.no_grad()
    def fold_into(self, head: nn.Linear) -> None:
        """Make the head give `outputs` in place of raw ones."""
        spread = head.bias.new_tensor(self.spread)
        head.weight *= spread[:, None]
        head.bias.mul_(spread).add_(head.bias.new_tensor(self.centre))

    @torch.no_grad()
    def unfold_from(self, head: nn.Linear) -> None:
        """Make a head that gives `outputs` give raw ones."""
        spread = head.bias.new_tensor(self.spread)
        head.weight /= spread[:, None]
        head.bias.sub_(head.bias.new_tensor(self.centre)).div_(spread)

"""Weighing a fused model's members, on rows that none of them trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from affectra.arrays import Bools, Floats, Ints
from affectra.data.targets import Targets
from affectra.evaluation.calibration import fit_calibration, sigmoid, softmax

SHUFFLED = "shuffled "
"""Before a modality, it names the view in which that one is shuffled."""
_PULL = 2.0  # Nats that it costs a weight to stray by 1 from an even share.
_SURE = 2.5  # Standard errors by which the network must gain, since its epoch was chosen here.


class Blend(msgspec.Struct, frozen=True):
    """An entry for each pattern of present modalities, the first modality being the lowest bit."""

    weights: list[list[float]]
    """One for each member, and last for the fusion network."""
    biases: list[list[float]]

    def outputs(self, each: Floats, patterns: Ints) -> Floats:
        """(n_rows, n_members + 1, n_outputs) -> (n_rows, n_outputs)."""
        weighted = np.einsum("rm,rmk->rk", np.array(self.weights)[patterns], np.nan_to_num(each))
        return np.asarray(weighted + np.array(self.biases)[patterns], np.float32)


class Weighing(NamedTuple):
    weights: Floats
    bias: Floats

    def outputs(self, each: Floats) -> Floats:
        return np.asarray(np.einsum("m,rmk->rk", self.weights, np.nan_to_num(each)) + self.bias)


def patterns_of(present: Sequence[Bools]) -> Ints:
    return np.asarray(sum(own.astype(np.int64) << bit for bit, own in enumerate(present)))


def weighed(each: Floats, targets: Targets, used: Bools, balance: float) -> Weighing:
    """The best sum of the used members' calibrated evidence. One that knows nothing gets nothing.

    `each` is (n_rows, n_members, n_outputs), with NaN where a row lacks a member's modality.
    """
    from scipy.optimize import minimize

    known = ~np.isnan(each[..., 0])
    own = [
        _calibrated(each[known[:, at], at], targets[known[:, at]]) for at in np.flatnonzero(used)
    ]
    scales, centres, priors = map(np.array, zip(*own, strict=True))
    rows, prior = np.flatnonzero(known[:, used].all(axis=1)), priors.mean(axis=0)
    evidence, even = (each[rows][:, used] - centres) * scales[:, None], 1 / np.sqrt(used.sum())

    def loss(shares: Floats) -> float:
        outputs = np.einsum("m,rmk->rk", shares, evidence) + prior
        return float(
            _losses(outputs, targets[rows], balance).sum() + _PULL * ((shares - even) ** 2).sum()
        )

    shares = minimize(loss, np.full(used.sum(), even), bounds=[(0, 3)] * used.sum()).x
    weights = np.zeros(len(used))
    weights[used] = shares * scales
    return Weighing(weights, prior - weights[used] @ centres)


def with_network(
    late: Weighing | None, each: Floats, network: Floats, targets: Targets, balance: float
) -> Weighing:
    """Between the members' weighing and the network, as far towards the network as pays."""
    scale, centre, prior = _calibrated(network, targets)
    alone = Weighing(np.r_[np.zeros(each.shape[1]), scale], prior - scale * centre)
    if late is None:
        return alone
    weights, both = np.r_[late.weights, 0], np.concatenate([each, network[:, None]], axis=1)

    def mixed(share: float) -> Weighing:
        return Weighing(
            weights + share * (alone.weights - weights),
            late.bias + share * (alone.bias - late.bias),
        )

    def cost(share: float) -> float:
        after, before = (
            _losses(mixed(each).outputs(both), targets, balance) for each in (share, 0)
        )
        change = after - before
        return (
            float(change.sum() + _SURE * np.sqrt(len(change) * change.var()))
            if len(change)
            else share
        )

    return mixed(min((0, 0.25, 0.5, 0.75, 1), key=cost))


def _calibrated(outputs: Floats, targets: Targets) -> tuple[float, Floats, Floats]:
    """A scale, a centre and a prior: calibrated outputs are scale * (outputs - centre) + prior."""
    if not len(outputs):
        return 1.0, np.zeros(outputs.shape[1]), np.zeros(outputs.shape[1])
    calibration, centre = fit_calibration(outputs, targets), outputs.mean(axis=0, dtype=np.float64)
    scale = 1 / calibration.temperature
    return scale, centre, scale * centre + (calibration.offsets or 0)


def _losses(outputs: Floats, targets: Targets, balance: float) -> Floats:
    """Each row's negative log-likelihood."""
    if not len(outputs):
        return np.zeros(0)
    truth, known = np.nan_to_num(targets.values), ~np.isnan(targets.values)
    if targets.task == "regression":
        spread = truth.var(axis=0, where=known | ~known.any(axis=0)) + 1e-12
        each = known * (outputs - truth) ** 2 / spread
    elif targets.task == "multi-label":
        each = known * -np.log(1 - np.abs(truth - sigmoid(outputs)) + 1e-12)
    else:
        each = truth * targets.class_weights(balance) * -np.log(softmax(outputs) + 1e-12)
    return np.asarray(each.sum(axis=1))

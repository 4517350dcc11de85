"""From a model's raw outputs to probabilities and decisions."""

import msgspec
import numpy as np

from affectra.arrays import Bools, Floats
from affectra.data.targets import Targets, Task

_LOG_TEMPERATURES = (np.log(0.02), np.log(50.0))


class Calibration(msgspec.Struct, frozen=True, omit_defaults=True):
    temperature: float = 1.0
    offsets: tuple[float, ...] = ()
    """Added to each output after the temperature. Multi-label only."""
    thresholds: tuple[float, ...] = ()
    """The probability from which each label applies. Multi-label only."""
    centre: tuple[float, ...] = ()
    """The mean outputs on held-out rows, from which a person's own lean is measured."""

    def estimates(self, outputs: Floats, task: Task) -> Floats:
        """Probabilities, or for regression the values themselves: (n_rows, n_names)."""
        if task == "regression":
            return outputs.astype(np.float64)
        logits = outputs.astype(np.float64) / self.temperature
        return softmax(logits) if task == "single-label" else sigmoid(logits + (self.offsets or 0))

    def decisions(self, probabilities: Floats) -> Bools:
        """Which labels apply to each row of a multi-label task."""
        return probabilities >= np.array(self.thresholds or 0.5)


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def fit_calibration(outputs: Floats, targets: Targets) -> Calibration:
    """Fit on rows that the model didn't train on."""
    if targets.task == "regression":
        return Calibration()
    outputs = outputs.astype(np.float64)
    if targets.task == "single-label":
        return Calibration(_temperature(outputs, targets))
    scaled = _temperature_and_offsets(outputs, targets)
    thresholds = _thresholds(scaled.estimates(outputs, targets.task), targets.values)
    return msgspec.structs.replace(scaled, thresholds=thresholds)


def _thresholds(probabilities: Floats, truth: Floats) -> tuple[float, ...]:
    """For each label's calibrated probabilities, an estimate of the threshold with the best F1.

    The best cut is noisy when a label has a handful of rows. In theory it lies at half the best
    F1, so this takes the midpoint of the two.
    """
    thresholds = []
    for column, labels in zip(probabilities.T, truth.T, strict=True):
        known = ~np.isnan(labels)
        order = np.argsort(-column[known])
        ranked, hits = column[known][order], labels[known][order].cumsum()
        if not hits.any():
            thresholds.append(0.5)
            continue
        f1 = 2 * hits / (np.arange(1, len(hits) + 1) + hits[-1])
        best = int(f1.argmax())
        cut = ranked[best : best + 2].mean()
        thresholds.append(float((cut + f1[best] / 2) / 2))
    return tuple(thresholds)


def _temperature(outputs: Floats, targets: Targets) -> float:
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    # One imagined mistake keeps a few rows, all of them right, from proving certainty.
    doubt = 1 / (len(targets) + 2)
    truth = targets.values * (1 - doubt) + doubt / len(targets.names)

    def loss(log_temperature: float) -> float:
        return float(-(truth * log_softmax(outputs / np.exp(log_temperature), axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_TEMPERATURES).x))


def _temperature_and_offsets(outputs: Floats, targets: Targets) -> Calibration:
    """The offsets undo the weight that training gave to rare labels."""
    from scipy.optimize import minimize

    known = ~np.isnan(targets.values)
    doubt = 1 / (len(targets) + 2)
    truth = np.nan_to_num(targets.values) * (1 - doubt) + doubt / 2

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        scaled, offsets = outputs / np.exp(parameters[0]), parameters[1:]
        logits = scaled + offsets
        loss = ((np.logaddexp(0, logits) - truth * logits) * known).sum() + (offsets**2).sum() / 8
        errors = (sigmoid(logits) - truth) * known
        return float(loss), np.r_[-(errors * scaled).sum(), errors.sum(axis=0) + offsets / 4]

    start = np.zeros(1 + len(targets.names))
    bounds = [_LOG_TEMPERATURES] + [(None, None)] * len(targets.names)
    fitted = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return Calibration(float(np.exp(fitted[0])), tuple(fitted[1:].tolist()))

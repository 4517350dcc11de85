"""Scores. Each takes a weight for every row, which is how the bootstrap resamples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from affectra.arrays import Array, Bools, Floats, Ints
from affectra.data.targets import Targets, Task
from affectra.evaluation.calibration import Calibration, fit_calibration

MAIN_METRIC: Mapping[Task, str] = {
    "single-label": "balanced_accuracy",
    "multi-label": "macro_f1",
    "regression": "concordance",
}
_SELECTING_METRIC: Mapping[Task, str] = {
    "single-label": "macro_f1",
    "multi-label": "pr_auc",
    "regression": "concordance",
}
_CONFIDENCE_BINS = 15


@dataclass(frozen=True)
class Outcome:
    """The truth and a model's answers, for the same rows."""

    targets: Targets
    estimates: Floats
    """Probabilities or, for regression, values: (n_rows, n_names)."""
    decisions: Bools
    """The labels over their thresholds. Only multi-label scores read it."""

    @classmethod
    def of(cls, targets: Targets, outputs: Floats, calibration: Calibration) -> "Outcome":
        estimates = calibration.estimates(outputs, targets.task)
        return cls(targets, estimates, calibration.decisions(estimates))

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        values = np.concatenate([part.targets.values for part in parts])
        return cls(
            replace(parts[0].targets, values=values),
            np.concatenate([part.estimates for part in parts]),
            np.concatenate([part.decisions for part in parts]),
        )

    def __getitem__(self, rows: Ints | Bools) -> "Outcome":
        return Outcome(self.targets[rows], self.estimates[rows], self.decisions[rows])

    def metrics(self, weights: Array | None = None) -> dict[str, float]:
        weights = np.ones(len(self.targets)) if weights is None else weights
        if self.targets.task == "regression":
            by_target = _agreement(self.targets.values, self.estimates, weights)
            return {name: float(scores.mean()) for name, scores in by_target.items()}
        tally = self._tally(weights)
        if self.targets.task == "multi-label":
            return {
                "macro_f1": tally.macro(tally.f1),
                "micro_f1": tally.micro_f1,
                "pr_auc": tally.macro(self._average_precision(weights)),
            }
        return {
            "accuracy": tally.micro_f1,
            "balanced_accuracy": tally.macro(tally.recall),
            "macro_f1": float(tally.f1[tally.support + tally.claimed > 0].mean()),
            "weighted_f1": float(np.average(tally.f1, weights=tally.support)),
            "ece": self._calibration_error(weights),
        }

    def main_score(
        self, truth_from: Ints | slice = slice(None), weights: Array | None = None
    ) -> float:
        """The task's `MAIN_METRIC`, with each row's truth taken from another if asked."""
        weights = np.ones(len(self.targets)) if weights is None else weights
        if self.targets.task == "regression":
            truth = self.targets.values[truth_from]
            return float(_agreement(truth, self.estimates, weights)["concordance"].mean())
        tally = self._tally(weights, truth_from)
        return tally.macro(tally.f1 if self.targets.task == "multi-label" else tally.recall)

    def soft_score(self) -> float:
        """The mean probability of the truth, by class. Unlike a count, any change moves it."""
        if self.targets.task == "regression":
            return self.main_score()
        true = self.targets.values == 1
        hits = _ratio((self.estimates * true).sum(axis=0), true.sum(axis=0))
        if self.targets.task == "multi-label":
            false = self.targets.values == 0
            hits -= _ratio((self.estimates * false).sum(axis=0), false.sum(axis=0))
        return float(_ratio(hits.sum(), true.any(axis=0).sum()))

    def by_name(self) -> dict[str, dict[str, float]]:
        """Scores for each class, label or regression target."""
        weights = np.ones(len(self.targets))
        if self.targets.task == "regression":
            scores = _agreement(self.targets.values, self.estimates, weights)
        else:
            tally = self._tally(weights)
            others = (~np.isnan(self.targets.values)).sum(axis=0) - tally.support
            scores = {
                "precision": tally.precision,
                "recall": tally.recall,
                "specificity": _ratio(others - tally.claimed + tally.hits, others),
                "f1": tally.f1,
                "roc_auc": self._areas_under_roc(),
                "pr_auc": self._average_precision(weights),
            }
        columns: dict[str, Array] = {**scores, "support": self.targets.counts}
        return {
            name: {score: values[at].item() for score, values in columns.items()}
            for at, name in enumerate(self.targets.names)
        }

    def confusion(self) -> Ints:
        """Counts of each true class (rows) by predicted class (columns)."""
        size = len(self.targets.names)
        truth, predicted = self._classes
        return np.bincount(truth * size + predicted, minlength=size**2).reshape(size, size)

    @cached_property
    def _classes(self) -> tuple[Ints, Ints]:
        return self.targets.classes, self.estimates.argmax(axis=1)

    def _tally(self, weights: Array, truth_from: Ints | slice = slice(None)) -> "_Tally":
        if self.targets.task == "multi-label":
            values = self.targets.values[truth_from]
            true, claimed = values == 1, self.decisions & ~np.isnan(values)
            return _Tally(weights @ (true & claimed), weights @ true, weights @ claimed)
        truth, predicted = self._classes[0][truth_from], self._classes[1]
        size = len(self.targets.names)
        return _Tally(
            np.bincount(truth, weights * (truth == predicted), size),
            np.bincount(truth, weights, size),
            np.bincount(predicted, weights, size),
        )

    @cached_property
    def _confidence_gaps(self) -> tuple[Ints, Floats]:
        confidence = self.estimates.max(axis=1)
        bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
        return bins, np.equal(*self._classes) - confidence

    def _calibration_error(self, weights: Array) -> float:
        bins, gaps = self._confidence_gaps
        return float(np.abs(np.bincount(bins, weights * gaps)).sum() / weights.sum())

    @cached_property
    def _rankings(self) -> list[tuple[Array, Array, Array, Array]]:
        """For each label: its rows and its true rows from likeliest down, and for each true row,
        the place in both of the last row that ties with it."""
        rankings = []
        for scores, truth in zip(-self.estimates.T, self.targets.values.T, strict=True):
            known = np.flatnonzero(~np.isnan(truth))
            ranked = known[np.argsort(scores[known])]
            true = ranked[truth[ranked] == 1]
            in_all, in_true = (
                scores[r].searchsorted(scores[true], "right") for r in (ranked, true)
            )
            rankings.append((ranked, true, in_all - 1, in_true - 1))
        return rankings

    def _areas_under_roc(self) -> Floats:
        """The chance that a true row ranks above a false one."""
        areas = []
        for scores, truth in zip(self.estimates.T, self.targets.values.T, strict=True):
            true, false = scores[truth == 1], np.sort(scores[truth == 0])
            below = false.searchsorted(true, "left") + false.searchsorted(true, "right")
            areas.append(below.sum() / max(2 * len(true) * len(false), 1))
        return np.array(areas)

    def _average_precision(self, weights: Array) -> Floats:
        areas = []
        for ranked, true, in_all, in_true in self._rankings:
            precision = _ratio(weights[true].cumsum()[in_true], weights[ranked].cumsum()[in_all])
            areas.append(_ratio(weights[true] @ precision, weights[true].sum()))
        return np.array(areas)


def validation_score(outputs: Floats, targets: Targets) -> float:
    """The score by which epochs and settings are chosen. It needs no calibration."""
    return Outcome.of(targets, outputs, Calibration()).metrics()[_SELECTING_METRIC[targets.task]]


def held_out_merit(outputs: Floats, targets: Targets) -> float:
    """A smoother guide to a setting than a count of hits: their calibrated log-likelihood."""
    if targets.task == "regression":
        return validation_score(outputs, targets)
    estimates = fit_calibration(outputs, targets).estimates(outputs, targets.task)
    if targets.task == "multi-label":
        return float(np.nanmean(np.log(1 - np.abs(targets.values - estimates) + 1e-12)))
    likelihoods = np.log(estimates[targets.values == 1] + 1e-12)
    return float(np.average(likelihoods, weights=1 / targets.counts[targets.classes]))


@dataclass(frozen=True)
class _Tally:
    hits: Array
    support: Array
    claimed: Array

    @property
    def precision(self) -> Floats:
        return _ratio(self.hits, self.claimed)

    @property
    def recall(self) -> Floats:
        return _ratio(self.hits, self.support)

    @property
    def f1(self) -> Floats:
        return _ratio(2 * self.hits, self.support + self.claimed)

    @property
    def micro_f1(self) -> float:
        return float(_ratio(2 * self.hits.sum(), self.support.sum() + self.claimed.sum()))

    def macro(self, scores: Floats) -> float:
        """The mean over the labels that occur."""
        occurs = self.support > 0
        return float(_ratio(scores[occurs].sum(), occurs.sum()))


def _agreement(truth: Floats, estimates: Floats, weights: Array) -> dict[str, Floats]:
    """Lin's concordance, Pearson's r and mean absolute error, for each target."""
    known = weights[:, None] * ~np.isnan(truth)
    shares, truth = _ratio(known, known.sum(axis=0)), np.nan_to_num(truth)

    def mean(values: Floats) -> Floats:
        return np.asarray((shares * values).sum(axis=0))

    true, estimated = truth - mean(truth), estimates - mean(estimates)
    covariance, variances = mean(true * estimated), (mean(true**2), mean(estimated**2))
    return {
        "concordance": _ratio(2 * covariance, np.add(*variances) + mean(truth - estimates) ** 2),
        "pearson_r": _ratio(covariance, np.sqrt(np.multiply(*variances))),
        "mae": mean(np.abs(truth - estimates)),
    }


def _ratio(top: Array, bottom: Array) -> Floats:
    """Zero where the bottom is."""
    return np.asarray(top / np.where(bottom == 0, np.inf, bottom))

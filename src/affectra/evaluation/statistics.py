"""How sure a score is. Rows of one person, trial or dialogue are not separate evidence."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import fdtrc, ndtri, stdtrit

from affectra.arrays import Bools, Floats, Ints, numbered
from affectra.evaluation.metrics import Outcome

RESAMPLES = 999
SIGNIFICANCE = 0.05
_RANGES = {"concordance": (-1, 1), "pearson_r": (-1, 1), "mae": (0, np.inf)}


def intervals(outcome: Outcome, groups: Ints, seed: int) -> dict[str, tuple[float, float]]:
    """A 95% interval for each metric, from resampling whole groups.

    Percentiles alone are too narrow when groups are few, so they are widened as Student's t is.
    """
    random = np.random.default_rng(seed)
    distinct, groups = np.unique(groups, return_inverse=True)
    count = len(distinct)
    if count < 2:
        return {}
    draws = (np.bincount(random.integers(count, size=count), None, count) for _ in range(RESAMPLES))
    samples = [outcome.metrics(times[groups].astype(float)) for times in draws]
    widening = stdtrit(count - 1, 0.975) / ndtri(0.975) * np.sqrt(count / (count - 1))
    bounds = {}
    for name in samples[0]:
        low, middle, high = np.quantile([sample[name] for sample in samples], (0.025, 0.5, 0.975))
        widened = middle + widening * (np.array([low, high]) - middle)
        low, high = widened.clip(*_RANGES.get(name, (0, 1))).tolist()
        bounds[name] = low, high
    return bounds


def permutation_test(
    outcome: Outcome, groupings: Mapping[str, Ints], seed: int, crossed: bool = False
) -> tuple[float, float]:
    """The main score's level by chance, and the p-value of scoring this well by chance.

    In `crossed` folds, two rows that are alike by luck each teach the other, so the luck counts
    twice. That doubles the variance, which moving labels under fixed answers doesn't show.
    """
    random = np.random.default_rng(seed)
    units, strata = _exchangeable_units(outcome, groupings)
    first_rows = np.unique(units, return_index=True)[1]
    strata = strata[first_rows]
    places = np.argsort(strata, kind="stable")
    by_chance = np.empty(RESAMPLES)
    truth_from = np.empty_like(first_rows)
    for draw in range(RESAMPLES):
        truth_from[places] = first_rows[np.argsort(strata + random.random(len(strata)))]
        by_chance[draw] = outcome.main_score(truth_from[units])
    if crossed:
        by_chance = by_chance.mean() + np.sqrt(2) * (by_chance - by_chance.mean())
    p_value = (1 + (by_chance >= outcome.main_score() - 1e-12).sum()) / (RESAMPLES + 1)
    if outcome.targets.task == "single-label":
        return 1 / int((outcome.targets.counts > 0).sum()), float(p_value)
    return float(by_chance.mean()), float(p_value)


def paired_test(one: Outcome, other: Outcome, groups: Ints, seed: int) -> tuple[float, float]:
    """By how much `one` has the better main score on the same rows, and the two-sided p-value.

    Under the hypothesis that they are alike, each group's answers can trade places.
    """
    random, both, size = np.random.default_rng(seed), Outcome.joined([one, other]), len(groups)
    groups = np.unique(groups, return_inverse=True)[1]

    def gap(traded: Bools) -> float:
        first = np.r_[~traded, traded].astype(float)
        return both.main_score(weights=first) - both.main_score(weights=1 - first)

    observed = gap(np.zeros(size, bool))
    gaps = np.array([gap((random.random(size) < 0.5)[groups]) for _ in range(RESAMPLES)])
    return observed, float((1 + (np.abs(gaps) >= abs(observed) - 1e-12).sum()) / (RESAMPLES + 1))


def _exchangeable_units(outcome: Outcome, groupings: Mapping[str, Ints]) -> tuple[Ints, Ints]:
    """For each row, the unit whose label moves as one, and the stratum within which it moves.

    A unit is the widest group of the row that has a single label. Failing that, it is the rows of
    its file, trial, dialogue or set of copies that share its label. Units move within their
    subject, so that recognising the person earns nothing, unless the subject is itself the unit.
    """
    labels = numbered(row.tobytes() for row in outcome.targets.values)
    rows = np.arange(len(labels))

    def has_one_label(groups: Ints) -> Bools:
        _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
        return np.asarray(np.bincount(inverse, labels != labels[first][inverse])[inverse] == 0)

    level, group = np.zeros_like(rows), rows
    widening = ("copy", "file", "trial", "dialogue", "session", "subject")
    for width, name in enumerate(widening, start=1):
        if name in groupings:
            moves_whole = has_one_label(groupings[name]) | (name not in ("session", "subject"))
            level = np.where(moves_whole, width, level)
            group = np.where(moves_whole, groupings[name], group)
    units = numbered(zip(level.tolist(), group.tolist(), labels.tolist(), strict=True))
    if "subject" not in groupings:
        return units, np.zeros_like(rows)
    return units, np.where(has_one_label(groupings["subject"]), -1, groupings["subject"])


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for their number, so that 5% is the chance of any false claim among them all."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(corrected.clip(max=1)[np.argsort(order)].tolist())


def repeated_anova(scores: Floats) -> tuple[float, float] | None:
    """F and its p-value for the models, from (n_models, n_folds). None if nothing can be tested."""
    n_models, n_folds = scores.shape
    effects = scores.mean(axis=1, keepdims=True) - scores.mean()
    residual = np.square(scores - scores.mean(axis=0) - effects).sum()
    if min(n_models, n_folds) < 2:
        return None
    ratio = n_folds * np.square(effects).sum() * (n_folds - 1) / max(residual, 1e-12)
    return float(ratio), float(fdtrc(n_models - 1, (n_models - 1) * (n_folds - 1), ratio))

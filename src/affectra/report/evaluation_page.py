"""The report of an evaluation, or of a training run."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from affectra.arrays import members
from affectra.errors import shortened
from affectra.evaluation.metrics import MAIN_METRIC, Outcome
from affectra.evaluation.result import Evaluation
from affectra.evaluation.tested import Tested
from affectra.report import figures
from affectra.report.figures import Figure
from affectra.report.page import Page
from affectra.report.printing import Grid
from affectra.report.wording import evaluation_grids, title_of, verdict

_MOST_CURVES, _MOST_POINTS, _MOST_SUBJECTS, _MISTAKES = 10, 200, 40, 15
_DIAGONAL = ((0, 1), (0, 1))


def evaluation_page(result: Evaluation, maps: Sequence[Any] = (), quotes: bool = True) -> Page:
    """Without `quotes`, it holds no text, file name or subject's name from the table."""
    tested = result.tested
    assert tested
    blocks: list[Any] = evaluation_grids(result)
    if result.confusion:
        counts, labels = np.array(result.confusion), result.labels
        blocks.append(figures.matrix("Confusion", counts, labels, labels, "predicted", "true"))
    is_regression = result.task == "regression"
    blocks += _scatters(tested.outcome) if is_regression else _curves(tested.outcome)
    blocks += [*_learning(tested), *_by_subject(tested, result.chance, quotes)]
    for title, values, down, across, words in maps:
        blocks.append(figures.matrix(title, values, (), words if quotes else (), across, down))
    blocks += _mistakes(tested, quotes)
    return Page(f"Evaluation of {result.model}", verdict(result), result.findings, blocks)


def _curves(outcome: Outcome) -> Iterator[Figure]:
    """For the commonest labels."""
    truth, roc, pr = outcome.targets.values, {}, {}
    for at in np.sort(np.argsort(-outcome.targets.counts)[:_MOST_CURVES]):
        known = ~np.isnan(truth[:, at])
        if len(np.unique(truth[known, at])) == 2:
            pair, name = (truth[known, at], outcome.estimates[known, at]), outcome.targets.names[at]
            roc[name], pr[name] = (
                _thinned(*roc_curve(*pair)[:2]),
                _thinned(*precision_recall_curve(*pair)[1::-1]),
            )
    yield figures.lines("ROC", roc, "false positive rate", "true positive rate", _DIAGONAL)
    yield figures.lines("Precision and recall", pr, "recall", "precision")

    said, right = outcome.estimates[~np.isnan(truth)], truth[~np.isnan(truth)]
    if outcome.targets.task == "single-label":
        said, right = (
            outcome.estimates.max(axis=1),
            outcome.estimates.argmax(axis=1) == outcome.targets.classes,
        )
    bins = members((said * 10).astype(int).clip(max=9))
    points = [said[own].mean() for own in bins], [right[own].mean() for own in bins]
    yield figures.lines("Calibration", {"": points}, "confidence", "share right", _DIAGONAL)


def _thinned(xs: Any, ys: Any) -> tuple[Any, Any]:
    kept = np.linspace(0, len(xs) - 1, min(len(xs), _MOST_POINTS)).round().astype(int)
    return xs[kept], ys[kept]


def _scatters(outcome: Outcome) -> Iterator[Figure]:
    for at, name in enumerate(outcome.targets.names[:_MOST_CURVES]):
        yield figures.dots(
            name, outcome.targets.values[:, at], outcome.estimates[:, at], "true", "predicted"
        )


def _learning(tested: Tested) -> Iterator[Figure]:
    if tested.history:
        epochs = np.arange(1, len(tested.history) + 1)
        names = ("training loss", "validation loss", "validation score")
        series = {
            name: (epochs, ys) for name, ys in zip(names, np.transpose(tested.history), strict=True)
        }
        yield figures.lines("Learning curves", series, "epoch", "")


def _by_subject(tested: Tested, chance: float, quotes: bool) -> Iterator[Figure]:
    examples = tested.splitter.examples
    if "subject" not in examples.groups:
        return
    names = np.array(examples.notes.get("subject", examples.groups["subject"]))[tested.rows]
    people = members(np.unique(names, return_inverse=True)[1])
    scores = {
        str(names[own[0]]) if quotes else f"subject {number}": tested.outcome[own].main_score()
        for number, own in enumerate(people, start=1)
    }
    metric = title_of(MAIN_METRIC[examples.targets.task])
    if len(scores) <= _MOST_SUBJECTS:
        yield figures.bars("By subject", scores, metric, guide=chance)
    else:
        ranked = np.arange(1, len(scores) + 1), sorted(scores.values())
        yield figures.lines("By subject", {"": ranked}, "subjects, from the hardest", metric)


def _mistakes(tested: Tested, quotes: bool) -> Iterator[Grid]:
    targets, estimates = tested.outcome.targets, tested.outcome.estimates
    if targets.task == "single-label":
        said = estimates.argmax(axis=1)
        sizes = estimates.max(axis=1) * (said != targets.classes)
    else:
        errors = np.nan_to_num(np.abs(targets.values - estimates))
        errors *= targets.task == "regression" or (
            tested.outcome.decisions != (targets.values == 1)
        )
        said, sizes = errors.argmax(axis=1), errors.max(axis=1)
    examples, rows = tested.splitter.examples, []
    for at in np.argsort(-sizes)[: min(_MISTAKES, np.count_nonzero(sizes))]:
        row, column = tested.rows[at], said[at]
        cell = next((cells[row] for cells in examples.inputs.values() if cells[row]), "")
        shown = cell if isinstance(cell, str) else getattr(getattr(cell, "source", ""), "name", "")
        is_one = targets.task == "single-label"
        true = targets.names[targets.classes[at]] if is_one else f"{targets.values[at, column]:g}"
        claim = f"{targets.names[column]} {estimates[at, column]:.2f}"
        rows.append([str(examples.row_numbers[row]), true, claim, shortened(shown, 200) * quotes])
    if rows:
        yield Grid("The most confident mistakes", ["row", "true", "predicted", ""], rows)

"""Testing a finished model on a table."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs

from affectra.arrays import Floats, Ints, numbered
from affectra.data.examples import Examples
from affectra.data.pieces import OK, Scores
from affectra.data.scanning import is_windowed
from affectra.data.targets import Targets
from affectra.errors import AffectraError, counted, listed
from affectra.evaluation.checks import check_learnable, usable
from affectra.evaluation.findings import Finding, announced
from affectra.evaluation.matching import Matching
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.protocols import final_plan, plan
from affectra.evaluation.result import Evaluation, Tested
from affectra.evaluation.splitter import Splitter
from affectra.experiments.cross_validation import run_folds
from affectra.experiments.preparation import Study
from affectra.progress import log, progress_bar
from affectra.recipes import baseline_for
from affectra.runtime.model import Model
from affectra.training.fitting import learner_for

_TEXTS_IN_A_BLOCK, _RECORDINGS_IN_A_BLOCK = 2048, 128


def evaluate_model(
    table: Examples, model: Model, renamed: Mapping[str, str], adapt: bool, seed: int
) -> Evaluation:
    """Score the test rows of a given split or, without one, every row."""
    matching = Matching.between(table.targets, model.labels, model.task, renamed)
    targets, label_status = matching.targets(table.targets)
    relabelled, status = table.with_targets(targets), np.array(label_status, object)
    rows, protocol = _rows_to_test(table)
    log.info(
        "%s: %s; model %s; labels %s; protocol %s.",
        *(table.source, counted(len(rows), "row"), model.name, listed(matching.names), protocol),
    )
    scored = rows[status[rows] == OK]
    scores = _scores(model, table[scored], adapt)
    status[scored] = scores.status
    examples, left_out, findings = usable(relabelled[rows], status[rows].tolist())
    kept = np.isin(table.row_numbers[scored], examples.row_numbers)

    def outcome(targets: Targets, outputs: Floats) -> Outcome:
        estimates = model.scorer.calibrated(outputs)
        return matching.outcome(targets, estimates, model.manifest.calibration.decisions(estimates))

    splitter = Splitter(examples, seed)
    by_row = outcome(examples.targets, scores.by_row()[kept])
    tested, as_given = Tested(model.name, protocol, splitter, splitter.rows, by_row), None
    tested = structs.replace(tested, adapted=adapt)
    if is_windowed(model.scorer.front_end):
        owners = (np.cumsum(kept) - 1)[scores.rows[kept[scores.rows]]]
        by_window = outcome(examples.targets[owners], scores.outputs[kept[scores.rows]])
        tested = structs.replace(tested, windows=by_window, window_rows=owners)

    if model.manifest.training_data.get("fingerprint") == table.fingerprint():
        unseen, leaks = _unseen_rows(table, model, seed)
        findings += leaks
        clean = np.flatnonzero(np.isin(examples.row_numbers, unseen))
        if not len(clean):
            message = (
                "The model was trained on this table, so this score says nothing about new data. "
                "For a fair one, evaluate without --model."
            )
            findings.append(Finding("seen-in-training", "error", message))
        elif len(clean) < len(examples):
            tested, as_given = tested.only(clean), tested
    announced(findings)
    baseline = _baseline(relabelled[status == OK], model, adapt, seed)
    return tested.evaluation(baseline, as_given, left_out, findings)


def _rows_to_test(table: Examples) -> tuple[Ints, str]:
    sides = np.array(table.groups.get("split", []), str)
    for side in ("test", "dev"):
        if side in sides:
            return np.flatnonzero(sides == side), "given"
    return np.arange(len(table)), "all-rows"


def _scores(model: Model, examples: Examples, adapt: bool) -> Scores:
    if adapt:
        return model.scorer.scores(examples.inputs, numbered(examples.subjects_to_adapt_to()))
    size = _TEXTS_IN_A_BLOCK if model.modality == "text" else _RECORDINGS_IN_A_BLOCK
    parts = []
    with progress_bar("Predicting", len(examples)) as advance:
        for first in range(0, len(examples), size):
            block = {name: cells[first : first + size] for name, cells in examples.inputs.items()}
            parts.append(model.scorer.scores(block))
            advance(len(parts[-1].status))
    return Scores.joined(parts, len(model.labels))


def _unseen_rows(table: Examples, model: Model, seed: int) -> tuple[Ints, list[Finding]]:
    """The numbers of the rows that `train` would have kept clean for testing."""
    examples = Study.of(table, baseline_for(table.inputs, model.manifest.recipe.settings)).examples
    final = final_plan(Splitter(examples, seed))
    return examples.row_numbers[final.folds[0].test], final.findings


def _baseline(examples: Examples, model: Model, adapt: bool, seed: int) -> Tested | None:
    """What the simplest recipe scores when it learns from this table."""
    try:
        study = Study.of(examples, baseline_for(examples.inputs, model.manifest.recipe.settings))
        splitter = Splitter(study.examples, seed)
        chosen = plan(splitter)
        for fold in chosen.folds:
            check_learnable(splitter.examples[fold.train])
    except AffectraError:
        log.info("There are too few rows to train a baseline.")
        return None
    return run_folds(learner_for(study.recipe, splitter, adapt), chosen)

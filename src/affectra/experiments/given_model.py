"""Testing a finished model on a table."""

from collections.abc import Mapping

import numpy as np

from affectra.arrays import Array, Floats, Ints
from affectra.data.examples import Examples
from affectra.data.pieces import OK
from affectra.errors import AffectraError, counted, listed
from affectra.evaluation.checks import check_learnable, usable
from affectra.evaluation.findings import Finding, announced
from affectra.evaluation.matching import Matching
from affectra.evaluation.protocols import final_plan, plan
from affectra.evaluation.result import Evaluation, Tested
from affectra.evaluation.splitter import Splitter
from affectra.experiments.cross_validation import run_folds
from affectra.experiments.preparation import learnable_rows
from affectra.progress import log, progress_bar
from affectra.recipes import BASELINES
from affectra.runtime.model import Model

_ROWS_IN_A_BLOCK = 2048


def evaluate_model(
    table: Examples, model: Model, renamed: Mapping[str, str], seed: int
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
    estimates = _estimates(model, table, rows[status[rows] == OK], status)
    examples, left_out, findings = usable(relabelled[rows], status[rows].tolist())
    estimates = estimates[np.isin(table.row_numbers, examples.row_numbers)]
    decisions = model.manifest.calibration.decisions(estimates)
    outcome = matching.outcome(examples.targets, estimates, decisions)
    splitter = Splitter(examples, seed)
    tested, as_given = Tested(model.name, protocol, splitter, splitter.rows, outcome), None

    if model.manifest.training_data.get("fingerprint") == table.fingerprint():
        unseen, leaks = _unseen_rows(table, seed)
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
    baseline = _baseline(relabelled[status == OK], seed)
    return tested.evaluation(baseline, as_given, left_out, findings)


def _rows_to_test(table: Examples) -> tuple[Ints, str]:
    sides = np.array(table.groups.get("split", []), str)
    for side in ("test", "dev"):
        if side in sides:
            return np.flatnonzero(sides == side), "given"
    return np.arange(len(table)), "all-rows"


def _estimates(model: Model, table: Examples, rows: Ints, status: Array) -> Floats:
    """Score some rows, and note in `status` those that the model declines."""
    estimates = np.full((len(table), len(model.labels)), np.nan)
    with progress_bar("Predicting", len(rows)) as advance:
        for block in np.array_split(rows, len(rows) // _ROWS_IN_A_BLOCK + 1):
            estimates[block], status[block] = model.score(table[block].inputs)
            advance(len(block))
    return estimates


def _unseen_rows(table: Examples, seed: int) -> tuple[Ints, list[Finding]]:
    """The numbers of the rows that `train` would have kept clean for testing."""
    examples = learnable_rows(table)[0]
    final = final_plan(Splitter(examples, seed))
    return examples.row_numbers[final.folds[0].test], final.findings


def _baseline(examples: Examples, seed: int) -> Tested | None:
    """What the simplest recipe scores when it learns from this table."""
    try:
        splitter = Splitter(learnable_rows(examples)[0], seed)
        chosen = plan(splitter)
        for fold in chosen.folds:
            check_learnable(splitter.examples[fold.train])
    except AffectraError:
        log.info("There are too few rows to train a baseline.")
        return None
    return run_folds(BASELINES[tuple(examples.inputs)], splitter, chosen)

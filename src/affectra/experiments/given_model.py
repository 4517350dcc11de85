"""Testing a finished model on a table."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs

from affectra.arrays import Bools, Floats, Ints, numbered
from affectra.data.examples import Examples
from affectra.data.pieces import OK, Scores
from affectra.data.scanning import is_windowed
from affectra.data.targets import Targets
from affectra.errors import AffectraError, counted, listed
from affectra.evaluation.audit import audited
from affectra.evaluation.checks import check_learnable, usable
from affectra.evaluation.findings import Finding, announced
from affectra.evaluation.fingerprints import seen_by
from affectra.evaluation.given import NEGLIGIBLE_LEAK
from affectra.evaluation.matching import Matching
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.protocols import final_plan, plan
from affectra.evaluation.result import Evaluation
from affectra.evaluation.splitter import Splitter
from affectra.evaluation.tested import Tested
from affectra.experiments.folds import run_folds
from affectra.experiments.preparation import Study
from affectra.progress import log, progress_bar
from affectra.recipes import baseline_for
from affectra.runtime.loading import FusedScorer
from affectra.runtime.model import Model
from affectra.runtime.scoring import SingleScorer
from affectra.training.fitting import learner_for

_TEXTS_IN_A_BLOCK, _RECORDINGS_IN_A_BLOCK = 2048, 128


def evaluate_model(
    table: Examples, model: Model, renamed: Mapping[str, str], adapt: bool, seed: int
) -> Evaluation:
    """Score the test rows of a given split or, without one, every row."""
    matching = Matching.between(table.targets, model.labels, model.task, renamed)
    targets, label_status = matching.targets(table.targets)
    relabelled, status = table.with_targets(targets), np.array(label_status, object)
    rows, protocol = rows_to_test(table)
    log.info(
        "%s: %s; model %s; labels %s; protocol %s.",
        *(table.source, counted(len(rows), "row"), model.name, listed(matching.names), protocol),
    )
    scored = rows[status[rows] == OK]
    scores, views = _scores(model, table[scored], adapt, seed)
    status[scored] = scores.status
    examples, left_out, findings = usable(relabelled[rows], status[rows].tolist())
    kept = np.isin(table.row_numbers[scored], examples.row_numbers)

    def outcome(targets: Targets, outputs: Floats) -> Outcome:
        estimates = model.scorer.calibrated(outputs)
        return matching.outcome(targets, estimates, model.manifest.calibration.decisions(estimates))

    splitter = Splitter(examples, seed)
    by_row = outcome(examples.targets, scores.by_row()[kept])
    tested, as_given = Tested(model.name, protocol, splitter, splitter.rows, by_row), None
    by_view = {name: outcome(examples.targets, view.by_row()[kept]) for name, view in views.items()}
    tested = structs.replace(tested, adapted=adapt, views=by_view)
    if isinstance(model.scorer, SingleScorer) and is_windowed(model.scorer.front_end):
        owners = (np.cumsum(kept) - 1)[scores.rows[kept[scores.rows]]]
        by_window = outcome(examples.targets[owners], scores.outputs[kept[scores.rows]])
        tested = structs.replace(tested, windows=by_window, window_rows=owners)

    seen, leaks = seen_in_training(table, examples, model, seed)
    findings += [*leaks, *audited(splitter)]
    if 0 < seen.sum() < len(seen):
        tested, as_given = tested.only(np.flatnonzero(~seen)), tested
    announced(findings)
    baseline = _baseline(relabelled[status == OK], model, adapt, seed)
    return tested.evaluation(baseline, as_given, left_out, findings)


def rows_to_test(table: Examples) -> tuple[Ints, str]:
    sides = np.array(table.groups.get("split", []), str)
    for side in ("test", "dev"):
        if side in sides:
            return np.flatnonzero(sides == side), "given"
    return np.arange(len(table)), "all-rows"


def _scores(
    model: Model, examples: Examples, adapt: bool, seed: int
) -> tuple[Scores, dict[str, Scores]]:
    """The model's scores and, if it is fused, its views."""
    scorer, subjects = model.scorer, numbered(examples.subjects_to_adapt_to()) if adapt else None
    if isinstance(scorer, FusedScorer):
        readings = scorer.readings(examples.inputs)
        return scorer.fused(readings, subjects), scorer.views(readings, subjects, seed)
    if adapt:
        return scorer.scores(examples.inputs, subjects), {}
    size = _TEXTS_IN_A_BLOCK if model.modality == "text" else _RECORDINGS_IN_A_BLOCK
    parts = []
    with progress_bar("Predicting", len(examples)) as advance:
        for first in range(0, len(examples), size):
            block = {name: cells[first : first + size] for name, cells in examples.inputs.items()}
            parts.append(scorer.scores(block))
            advance(len(parts[-1].status))
    return Scores.joined(parts, len(model.labels)), {}


def seen_in_training(
    table: Examples, tested: Examples, model: Model, seed: int
) -> tuple[Bools, list[Finding]]:
    """Which of the tested rows the model knows, by their content or by their groups."""
    folders = [model.folder, *(model.folder / name for name in model.manifest.files)]
    seen = np.any([seen_by(folder, tested.inputs) for folder in folders if folder.is_dir()], axis=0)
    findings = []
    if model.manifest.training_data.get("fingerprint") == table.fingerprint():
        examples = Study.of(
            table, baseline_for(table.inputs, model.manifest.recipe.settings)
        ).examples
        final = final_plan(Splitter(examples, seed))
        seen, findings = (
            ~np.isin(tested.row_numbers, examples.row_numbers[final.folds[0].test]),
            final.findings,
        )
        if not seen.all():
            return seen, findings
    if not seen.any():
        return seen, []
    mend = "They are left out of the score."
    if seen.all():
        mend = (
            "So this score says nothing about new data. For a fair one, evaluate without --model."
        )
    message = (
        f"The model was trained on {counted(seen.sum(), 'row')} ({tested.rows_named(seen)}). {mend}"
    )
    is_negligible = seen.mean() < NEGLIGIBLE_LEAK
    rows = tested.row_numbers[seen].tolist()
    return seen, [
        *findings,
        Finding("seen-in-training", "warning" if is_negligible else "error", message, rows),
    ]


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

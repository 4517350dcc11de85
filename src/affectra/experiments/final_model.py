"""Training the model that a user keeps."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from affectra.atomic import DRAFT_PREFIX, replacing
from affectra.data.examples import Examples
from affectra.evaluation import fingerprints
from affectra.evaluation.findings import Finding
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.protocols import final_plan
from affectra.evaluation.result import Evaluation
from affectra.evaluation.splitter import NO_ROWS, Fold, Splitter
from affectra.evaluation.tested import Tested
from affectra.experiments.preparation import Study
from affectra.progress import log
from affectra.recipes.base import Recipe
from affectra.runtime.bundle import MANIFEST, check_replaceable
from affectra.runtime.model import Model
from affectra.training.bundling import ROWS_CHECKED
from affectra.training.fitting import learner_for
from affectra.training.learner import Fitted, Learner
from affectra.training.maps import Map, maps_of
from affectra.training.processes import is_first, together
from affectra.training.saving import write_bundle
from affectra.version import __version__

REPORT = "report.html"
Reporter = Callable[[Path, Evaluation, Sequence[Map]], None]


def train_bundle(
    table: Examples, recipe: Recipe, folder: Path, adapt: bool, seed: int, report: Reporter
) -> None:
    """Fit, export, check, score and save. After a kill, the same call resumes."""
    check_replaceable(folder)
    study = Study.of(table, recipe)
    splitter = Splitter(study.examples, seed)
    plan = final_plan(splitter)
    findings = study.announce(splitter, plan)
    splitter, fold = _with_taught_labels(splitter, plan.folds[0])
    learner, examples = learner_for(study.recipe, splitter, adapt), splitter.examples
    record = {
        "name": Path(table.source).name,
        "fingerprint": table.fingerprint(),
        "protocol": plan.protocol,
        "rows": {part: len(rows) for part, rows in vars(fold).items()},
        "left_out": study.left_out,
        "findings": [Finding(f.kind, f.severity, f.message) for f in findings],
    }
    seen = [examples[rows].fingerprint() for rows in (fold.train, fold.validation)]
    run = [__version__, study.recipe, adapt, seed, *seen]
    with together(), _checkpoint_beside(folder, run) as checkpoint:
        fitted = learner.fit(fold, checkpoint)
        if not is_first():
            return
        tested = _held_out(fitted, learner, fold, plan.protocol)
        maps = maps_of(fitted, learner, tested.rows)
        log.info("Exporting to ONNX.")
        with replacing(folder) as draft:
            # A small table has too few validation rows to show the range of the model's values.
            checked = fold.validation if len(fold.validation) >= ROWS_CHECKED else fold.train
            manifest = write_bundle(draft, fitted, learner, checked)
            manifest.scores.update(_scores(Model(draft), fitted, learner, fold))
            fingerprints.save_fingerprints(draft, examples[fold.seen].inputs)
            report(draft / REPORT, tested.evaluation(None, None, study.left_out, findings), maps)
            files = (*manifest.files, fingerprints.FILE, REPORT)
            msgspec.structs.replace(manifest, training_data=record, files=files).write(
                draft / MANIFEST
            )
            check_replaceable(folder)  # Files may have come while training ran.


def _held_out(fitted: Fitted, learner: Learner[Any], fold: Fold, protocol: str) -> Tested:
    """The test rows' answers or, with none, those of the rows that validated."""
    assert fitted.held
    rows, outputs = (
        (fold.test, fitted.scores(fold.test).filled()) if len(fold.test) else fitted.held
    )
    outcome = Outcome.of(learner.examples.targets[rows], np.nan_to_num(outputs), fitted.calibration)
    claim = "given" if len(fold.test) else f"{protocol} (validation rows, so a little optimistic)"
    return Tested(
        learner.recipe.name, claim, learner.splitter, rows, outcome, history=fitted.history
    )


def _with_taught_labels(splitter: Splitter, fold: Fold) -> tuple[Splitter, Fold]:
    """Without the labels that no training row has, and without the rows that had only those."""
    examples = splitter.examples
    taught = examples.targets[fold.train].counts > 0
    splitter = splitter.over(examples.with_targets(examples.targets.only(taught)))
    scorable = splitter.examples.targets.labelled
    train, validation, test = (rows[scorable[rows]] for rows in vars(fold).values())
    return splitter, Fold(train, validation if len(validation) else train, test)


def _scores(
    exported: Model, fitted: Fitted, learner: Learner[Any], fold: Fold
) -> dict[str, dict[str, float]]:
    """The bundle's scores, and the last of them before export, which shows what that cost."""
    assert fitted.validation
    scores, examples = {"validation": fitted.validation.metrics()}, learner.examples
    unseen = {
        "validation": NO_ROWS if fitted.saw_validation else fold.validation,
        "test": fold.test,
    }
    in_float32 = {}
    for name, rows in unseen.items():
        if len(rows):
            after = exported.scorer.scores(examples[rows].inputs, learner.subjects(rows))
            scores[name], before = (
                Outcome.of(examples.targets[rows], found.filled(), fitted.calibration).metrics()
                for found in (after, fitted.scores(rows))
            )
            in_float32 = {f"{name}_in_float32": before}
    return scores | in_float32


@contextmanager
def _checkpoint_beside(folder: Path, run: object) -> Iterator[Path]:
    """A path that only the same run resumes from. It goes when the block succeeds."""
    home = Path(f"{folder.resolve()}.checkpoint")
    name = f"run-{hashlib.sha256(msgspec.json.encode(run)).hexdigest()[:16]}.safetensors"
    if not is_first():
        yield home / name
        return
    home.mkdir(parents=True, exist_ok=True)  # An unwritable place fails now, not in an hour.
    try:
        yield home / name
        for file in home.glob("run-*.safetensors"):
            file.unlink()
        for draft in home.glob(f"{DRAFT_PREFIX}*"):
            shutil.rmtree(draft)
    finally:
        if not any(home.iterdir()):
            home.rmdir()

"""Training the model that a user keeps."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from affectra.arrays import Floats
from affectra.atomic import DRAFT_PREFIX, replacing
from affectra.data.examples import Examples
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.protocols import final_plan
from affectra.evaluation.splitter import Fold, Splitter
from affectra.experiments.preparation import announce, learnable_rows
from affectra.progress import log
from affectra.recipes.base import Recipe
from affectra.runtime.bundle import FORMAT, MANIFEST, Manifest, Part, check_replaceable
from affectra.runtime.model import Model
from affectra.training.bundling import ROWS_CHECKED, write_model_files
from affectra.training.fitting import Fitted, fit
from affectra.version import __version__


def train_bundle(table: Examples, recipe: Recipe, folder: Path, seed: int) -> None:
    """Fit, export, check, score and save. After a kill, the same call resumes."""
    check_replaceable(folder)
    examples, left_out, findings = learnable_rows(table)
    plan = final_plan(Splitter(examples, seed))
    findings = announce(examples, recipe, plan, findings)
    training, validation, test = _with_taught_labels(examples, plan.folds[0])
    record = {
        "name": Path(table.source).name,
        "fingerprint": table.fingerprint(),
        "protocol": plan.protocol,
        "rows": {"train": len(training), "validation": len(validation), "test": len(test)},
        "left_out": left_out,
        "findings": findings,
    }
    run = [__version__, recipe, seed, training.fingerprint(), validation.fingerprint()]
    with _checkpoint_beside(folder, run) as checkpoint:
        fitted = fit(recipe, training, validation, seed, checkpoint)
        log.info("Exporting to ONNX.")
        with replacing(folder) as draft:
            manifest = Manifest(
                format=FORMAT,
                task=training.targets.task,
                labels=training.targets.names,
                calibration=fitted.calibration,
                recipe=Part(recipe.name, msgspec.structs.asdict(recipe)),
                seed=seed,
                training_data=record,
                scores={},
                **_exported(draft, fitted, training, validation),
            )
            manifest.write(draft / MANIFEST)
            manifest.scores.update(_scores(Model(draft), fitted, validation, test))
            manifest.write(draft / MANIFEST)
            check_replaceable(folder)  # Files may have come while training ran.


def _with_taught_labels(examples: Examples, fold: Fold) -> list[Examples]:
    """The fold's three parts, without the labels that no training row has."""
    taught = examples.targets[fold.train].counts > 0
    examples = examples.with_targets(examples.targets.only(taught))
    scorable = examples.targets.labelled
    train, validation, test = (
        rows[scorable[rows]] for rows in (fold.train, fold.validation, fold.test)
    )
    return [examples[train], examples[validation if len(validation) else train], examples[test]]


def _exported(
    folder: Path, fitted: Fitted, training: Examples, validation: Examples
) -> dict[str, Any]:
    targets = training.targets
    spread = np.nanstd(targets.values, axis=0) if targets.task == "regression" else 1

    def comparable(outputs: Floats) -> Floats:
        return fitted.calibration.estimates(outputs, targets.task) / spread

    # A small table has too few validation rows to show the range of the model's values.
    inputs = validation.inputs if len(validation) >= ROWS_CHECKED else training.inputs
    return write_model_files(folder, fitted.front_end, fitted.model, inputs, comparable)


def _scores(
    exported: Model, fitted: Fitted, validation: Examples, test: Examples
) -> dict[str, dict[str, float]]:
    """The bundle's scores, and the last of them before export, which shows what that cost."""
    parts = {"validation": validation} | ({"test": test} if len(test) else {})
    scores = {}
    for name, rows in parts.items():
        estimates = np.nan_to_num(exported.score(rows.inputs)[0])
        decisions = fitted.calibration.decisions(estimates)
        scores[name] = Outcome(rows.targets, estimates, decisions).metrics()
    return scores | {f"{name}_in_float32": fitted.outcome(rows).metrics()}


@contextmanager
def _checkpoint_beside(folder: Path, run: object) -> Iterator[Path]:
    """A path that only the same run resumes from. It goes when the block succeeds."""
    home = Path(f"{folder.resolve()}.checkpoint")
    home.mkdir(parents=True, exist_ok=True)  # An unwritable place fails now, not in an hour.
    try:
        yield home / f"run-{hashlib.sha256(msgspec.json.encode(run)).hexdigest()[:16]}.safetensors"
        for file in home.glob("run-*.safetensors"):
            file.unlink()
        for draft in home.glob(f"{DRAFT_PREFIX}*"):
            shutil.rmtree(draft)
    finally:
        if not any(home.iterdir()):
            home.rmdir()

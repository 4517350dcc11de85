"""Training the model that a user keeps."""

import hashlib
import shutil
from pathlib import Path

import msgspec
import numpy as np

from affectra.arrays import Floats
from affectra.atomic import replacing
from affectra.data.examples import Examples
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.protocols import final_plan
from affectra.evaluation.splitter import Fold, Splitter
from affectra.experiments.preparation import announce, learnable_rows
from affectra.progress import log
from affectra.recipes.base import Recipe
from affectra.runtime.bundle import FORMAT, MANIFEST, Manifest, Part, check_replaceable
from affectra.runtime.model import Model
from affectra.training.bundling import write_model_files
from affectra.training.fitting import fit
from affectra.version import __version__


def train_bundle(table: Examples, recipe: Recipe, folder: Path, seed: int) -> None:
    """Fit, export, check, score and save. After a kill, the same call resumes."""
    check_replaceable(folder)
    examples, left_out, findings = learnable_rows(table)
    plan = final_plan(Splitter(examples, seed))
    findings = announce(examples, recipe, plan, findings)
    fold = plan.folds[0]
    training, validation, test = _with_taught_labels(examples, fold)
    targets = training.targets

    checkpoints = folder.resolve().with_name(f"{folder.resolve().name}.checkpoint")
    checkpoints.mkdir(parents=True, exist_ok=True)  # An unwritable place fails now, not in an hour.
    run = msgspec.json.encode(
        [__version__, recipe, seed, training.fingerprint(), validation.fingerprint()]
    )
    fitted = fit(
        recipe,
        training,
        validation,
        seed,
        checkpoints / f"{hashlib.sha256(run).hexdigest()[:16]}.safetensors",
    )

    def comparable(outputs: Floats) -> Floats:
        spread = np.nanstd(targets.values, axis=0) if targets.task == "regression" else 1
        return fitted.calibration.estimates(outputs, targets.task) / spread

    log.info("Exporting to ONNX.")
    with replacing(folder) as draft:
        manifest = Manifest(
            format=FORMAT,
            task=targets.task,
            labels=targets.names,
            calibration=fitted.calibration,
            recipe=Part(recipe.name, msgspec.structs.asdict(recipe)),
            seed=seed,
            training_data={
                "name": Path(table.source).name,
                "fingerprint": table.fingerprint(),
                "protocol": plan.protocol,
                "rows": {"train": len(training), "validation": len(validation), "test": len(test)},
                "left_out": left_out,
                "findings": findings,
            },
            scores={},
            **write_model_files(
                draft, fitted.front_end, fitted.model, validation.inputs, comparable
            ),
        )
        manifest.write(draft / MANIFEST)
        exported = Model(draft)
        for name, rows in ("validation", validation), ("test", test):
            if len(rows):
                manifest.scores[name] = _metrics(exported, rows)
        manifest.write(draft / MANIFEST)
        check_replaceable(folder)
    _remove_checkpoints(checkpoints)


def _with_taught_labels(examples: Examples, fold: Fold) -> list[Examples]:
    """The fold's three parts, without the labels that no training row has."""
    taught = examples.targets[fold.train].counts > 0
    examples = examples.with_targets(examples.targets.only(taught))
    scorable = examples.targets.labelled
    train, validation, test = (
        rows[scorable[rows]] for rows in (fold.train, fold.validation, fold.test)
    )
    return [examples[train], examples[validation if len(validation) else train], examples[test]]


def _metrics(model: Model, examples: Examples) -> dict[str, float]:
    estimates = np.nan_to_num(model.score(examples.inputs)[0])
    decisions = model.manifest.calibration.decisions(estimates)
    return Outcome(examples.targets, estimates, decisions).metrics()


def _remove_checkpoints(folder: Path) -> None:
    """Ours only, in case a user has a folder of that name."""
    for file in folder.glob("?" * 16 + ".safetensors"):
        file.unlink()
    for draft in folder.glob(".affectra-*"):
        shutil.rmtree(draft)
    if not any(folder.iterdir()):
        folder.rmdir()

"""A fitted model as a bundle. A fused one holds an ordinary bundle for each of its members."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from affectra.arrays import Floats, Ints
from affectra.errors import AffectraError
from affectra.runtime.bundle import FORMAT, GRAPH, MANIFEST, Manifest, Part
from affectra.runtime.loading import FUSION, Fusion, load_scorer
from affectra.training.bundling import INT8_TOLERANCE, library_versions, write_model_files
from affectra.training.fusion import FittedFusion
from affectra.training.learner import Fitted, Learner

_FUSED_ROWS_CHECKED = 64


def write_bundle(
    folder: Path, fitted: Fitted, learner: Learner[Any], rows: Ints, exact: bool = False
) -> Manifest:
    """The export is checked against the trained model on some of `rows`."""
    examples = learner.examples[rows]
    task = examples.targets.task
    spread = np.nanstd(learner.examples.targets.values, axis=0) if task == "regression" else 1

    def comparable(outputs: Floats) -> Floats:
        return fitted.calibration.estimates(outputs, task) / spread

    def written(files: dict[str, Any]) -> Manifest:
        manifest = Manifest(
            format=FORMAT,
            task=task,
            labels=examples.targets.names,
            calibration=fitted.calibration,
            adapted=learner.adapt,
            recipe=Part(learner.recipe.name, asdict(learner.recipe)),
            seed=learner.seed,
            training_data={},
            scores={},
            **files,
        )
        manifest.write(folder / MANIFEST)
        return manifest

    if not isinstance(fitted, FittedFusion):
        parts = fitted.front_end, fitted.steps, fitted.model
        return written(write_model_files(folder, *parts, examples.inputs, comparable, exact))

    sample = rows[:: len(rows) // _FUSED_ROWS_CHECKED + 1]
    expected = comparable(fitted.scores(sample).filled())
    for exact in (False, True):  # Members that are each close in int8 may not be so together.
        files = _write_fusion(folder, fitted, sample, exact)
        written(files)
        scorer = load_scorer(folder / MANIFEST, None)
        found = scorer.scores(learner.examples[sample].inputs, learner.subjects(sample)).filled()
        if (
            gap := float(np.abs(comparable(found) - expected).max(axis=1).mean())
        ) <= INT8_TOLERANCE:
            return written(files | {"export": {"mean_gap": gap, "rows_checked": len(sample)}})
        shutil.rmtree(folder)
    raise AffectraError("the exported model doesn't match the trained one, so nothing was saved.")


def _write_fusion(folder: Path, fitted: FittedFusion, sample: Ints, exact: bool) -> dict[str, Any]:
    folder.mkdir(exist_ok=True)
    for name, member in fitted.members.items():
        learner = fitted.learners[name]
        write_bundle(folder / name, member, learner, learner.splitter.rows, exact)
    if fitted.network:
        (folder / GRAPH).write_bytes(
            fitted.network.graph(fitted.streams(sample)).SerializeToString()
        )
    fusion = Fusion(list(fitted.members), fitted.fuser.blend, dict(fitted.fuser.widths))
    return {
        "front_end": Part(FUSION, msgspec.to_builtins(fusion)),
        "files": tuple(sorted(file.name for file in folder.iterdir())),
        "versions": library_versions(),
        "export": {},
    }

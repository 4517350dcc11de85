"""A paper's table, ours under a permissive protocol, and ours under the fair one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from affectra.data.examples import Examples
from affectra.errors import AffectraError, listed
from affectra.evaluation.findings import Finding
from affectra.evaluation.protocols import plan
from affectra.evaluation.splitter import NO_ROWS, Plan, Splitter
from affectra.experiments.comparison import Comparison, compared, study_for
from affectra.experiments.preparation import Study
from affectra.experiments.studies import PAPERS, Paper, Published
from affectra.recipes import RECIPES
from affectra.recipes.augmenting import Augmenting
from affectra.recipes.contenders import contenders
from affectra.recipes.signals import Sensing
from affectra.results import Result

_LEAKS = Finding(
    "permissive-protocol",
    "warning",
    "The permissive scores leak on purpose: people, recordings and copies lie on both sides. The "
    "papers don't state their splits fully, so such a leak is a likely cause of their scores, not "
    "a proven one.",
)


class Line(msgspec.Struct, frozen=True):
    """Accuracies, by window for raw EEG. Ours are None for a model that wasn't run."""

    model: str
    published: float | None
    permissive: float | None
    fair: float | None


class Reproduction(Result, frozen=True):
    study: str
    published_on: str
    table: list[Line]
    permissive: Comparison
    fair: Comparison
    findings: list[Finding]

    @property
    def verdict(self) -> str:
        best = max(self.table, key=lambda line: line.permissive or 0)
        return (
            f"{best.model} has accuracy {best.permissive:.3f} under the permissive protocol, and "
            f"{best.fair:.3f} under {self.fair.protocol}. "
            f"The paper's figures are on {self.published_on}."
        )


def reproduce_study(
    name: str,
    table: Examples,
    only: Sequence[str],
    preset: str,
    settings: Mapping[str, Any],
    n_folds: int,
    seeds: Sequence[int],
) -> Reproduction:
    """`only` names recipes to run in place of the paper's. One fold is the first of five."""
    paper = paper_named(name)
    if table.targets.task != "single-label":
        raise AffectraError(
            f"the studies predict one class a row, and {table.source} is {table.targets.task}."
        )
    rows = [
        *paper.rows,
        *(Published(r, r, None) for r in only if r not in [p.recipe for p in paper.rows]),
    ]
    names = only or [row.recipe for row in rows if _can_run(row, table, preset)]
    if not names:
        raise AffectraError(
            f"{table.source} has {listed(table.inputs)}, which '{name}' doesn't read."
        )
    recipes = contenders(list(table.inputs), names, preset, settings, ablate=False)
    study = study_for(table, recipes)
    splitter = Splitter(study.examples, seeds[0])
    fair = plan(splitter, None, max(n_folds, 2) if n_folds != 1 else 5)
    findings = [_LEAKS, *study.announce(splitter, fair, f"study {name}")]
    inside = {
        title: replace(r, **paper.augmenting) if isinstance(r, Augmenting) else r
        for title, r in recipes.items()
    }
    comparisons = (
        compared(*_permissive(study, paper, seeds[0]), recipes, False, seeds, [_LEAKS]),
        compared(
            splitter,
            replace(fair, folds=fair.folds[: 1 if n_folds == 1 else None]),
            inside,
            False,
            seeds,
            findings[1:],
        ),
    )
    ours = [
        {entry.model: (entry.per_window or entry.metrics)["accuracy"] for entry in own.recipes}
        for own in comparisons
    ]
    lines = [Line(row.title, row.accuracy, *(own.get(row.recipe) for own in ours)) for row in rows]
    return Reproduction(
        name,
        paper.data,
        [n for n in lines if n.published or n.fair is not None],
        *comparisons,
        findings,
    )


def paper_named(name: str) -> Paper:
    if name not in PAPERS:
        raise AffectraError(f"there is no study '{name}'. Try {listed(PAPERS)}.")
    return PAPERS[name]


def _can_run(row: Published, table: Examples, preset: str) -> bool:
    reads = RECIPES[row.recipe.partition(":")[0]].modalities
    return not set(reads).isdisjoint(table.inputs) and (preset == "best" or not row.large)


def _permissive(study: Study, paper: Paper, seed: int) -> tuple[Splitter, Plan]:
    """Windows and altered copies are made first, and then all rows are split at random."""
    examples = study.examples
    if paper.augmenting:
        examples = Augmenting(**paper.augmenting).augmented(examples, seed)
    if list(examples.inputs) == ["eeg"] and isinstance(study.recipe, Sensing):
        front_end = study.recipe.eeg("samples")
        parts = [
            (row, replace(excerpt, start=start, end=end))
            for row, excerpt in enumerate(examples.inputs["eeg"])
            for scan in [front_end.scan(excerpt, len)]
            for (start, end), status in zip(scan.spans, scan.span_status, strict=True)
            if status == "ok"
        ]
        rows, windows = zip(*parts, strict=True)
        examples = replace(examples[np.array(rows)], inputs={"eeg": windows})
    splitter = Splitter(examples, seed, blind=True)
    test = np.sort(
        np.concatenate(splitter.parts(splitter.rows, splitter.rows, 10)[: paper.tested_tenths])
    )
    return splitter, Plan(
        "permissive", [splitter.fold(np.setdiff1d(splitter.rows, test), NO_ROWS, test)]
    )

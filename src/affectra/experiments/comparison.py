"""Recipes side by side, on the same folds and over several seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import combinations

import msgspec
import numpy as np

from affectra.data.examples import Examples
from affectra.evaluation.findings import Finding
from affectra.evaluation.metrics import MAIN_METRIC
from affectra.evaluation.protocols import plan
from affectra.evaluation.result import Score
from affectra.evaluation.splitter import Plan, Splitter
from affectra.evaluation.statistics import SIGNIFICANCE, holm, paired_test, repeated_anova
from affectra.evaluation.tested import Tested
from affectra.experiments.folds import Run, run_all
from affectra.experiments.preparation import Study
from affectra.recipes import baseline_for
from affectra.recipes.base import Recipe
from affectra.results import Result
from affectra.training.fitting import learner_for


class Entry(Score, frozen=True, kw_only=True):
    """One recipe's metrics, with every seed's answers pooled."""

    by_seed: list[float]
    """The main metric."""
    per_window: dict[str, float] | None
    """For raw EEG."""
    train_seconds: float
    """For one fold. The first also pays for the front end and any frozen encoder."""
    predict_ms: float
    """For one row, before export, and after those."""


class Difference(msgspec.Struct, frozen=True):
    better: str
    worse: str
    difference: float
    p_value: float
    p_adjusted: float
    significant: bool


class Comparison(Result, frozen=True):
    protocol: str
    metric: str
    recipes: list[Entry]
    """The best first."""
    pairs: list[Difference]
    anova: dict[str, float] | None
    findings: list[Finding]

    @property
    def verdict(self) -> str:
        best, *others = self.recipes
        beaten = sum(pair.significant for pair in self.pairs if pair.better == best.model)
        score = best.metrics[self.metric]
        lead = f"{best.model} scores highest, {score:.3f}, under protocol {self.protocol}."
        if not others:
            return lead
        return f"{lead} It is clearly better than {beaten or 'none'} of the other {len(others)}."


def study_for(table: Examples, recipes: Mapping[str, Recipe]) -> Study:
    """The rows that the recipes are compared on."""
    settings = {key: value for own in recipes.values() for key, value in asdict(own).items()}
    return Study.of(table, baseline_for(table.inputs, settings))


def compare_recipes(
    table: Examples,
    recipes: Mapping[str, Recipe],
    protocol: str | None,
    n_folds: int,
    adapt: bool,
    seeds: Sequence[int],
) -> Comparison:
    study = study_for(table, recipes)
    splitter = Splitter(study.examples, seeds[0])
    chosen = plan(splitter, protocol, n_folds)
    findings = study.announce(splitter, chosen, f"recipes {', '.join(recipes)}")
    return compared(splitter, chosen, recipes, adapt, seeds, findings)


def compared(
    splitter: Splitter,
    chosen: Plan,
    recipes: Mapping[str, Recipe],
    adapt: bool,
    seeds: Sequence[int],
    findings: list[Finding],
) -> Comparison:
    learners = []
    for recipe in recipes.values():
        inputs = {
            m: cells for m, cells in splitter.examples.inputs.items() if m in recipe.modalities
        }
        settled = recipe.settled(inputs)
        for seed in seeds:
            own = splitter.over(replace(splitter.examples, inputs=inputs))
            own.seed = seed
            learners.append(learner_for(settled, own, adapt))
    finished = iter(run_all(learners, chosen, keep=True))
    runs = {title: [next(finished) for _ in seeds] for title in recipes}
    pooled = {title: Tested.joined([run.tested for run in own]) for title, own in runs.items()}

    metric = MAIN_METRIC[splitter.examples.targets.task]
    entries = [_entry(title, own, pooled[title]) for title, own in runs.items()]
    entries.sort(key=lambda entry: -entry.metrics[metric])
    scores = np.array(
        [[[f.outcome.main_score() for f in run.folds] for run in own] for own in runs.values()]
    )
    anova = repeated_anova(scores.mean(axis=1) if len(chosen.folds) > 1 else scores[..., 0])
    return Comparison(
        *(
            chosen.protocol,
            metric,
            entries,
            _differences([e.model for e in entries], pooled, seeds[0]),
        ),
        anova=dict(zip(("f", "p_value"), anova, strict=True)) if anova else None,
        findings=findings,
    )


def _entry(title: str, runs: Sequence[Run], pooled: Tested) -> Entry:
    fitting, scoring = np.mean([run.seconds for run in runs], axis=0).tolist()
    score = msgspec.structs.replace(pooled.score(), model=title, n=len(pooled.rows) // len(runs))
    return Entry(
        **msgspec.structs.asdict(score),
        by_seed=[run.tested.outcome.main_score() for run in runs],
        per_window=pooled.windows.metrics() if pooled.windows else None,
        train_seconds=fitting,
        predict_ms=1000 * scoring,
    )


def _differences(
    ranked: Sequence[str], pooled: Mapping[str, Tested], seed: int
) -> list[Difference]:
    """Every pair, except that an ablation is held only against its own recipe."""
    first = pooled[ranked[0]]
    groups = first.splitter.independent_groups(first.rows)
    pairs = [
        (a, b)
        for a, b in combinations(ranked, 2)
        if " without " not in a + b
        or a == b.partition(" without ")[0]
        or b == a.partition(" without ")[0]
    ]
    tests = [paired_test(pooled[a].outcome, pooled[b].outcome, groups, seed) for a, b in pairs]
    return [
        Difference(*pair, *test, adjusted, adjusted <= SIGNIFICANCE)
        for pair, test, adjusted in zip(pairs, tests, holm([p for _, p in tests]), strict=True)
    ]

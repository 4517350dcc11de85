"""Training and testing a recipe under a protocol."""

from dataclasses import asdict
from typing import Any

import numpy as np

from affectra.data.examples import Examples
from affectra.evaluation.protocols import plan
from affectra.evaluation.result import Evaluation
from affectra.evaluation.splitter import Fold, Plan, Splitter
from affectra.evaluation.tested import Tested
from affectra.experiments.folds import run_folds
from affectra.experiments.preparation import Study
from affectra.progress import log
from affectra.recipes import baseline_for
from affectra.recipes.base import Recipe
from affectra.training.fitting import learner_for
from affectra.training.learner import Learner


def cross_validate(
    table: Examples, recipe: Recipe, protocol: str | None, n_folds: int, adapt: bool, seed: int
) -> Evaluation:
    study = Study.of(table, recipe)
    splitter = Splitter(study.examples, seed)
    chosen, learner = plan(splitter, protocol, n_folds), learner_for(study.recipe, splitter, adapt)
    findings = study.announce(splitter, chosen)

    clean, as_given = run_plan(learner, chosen)
    simplest = baseline_for(table.inputs, asdict(study.recipe))
    baseline = clean
    if simplest != study.recipe:
        learner = learner_for(simplest, splitter, adapt)
        baseline = run_folds(learner, chosen)
    return clean.evaluation(baseline, as_given, study.left_out, findings)


def run_plan(learner: Learner[Any], plan: Plan) -> tuple[Tested, Tested | None]:
    """The clean result and, if the given split leaks, the result as given."""
    if not plan.as_given:
        return run_folds(learner, plan), None
    leaky = Plan("given", plan.as_given)
    if len(plan.folds) == len(leaky.folds) and all(map(_trains_alike, plan.folds, leaky.folds)):
        as_given = run_folds(learner, leaky)
        return as_given.only(np.concatenate([fold.test for fold in plan.folds])), as_given
    clean = run_folds(learner, plan)
    log.info("Training again, on the split as given.")
    return clean, run_folds(learner, leaky)


def _trains_alike(one: Fold, other: Fold) -> bool:
    return np.array_equal(one.train, other.train) and np.array_equal(one.seen, other.seen)

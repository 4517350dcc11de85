"""Training and testing a recipe under a protocol."""

import numpy as np

from affectra.data.examples import Examples
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.protocols import plan
from affectra.evaluation.result import Evaluation, Tested
from affectra.evaluation.splitter import Fold, Plan, Splitter
from affectra.experiments.preparation import announce, learnable_rows
from affectra.progress import log
from affectra.recipes import BASELINES
from affectra.recipes.base import Recipe
from affectra.training.fitting import fit


def cross_validate(
    examples: Examples, recipe: Recipe, protocol: str | None, n_folds: int, seed: int
) -> Evaluation:
    examples, left_out, findings = learnable_rows(examples)
    splitter = Splitter(examples, seed)
    chosen = plan(splitter, protocol, n_folds)
    findings = announce(examples, recipe, chosen, findings)

    clean, as_given = run_plan(recipe, splitter, chosen)
    simplest = BASELINES[recipe.modalities]
    baseline = clean if recipe == simplest else run_folds(simplest, splitter, chosen)
    return clean.evaluation(baseline, as_given, left_out, findings)


def run_plan(recipe: Recipe, splitter: Splitter, plan: Plan) -> tuple[Tested, Tested | None]:
    """The clean result and, if the given split leaks, the result as given."""
    if not plan.as_given:
        return run_folds(recipe, splitter, plan), None
    leaky = Plan("given", plan.as_given)
    if len(plan.folds) == len(leaky.folds) and all(map(_trains_alike, plan.folds, leaky.folds)):
        as_given = run_folds(recipe, splitter, leaky)
        return as_given.only(np.concatenate([fold.test for fold in plan.folds])), as_given
    clean = run_folds(recipe, splitter, plan)
    log.info("Training again, on the split as given.")
    return clean, run_folds(recipe, splitter, leaky)


def run_folds(recipe: Recipe, splitter: Splitter, plan: Plan) -> Tested:
    """Fit on each fold, and pool the answers for the test rows."""
    examples, outcomes = splitter.examples, []
    for number, fold in enumerate(plan.folds, start=1):
        log.info("Fitting %s, fold %d of %d.", recipe.name, number, len(plan.folds))
        fitted = fit(recipe, examples[fold.train], examples[fold.validation], splitter.seed)
        outcomes.append(fitted.outcome(examples[fold.test]))
    rows = np.concatenate([fold.test for fold in plan.folds])
    return Tested(recipe.name, plan.protocol, splitter, rows, Outcome.joined(outcomes))


def _trains_alike(one: Fold, other: Fold) -> bool:
    return np.array_equal(one.train, other.train) and np.array_equal(one.seen, other.seen)

"""The steps that come before any fit: which rows can serve, and saying what was chosen."""

from affectra.data.examples import Examples
from affectra.errors import counted
from affectra.evaluation.checks import check_learnable, label_findings, usable
from affectra.evaluation.findings import Finding, announced
from affectra.evaluation.splitter import Plan
from affectra.progress import log
from affectra.recipes.base import Recipe
from affectra.text.screening import screened


def learnable_rows(examples: Examples) -> tuple[Examples, dict[str, int], list[Finding]]:
    """The rows with an input and a target, and counts and findings for the others."""
    status = [screened(text)[1] for text in examples.inputs["text"]]
    examples, left_out, findings = usable(examples, status)
    if examples.targets.task == "single-label":  # A class may have lived only in those others.
        examples = examples.with_targets(examples.targets.only(examples.targets.counts > 0))
    check_learnable(examples)
    return examples, left_out, findings


def announce(
    examples: Examples, recipe: Recipe, plan: Plan, earlier: list[Finding]
) -> list[Finding]:
    """Say in a line what will run, then what is wrong. Returns all the findings."""
    encoder = f" ({recipe.encoder})" if hasattr(recipe, "encoder") else ""
    targets = examples.targets
    noun = "target" if targets.task == "regression" else "label"
    log.info(
        "%s: %s, %s with %s; recipe %s; protocol %s, %s.",
        *(examples.source, counted(len(examples), "row")),
        *(targets.task, counted(len(targets.names), noun)),
        *(recipe.name + encoder, plan.protocol, counted(len(plan.folds), "fold")),
    )
    return announced([*earlier, *plan.findings, *label_findings(examples, plan.folds)])

"""The steps that come before any fit: which rows can serve, and saying what was chosen."""

from dataclasses import dataclass

from affectra.data.examples import Examples
from affectra.errors import counted
from affectra.evaluation.audit import audited
from affectra.evaluation.checks import check_learnable, label_findings, usable
from affectra.evaluation.findings import Finding, announced
from affectra.evaluation.splitter import Plan, Splitter
from affectra.experiments.screening import screen
from affectra.progress import log
from affectra.recipes.base import Recipe


@dataclass(frozen=True)
class Study:
    """The rows with an input and a target, and the recipe as they settle it."""

    examples: Examples
    recipe: Recipe
    left_out: dict[str, int]
    findings: list[Finding]

    @classmethod
    def of(cls, table: Examples, recipe: Recipe) -> "Study":
        recipe = recipe.settled(table.inputs)
        examples, left_out, findings = usable(*screen(table, recipe))
        if examples.targets.task == "single-label":  # A class may have lived only in other rows.
            examples = examples.with_targets(examples.targets.only(examples.targets.counts > 0))
        check_learnable(examples)
        return cls(examples, recipe, left_out, findings)

    def announce(self, splitter: Splitter, plan: Plan, what: str = "") -> list[Finding]:
        """Say in a line what will run, then what is wrong. Returns all the findings."""
        examples, recipe, targets = self.examples, self.recipe, self.examples.targets
        encoder = f" ({recipe.encoder})" if hasattr(recipe, "encoder") else ""
        noun = "target" if targets.task == "regression" else "label"
        log.info(
            "%s: %s, %s with %s; %s; protocol %s, %s.",
            *(examples.source, counted(len(examples), "row")),
            *(targets.task, counted(len(targets.names), noun)),
            *(
                what or f"recipe {recipe.name}{encoder}",
                plan.protocol,
                counted(len(plan.folds), "fold"),
            ),
        )
        return announced(self.audit(splitter, plan))

    def audit(self, splitter: Splitter, plan: Plan) -> list[Finding]:
        labels = label_findings(self.examples, plan.folds)
        return [*self.findings, *plan.findings, *audited(splitter), *labels]

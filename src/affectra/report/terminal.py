"""The results of experiments, for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from affectra.errors import counted, shortened
from affectra.evaluation.findings import Finding
from affectra.evaluation.result import Evaluation
from affectra.experiments.auditing import Audit
from affectra.experiments.channels import ChannelRanking
from affectra.experiments.comparison import Comparison
from affectra.experiments.reproduction import Reproduction
from affectra.report import wording
from affectra.report.printing import Grid, print_table, say

_MOST_CLASSES_IN_A_MATRIX = 30


def print_result(result: Evaluation | Audit | Comparison | Reproduction | ChannelRanking) -> None:
    match result:
        case Evaluation():
            _print(wording.verdict(result), wording.evaluation_grids(result) + _confusion(result))
        case Comparison():
            _print(result.verdict, wording.comparison_grids(result))
        case Reproduction():
            _print(result.verdict, wording.reproduction_grids(result))
        case ChannelRanking():
            _print(result.verdict, wording.ranking_grids(result))
        case Audit():
            errors = sum(finding.severity == "error" for finding in result.findings)
            found = f"{counted(errors, 'error')} in {counted(len(result.findings), 'finding')}"
            say(f"{counted(result.n, 'row')}: {found}.")
    _print_findings(result.findings)


def print_scores(scores: Mapping[str, Mapping[str, float]]) -> None:
    """A bundle's scores, a column for each set of rows."""
    metrics = next(iter(scores.values()))
    rows = [[wording.title_of(m), *(f"{own[m]:.3f}" for own in scores.values())] for m in metrics]
    print_table(["", *map(wording.title_of, scores)], rows)


def print_recipes(recipes: Sequence[Mapping[str, Any]], named: bool) -> None:
    """With their settings, if they were asked for by name."""
    for recipe in recipes:
        say(f"{recipe['name']} ({', '.join(recipe['modalities'])})", "bold")
        say(f"  {recipe['description']}")
        presets = recipe["presets"]
        shown = {key: [own[key] for own in presets.values()] for key in sorted(presets["fast"])}
        rows = [
            [key, *("auto" if v is None else "" if v == () else str(v) for v in own)]
            for key, own in shown.items()
        ]
        if named:
            print_table(["setting", *presets], rows)
    if not named:
        say("\nFor a recipe's settings, run: affectra recipes NAME")


def _print(verdict: str, grids: Iterable[Grid]) -> None:
    say(verdict)
    for grid in grids:
        print_table(grid.headings, grid.rows)


def _print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(f"{finding.severity} ({finding.kind}): {finding.message}")


def _confusion(result: Evaluation) -> list[Grid]:
    if not result.confusion or len(result.labels) > _MOST_CLASSES_IN_A_MATRIX:
        return []
    rows = [
        [shortened(label), *(f"{count:,}" if count else "." for count in counts)]
        for label, counts in zip(result.labels, result.confusion, strict=True)
    ]
    return [Grid("", ["true \\ predicted", *(shortened(x, 8) for x in result.labels)], rows)]

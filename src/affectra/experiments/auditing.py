"""The audit on its own: what `train` and `evaluate` would find, without training."""

from affectra.data.examples import Examples
from affectra.errors import AffectraError
from affectra.evaluation.findings import Finding
from affectra.evaluation.protocols import plan
from affectra.evaluation.splitter import Plan, Splitter
from affectra.experiments.given_model import rows_to_test, seen_in_training
from affectra.experiments.preparation import Study
from affectra.recipes import baseline_for
from affectra.results import Result
from affectra.runtime.model import Model

_ORDER = ("error", "warning", "info")


class Audit(Result, frozen=True):
    n: int
    protocol: str | None
    """The one that `evaluate` would use."""
    findings: list[Finding]


def audit_table(table: Examples, model: Model | None, seed: int) -> Audit:
    study = Study.of(table, baseline_for(table.inputs, {}))
    splitter = Splitter(study.examples, seed)
    try:
        chosen = plan(splitter)
        findings = study.audit(splitter, chosen)
    except AffectraError as error:
        chosen = Plan("", [], [Finding("few-groups", "warning", " ".join(str(error).split()))])
        findings = study.audit(splitter, chosen)
    if model:
        findings += seen_in_training(table, table[rows_to_test(table)[0]], model, seed)[1]
    findings.sort(key=lambda finding: _ORDER.index(finding.severity))
    return Audit(len(study.examples), chosen.protocol or None, findings)

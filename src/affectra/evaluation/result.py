"""The result of an evaluation."""

from typing import Any

import msgspec
import numpy as np

from affectra.arrays import Ints
from affectra.data.targets import Task
from affectra.evaluation.findings import Finding
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.splitter import Splitter
from affectra.evaluation.statistics import SIGNIFICANCE, intervals, permutation_test


class Score(msgspec.Struct, frozen=True, kw_only=True):
    """A model's metrics, with 95% intervals."""

    model: str
    protocol: str
    n: int
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]


class Evaluation(Score, frozen=True, kw_only=True):
    """Scores are fractions, and a row of the table is one example."""

    task: Task
    labels: list[str]
    chance: float
    """What guessing gets on the main metric: balanced accuracy, macro-F1 or concordance."""
    above_chance: bool
    p_value: float
    per_label: dict[str, dict[str, float]]
    confusion: list[list[int]] | None
    """Rows are true labels and columns are predictions. Single-label only."""
    baseline: Score | None
    as_given: Score | None
    """The score of the table's own split, if that leaks."""
    left_out: dict[str, int]
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return fields


class Tested(msgspec.Struct, frozen=True):
    """A model's answers for some of a splitter's rows."""

    model: str
    protocol: str
    splitter: Splitter
    rows: Ints
    outcome: Outcome

    def only(self, rows: Ints) -> "Tested":
        kept = np.isin(self.rows, rows)
        return msgspec.structs.replace(self, rows=self.rows[kept], outcome=self.outcome[kept])

    def score(self) -> Score:
        groups = self.splitter.independent_groups(self.rows)
        return Score(
            model=self.model,
            protocol=self.protocol,
            n=len(self.rows),
            metrics=self.outcome.metrics(),
            intervals=intervals(self.outcome, groups, self.splitter.seed),
        )

    def evaluation(
        self,
        baseline: "Tested | None",
        as_given: "Tested | None",
        left_out: dict[str, int],
        findings: list[Finding],
    ) -> Evaluation:
        groupings = {role: groups[self.rows] for role, groups in self.splitter.groupings.items()}
        chance, p_value = permutation_test(self.outcome, groupings, self.splitter.seed)
        task = self.outcome.targets.task
        return Evaluation(
            **msgspec.structs.asdict(self.score()),
            task=task,
            labels=list(self.outcome.targets.names),
            chance=chance,
            above_chance=p_value <= SIGNIFICANCE,
            p_value=p_value,
            per_label=self.outcome.by_name(),
            confusion=self.outcome.confusion().tolist() if task == "single-label" else None,
            baseline=baseline.score() if baseline else None,
            as_given=as_given.score() if as_given else None,
            left_out=left_out,
            findings=findings,
        )

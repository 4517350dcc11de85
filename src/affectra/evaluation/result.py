"""The result of an evaluation."""

from typing import TYPE_CHECKING, Any

import msgspec

from affectra.data.targets import Task
from affectra.evaluation.findings import Finding
from affectra.results import Result

if TYPE_CHECKING:
    from affectra.evaluation.tested import Tested


class Score(Result, frozen=True, kw_only=True):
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
    adapt: str | None = None
    """Set if each new person's unlabelled rows were used to adapt to them."""
    per_window: dict[str, float] | msgspec.UnsetType = msgspec.UNSET
    """For raw EEG: the metrics with each window as an example, and their number, `n`."""
    by_modality: dict[str, dict[str, float]] | msgspec.UnsetType = msgspec.UNSET
    """For a fused model: the metrics when it is given only some modalities, such as "text"."""
    shuffled: dict[str, dict[str, float]] | msgspec.UnsetType = msgspec.UNSET
    """The control: the metrics with one modality shuffled across the rows."""
    tested: "Tested | msgspec.UnsetType" = msgspec.UNSET
    """Every row's answer, for a report."""

    def to_dict(self) -> dict[str, Any]:
        return Result.to_dict(msgspec.structs.replace(self, tested=msgspec.UNSET))

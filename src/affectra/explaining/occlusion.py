"""The one mechanism: score the input again without each part, and see what falls."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import structs

from affectra.arrays import Floats
from affectra.data.pieces import OK
from affectra.data.recordings import Unusable
from affectra.data.table import Table
from affectra.errors import AffectraError
from affectra.explaining.parts import Part, variants
from affectra.results import Result
from affectra.runtime.fusing import only
from affectra.runtime.items import rows_with_inputs
from affectra.runtime.loading import FusedScorer
from affectra.runtime.scoring import Scorer

MOST_ROWS = 1000


class Explanation(Result, frozen=True):
    row: int
    input: str
    """The text, or the name of the file."""
    status: str
    prediction: str | None = None
    """The label or target that is explained: the likeliest, or the first."""
    confidence: float | None = None
    estimates: dict[str, float] = {}
    parts: list[Part] = []
    """The weightiest first."""
    modalities: dict[str, float] = {}
    """For a fused model, how much lower the probability is without each."""


def explanations(
    scorer: Scorer, tables: Sequence[Table], most_rows: int = MOST_ROWS
) -> Iterator[Explanation]:
    if (count := sum(table.n_rows for table in tables)) > most_rows:
        raise AffectraError(f"explaining takes at most {most_rows:,} rows, not {count:,}.")
    for table in tables:
        for (number, _), inputs in rows_with_inputs(scorer.viewing(table), scorer.modalities, True):
            yield explained(scorer, inputs, number)


def explained(scorer: Scorer, inputs: Mapping[str, Any], number: int = 1) -> Explanation:
    row = _Row(scorer, inputs)
    source = next((str(cell.source) for cell in inputs.values() if hasattr(cell, "source")), "")
    shown, labels = str(inputs.get("text") or source), scorer.manifest.labels
    if row.status != OK:
        return Explanation(number, shown, row.status)
    is_regression = scorer.manifest.task == "regression"
    top = 0 if is_regression else int(row.estimates.argmax())
    blind = (
        row.estimates[top] if is_regression else min(1 / max(len(labels), 2), row.estimates[top])
    )

    def weights(estimates: Floats) -> list[float]:
        """Where nothing is left to score, a model can only guess."""
        return list(
            (row.estimates[top] - np.nan_to_num(estimates[:, top], nan=blind)).round(6).tolist()
        )

    try:
        altered = {m: list(variants(m, inputs[m], scorer.front_ends[m])) for m in row.present}
    except Unusable as cause:
        return Explanation(number, shown, str(cause))
    parts: list[Part] = []
    for modality, found in altered.items():
        if found:
            own = weights(row.with_each(modality, [cell for _, cell in found]))
            parts += [
                structs.replace(part, weight=w) for (part, _), w in zip(found, own, strict=True)
            ]
    return Explanation(
        *(
            number,
            shown,
            OK,
            labels[top],
            None if is_regression else round(row.estimates[top].item(), 6),
        ),
        estimates=dict(zip(labels, row.estimates.round(6).tolist(), strict=True)),
        parts=sorted(parts, key=lambda part: -part.weight),
        modalities={name: weights(estimates)[0] for name, estimates in row.without_each().items()},
    )


class _Row:
    """One row under a model. A fused one's other modalities are encoded only once."""

    def __init__(self, scorer: Scorer, inputs: Mapping[str, Any]) -> None:
        self.scorer, given = scorer, {name: [cell] for name, cell in inputs.items()}
        self.readings = scorer.readings(given) if isinstance(scorer, FusedScorer) else []
        scores = (
            scorer.fused(self.readings) if isinstance(scorer, FusedScorer) else scorer.scores(given)
        )
        self.estimates, self.status = scorer.calibrated(scores.by_row())[0], scores.status[0]
        lacking = {own.modality for own in self.readings if own.status[0] != OK}
        self.present = [name for name in scorer.modalities if name not in lacking]

    def with_each(self, modality: str, cells: Sequence[Any]) -> Floats:
        if not isinstance(self.scorer, FusedScorer):
            return self.scorer.estimates({modality: cells})[0]
        pairs = zip(self.scorer.readings({modality: cells}), self.readings, strict=True)
        again = np.zeros(len(cells), int)
        return self._fused(
            [new if new.modality == modality else old.taken(again) for new, old in pairs]
        )

    def without_each(self) -> dict[str, Floats]:
        names = self.present if self.readings else []
        return {name: self._fused(only(self.readings, set(names) - {name})) for name in names}

    def _fused(self, readings: Sequence[Any]) -> Floats:
        assert isinstance(self.scorer, FusedScorer)
        return self.scorer.calibrated(self.scorer.fused(readings).by_row())

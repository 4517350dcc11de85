"""Predictions for live EEG, through the same front end as files."""

from collections.abc import Iterator
from typing import Any

from affectra.data.recordings import Unusable
from affectra.data.table import Layout
from affectra.eeg.front_end import Eeg
from affectra.eeg.live import connections
from affectra.errors import AffectraError, require_extra
from affectra.runtime.answers import answer_columns, answers
from affectra.runtime.results import Prediction
from affectra.runtime.scoring import SingleScorer


def live_rows(
    prediction: Prediction, name: str, layout: Layout, wait: float | None
) -> Iterator[dict[str, Any]]:
    """A row for each window, as soon as it is whole."""
    require_extra("stream", "Reading a live stream")
    scorer = prediction.scorer
    if not (isinstance(scorer, SingleScorer) and isinstance(front_end := scorer.front_end, Eeg)):
        raise AffectraError(
            f"a stream needs a model of raw EEG, not of {'+'.join(scorer.modalities)}."
        )
    columns = ["start", "end", *answer_columns(scorer.manifest)]
    try:
        for rate, blocks in connections(name, front_end.channels, layout, wait):
            for spans, pieces in front_end.along(blocks, rate):
                added = answers(
                    scorer.manifest,
                    scorer.estimates_of(pieces),
                    pieces.status,
                    prediction.min_confidence,
                )
                for (start, end), cells in zip(spans, added, strict=True):
                    yield dict(zip(columns, [round(start, 3), round(end, 3), *cells], strict=True))
    except Unusable as cause:
        raise AffectraError(f"the stream '{name}' has {cause}.") from None

"""The cells that prediction adds to a row."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from affectra.arrays import Floats
from affectra.data.labels import SEPARATOR
from affectra.data.pieces import OK
from affectra.runtime.bundle import Manifest

UNCERTAIN = "uncertain"
_DECIMALS = 6


def answer_columns(manifest: Manifest) -> dict[str, type]:
    if manifest.task == "regression":
        return {f"predicted_{name}": float for name in manifest.labels} | {"status": str}
    probabilities = {f"p_{label}": float for label in manifest.labels}
    return {"prediction": str, "confidence": float, **probabilities, "status": str}


def answers(
    manifest: Manifest, estimates: Floats, status: Sequence[str], min_confidence: float
) -> Iterator[list[Any]]:
    """For each row, a cell for each of `answer_columns`."""
    blank = [None] * (len(answer_columns(manifest)) - 1)
    rows: Iterator[list[Any]]
    if manifest.task == "regression":
        rows = ([*(float(f"{value:.7g}") for value in row), OK] for row in estimates.tolist())
    else:
        rows = _labelled(manifest, estimates.round(_DECIMALS), min_confidence)
    return (row if why == OK else [*blank, why] for row, why in zip(rows, status, strict=True))


def _labelled(manifest: Manifest, shown: Floats, min_confidence: float) -> Iterator[list[Any]]:
    decide = _one_label if manifest.task == "single-label" else _several_labels
    predictions, confidences = decide(manifest, shown)
    for prediction, confidence, row in zip(predictions, confidences, shown.tolist(), strict=True):
        if confidence < min_confidence:
            yield [UNCERTAIN, confidence, *row, UNCERTAIN]
        else:
            yield [prediction, confidence, *row, OK]


def _one_label(manifest: Manifest, shown: Floats) -> tuple[list[str], list[float]]:
    """The likeliest label. It takes up the rounding error in `shown`, so that rows sum to 1."""
    top = np.arange(len(shown)), shown.argmax(axis=1)
    shown[top] = (shown[top] + 1 - shown.sum(axis=1)).round(_DECIMALS)
    return [manifest.labels[at] for at in top[1]], shown[top].tolist()


def _several_labels(manifest: Manifest, shown: Floats) -> tuple[list[str], list[float]]:
    """The labels over their thresholds, likeliest first, and that one's probability.

    With no label, the confidence is that of the likeliest being absent.
    """
    applying = shown * manifest.calibration.decisions(shown)
    counts, order = np.count_nonzero(applying, axis=1), np.argsort(-applying, axis=1)
    predictions = [
        SEPARATOR.join(manifest.labels[at] for at in ranked[:count])
        for ranked, count in zip(order.tolist(), counts.tolist(), strict=True)
    ]
    confidence = np.where(counts, applying.max(axis=1), 1 - shown.max(axis=1))
    return predictions, confidence.round(_DECIMALS).tolist()

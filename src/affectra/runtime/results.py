"""Turning tables into rows of results, a block at a time, so that memory stays flat."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from affectra.arrays import Floats
from affectra.data.labels import SEPARATOR
from affectra.data.pieces import OK, Inputs
from affectra.data.stacking import Stack, unique_names
from affectra.data.table import Table, cell_text
from affectra.data.writers import Results
from affectra.errors import AffectraError
from affectra.progress import progress_bar
from affectra.runtime.bundle import Manifest
from affectra.text.sentences import sentence_spans

UNCERTAIN = "uncertain"
_TIMELINE_COLUMNS = {"row": int, "start": int, "end": int}
_DECIMALS = 6
_ROWS_IN_A_BLOCK, _CHARACTERS_IN_A_BLOCK = 4096, 500_000

Scorer = Callable[[Inputs], tuple[Floats, Sequence[str]]]
Item = tuple[str, list[Any]]
"""A text to score, and the cells that go before its answer."""


def predicted_rows(
    score: Scorer,
    manifest: Manifest,
    tables: Sequence[Table],
    timeline: bool,
    min_confidence: float,
) -> Results:
    if not 0 <= min_confidence <= 1:
        raise AffectraError(f"the least confidence must lie from 0 to 1, not {min_confidence}.")
    if min_confidence and manifest.task == "regression":
        raise AffectraError("a regression model has no confidence. Leave out --min-confidence.")
    stack = Stack(tables, "text")
    added = (_TIMELINE_COLUMNS if timeline else {}) | _answer_columns(manifest)
    names = unique_names(stack.columns, added)
    n_rows = None if timeline else stack.n_rows

    def rows() -> Iterator[list[Any]]:
        items = _sentences(stack) if timeline else _whole_texts(stack)
        with progress_bar("Predicting", n_rows) as advance:
            for block in _blocks(items):
                estimates, status = score({"text": [text for text, _ in block]})
                answers = _answers(manifest, estimates, status, min_confidence)
                yield from (
                    cells + answer for (_, cells), answer in zip(block, answers, strict=True)
                )
                advance(len(block))

    def types() -> list[Any]:
        return [*stack.types(), *added.values()]

    return Results([*stack.columns, *names], rows(), n_rows, types)


def _whole_texts(stack: Stack) -> Iterator[Item]:
    for _, cells, at in stack.rows():
        yield cell_text(cells[at]), cells


def _sentences(stack: Stack) -> Iterator[Item]:
    """The sentence stands in for the whole text, which would otherwise repeat on every row."""
    for number, cells, at in stack.rows():
        document, found = cell_text(cells[at]), False
        for start, end in sentence_spans(document):
            found, sentence = True, document[start:end]
            yield sentence, [*cells[:at], sentence, *cells[at + 1 :], number, start, end]
        if not found:
            yield "", [*cells[:at], document, *cells[at + 1 :], number, 0, len(document)]


def _blocks(items: Iterable[Item]) -> Iterator[list[Item]]:
    block: list[Item] = []
    size = 0
    for item in items:
        block.append(item)
        size += len(item[0]) + len(item[1])
        if len(block) == _ROWS_IN_A_BLOCK or size >= _CHARACTERS_IN_A_BLOCK:
            yield block
            block, size = [], 0
    if block:
        yield block


def _answer_columns(manifest: Manifest) -> dict[str, type]:
    if manifest.task == "regression":
        return {f"predicted_{name}": float for name in manifest.labels} | {"status": str}
    probabilities = {f"p_{label}": float for label in manifest.labels}
    return {"prediction": str, "confidence": float, **probabilities, "status": str}


def _answers(
    manifest: Manifest, estimates: Floats, status: Sequence[str], min_confidence: float
) -> Iterator[list[Any]]:
    blank = [None] * (len(_answer_columns(manifest)) - 1)
    if manifest.task == "regression":
        for values, reason in zip(estimates.tolist(), status, strict=True):
            yield (
                [*(float(f"{value:.7g}") for value in values), OK]
                if reason == OK
                else [*blank, reason]
            )
        return
    decide = _one_label if manifest.task == "single-label" else _several_labels
    shown = estimates.round(_DECIMALS)
    for prediction, confidence, row, reason in zip(
        *decide(manifest, shown), shown.tolist(), status, strict=True
    ):
        if reason != OK:
            yield [*blank, reason]
        elif confidence < min_confidence:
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

"""Turning tables into rows of results, a block at a time, so that memory stays flat."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

from affectra.arrays import Floats
from affectra.data.pieces import Inputs
from affectra.data.stacking import Stack, unique_names
from affectra.data.table import Table, cell_text
from affectra.data.writers import Results
from affectra.errors import AffectraError
from affectra.progress import progress_bar
from affectra.runtime.answers import answer_columns, answers
from affectra.runtime.bundle import Manifest
from affectra.text.sentences import sentence_spans

_TIMELINE_COLUMNS = {"row": int, "start": int, "end": int}
_ROWS_IN_A_BLOCK, _CHARACTERS_IN_A_BLOCK = 2048, 250_000

T = TypeVar("T")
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
    added = (_TIMELINE_COLUMNS if timeline else {}) | answer_columns(manifest)
    names = unique_names(stack.columns, added)
    n_rows = None if timeline else stack.n_rows

    def answered(block: list[Item]) -> list[list[Any]]:
        estimates, status = score({"text": [text for text, _ in block]})
        added_cells = answers(manifest, estimates, status, min_confidence)
        return [cells + answer for (_, cells), answer in zip(block, added_cells, strict=True)]

    blocks = _blocks(_sentences(stack) if timeline else _whole_texts(stack))
    rows = chain.from_iterable(_overlapped(answered, blocks))

    def types() -> list[Any]:
        return [*stack.types(), *added.values()]

    return Results([*stack.columns, *names], rows, n_rows, types)


def with_progress(results: Results) -> Results:
    """The same results, with a bar while they are read, unless they are over in one block."""

    def rows() -> Iterator[Sequence[Any]]:
        with progress_bar("Predicting", results.n_rows) as advance:
            for row in results.rows:
                yield row
                advance(1)

    is_short = results.n_rows is not None and results.n_rows <= _ROWS_IN_A_BLOCK
    return results if is_short else replace(results, rows=rows())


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


def _overlapped(work: Callable[[list[Item]], T], blocks: Iterable[list[Item]]) -> Iterator[T]:
    """Two blocks at a time, in order: one is read and tokenised while the cores run the other."""
    with ThreadPoolExecutor(2) as pool:
        running: deque[Future[T]] = deque()
        for block in blocks:
            running.append(pool.submit(work, block))
            if len(running) == 2:
                yield running.popleft().result()
        yield from (future.result() for future in running)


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

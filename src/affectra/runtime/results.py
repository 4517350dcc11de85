"""Turning tables into rows of results, a block at a time, so that memory stays flat."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

from affectra.arrays import Ints, numbered
from affectra.data.labels import group_name
from affectra.data.modalities import column_of, read_cells
from affectra.data.scanning import Scanner
from affectra.data.stacking import Stack, unique_names
from affectra.data.table import Table
from affectra.data.writers import Results
from affectra.errors import AffectraError
from affectra.progress import log, progress_bar
from affectra.runtime.answers import answer_columns, answers
from affectra.runtime.scoring import Scorer
from affectra.text.sentences import sentence_spans
from affectra.threads import in_threads

_ROWS_IN_A_BLOCK, _SIZE_OF_A_BLOCK = 2048, 250_000
_SIZE_OF_A_RECORDING = 4000  # As a text of this many characters, so that a block has about 60.


class Item(NamedTuple):
    """Something to score, and the cells that go before its answer."""

    input: Any
    cells: list[Any]
    subject: str


@dataclass(frozen=True)
class Prediction:
    """What `predict` was asked for."""

    scorer: Scorer
    timeline: bool = False
    min_confidence: float = 0.0
    adapt: bool = False

    def __post_init__(self) -> None:
        least = self.min_confidence
        if not 0 <= least <= 1:
            raise AffectraError(f"the least confidence must lie from 0 to 1, not {least}.")
        if least and self.scorer.manifest.task == "regression":
            raise AffectraError("a regression model has no confidence. Leave out --min-confidence.")
        if self.timeline and self.scorer.modality != "text" and not self._scans:
            raise AffectraError(f"a model of {self.scorer.modality} has no timeline to give.")

    @property
    def _scans(self) -> bool:
        return isinstance(self.scorer.front_end, Scanner)

    def results(self, tables: Sequence[Table]) -> Results:
        stack = Stack(tables)
        items = chain.from_iterable([self._items(stack, at) for at in range(len(tables))])
        added = answer_columns(self.scorer.manifest)
        if self.timeline:
            place = float if self._scans else int
            added = {"row": int, "start": place, "end": place} | added
        # A person's rows can lie anywhere, so adapting takes them all at once.
        blocks = [list(items)] if self.adapt else _blocks(items)
        # Two blocks at a time: one is read and prepared while the cores run the other.
        rows = chain.from_iterable(in_threads(self._answered, blocks, threads=2, ahead=2))

        def types() -> list[Any]:
            return [*stack.types(), *added.values()]

        names = [*stack.columns, *unique_names(stack.columns, added)]
        return Results(names, rows, None if self.timeline else stack.n_rows, types)

    def _items(self, stack: Stack, at: int) -> Iterator[Item]:
        """Looks for the table's columns now, and reads its rows later."""
        table, modality = self.scorer.viewing(stack.tables[at]), self.scorer.modality
        cells, subject = read_cells(table, modality), table.find("subject") if self.adapt else None
        if self.adapt and subject is None:
            log.info("%s: with no subject column, all is taken as one person's.", table.name)
        items = (
            Item(
                cell,
                stack.placed(at, row) + [number] * self.timeline,
                "" if subject is None else group_name(row[subject]),
            )
            for (number, row), cell in cells
        )
        if self.timeline and not self._scans:
            return _sentences(items, stack.places[at][column_of(table, "text")])
        return items

    def _answered(self, block: list[Item]) -> list[list[Any]]:
        inputs, before = [item.input for item in block], [item.cells for item in block]
        subjects: Ints | None = numbered(item.subject for item in block) if self.adapt else None
        if self.timeline and self._scans:
            rows, spans, estimates, status = self.scorer.timeline(inputs, subjects)
            before = [
                before[row] + [None if time is None else round(time, 3) for time in span]
                for row, span in zip(rows.tolist(), spans, strict=True)
            ]
        else:
            estimates, status = self.scorer.estimates({self.scorer.modality: inputs}, subjects)
        added = answers(self.scorer.manifest, estimates, status, self.min_confidence)
        return [cells + answer for cells, answer in zip(before, added, strict=True)]


def with_progress(results: Results, modality: str) -> Results:
    """The same results, with a bar while they are read, unless they are over in a moment."""

    def rows() -> Iterator[Sequence[Any]]:
        with progress_bar("Predicting", results.n_rows) as advance:
            for row in results.rows:
                yield row
                advance(1)

    few = _ROWS_IN_A_BLOCK if modality == "text" else 0
    is_short = results.n_rows is not None and results.n_rows <= few
    return results if is_short else replace(results, rows=rows())


def _sentences(items: Iterable[Item], at: int) -> Iterator[Item]:
    """The sentence stands in for the whole text, which would otherwise repeat on every row."""
    for document, cells, subject in items:
        found = False
        for start, end in sentence_spans(document):
            found, sentence = True, document[start:end]
            yield Item(sentence, [*cells[:at], sentence, *cells[at + 1 :], start, end], subject)
        if not found:
            yield Item("", [*cells[:at], document, *cells[at + 1 :], 0, len(document)], subject)


def _blocks(items: Iterable[Item]) -> Iterator[list[Item]]:
    block: list[Item] = []
    size = 0
    for item in items:
        block.append(item)
        is_text = isinstance(item.input, str)
        size += len(item.cells) + (len(item.input) if is_text else _SIZE_OF_A_RECORDING)
        if len(block) == _ROWS_IN_A_BLOCK or size >= _SIZE_OF_A_BLOCK:
            yield block
            block, size = [], 0
    if block:
        yield block

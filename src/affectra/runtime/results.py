"""Turning tables into rows of results, a block at a time, so that memory stays flat."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import msgspec

from affectra.cache import Cache
from affectra.data.examples import content_of
from affectra.data.labels import group_name
from affectra.data.modalities import column_of, has_modality
from affectra.data.stacking import Stack, unique_names
from affectra.data.table import Table
from affectra.data.writers import Results
from affectra.errors import AffectraError
from affectra.progress import log, progress_bar
from affectra.runtime.answering import Answerer, Answers
from affectra.runtime.items import Item, blocks, rows_with_inputs, segments, sentences
from affectra.threads import in_threads

_TEXTS_IN_A_MOMENT = 2048

Shard = tuple[int, slice]
"""A table's position, and some of its rows."""


class Prediction(Answerer):
    """Answers for whole tables."""

    def results(
        self,
        tables: Sequence[Table],
        kept: Cache | None = None,
        rows: Iterable[Sequence[Any]] | None = None,
    ) -> Results:
        """Blocks that are `kept` aren't scored again. `rows` is for results made elsewhere."""
        stack, added = Stack(tables), self.added_columns
        own = self.rows(stack, [(at, slice(None)) for at in range(len(tables))], kept)

        def types() -> list[Any]:
            return [*stack.types(), *added.values()]

        names = [*stack.columns, *unique_names(stack.columns, added)]
        return Results(names, rows or own, None if self.timeline else stack.n_rows, types)

    def rows(
        self, stack: Stack, shards: Sequence[Shard], kept: Cache | None = None
    ) -> Iterator[list[Any]]:
        """Looks for the tables' columns now, and scores their rows as they are asked for."""
        items = chain.from_iterable([self._items(stack, *shard) for shard in shards])

        def groups() -> Iterator[list[Item]]:
            # A person's rows can lie anywhere, so adapting takes them all at once.
            yield from filter(None, [list(items)]) if self.adapt else blocks(items)

        def answered(block: list[Item]) -> list[list[Any]]:
            found = self._kept_answers(block, kept) if kept else self.answers(block)
            return [block[at].cells + cells for at, cells in found]

        if stack.n_rows == 1 and not self.timeline:
            return chain.from_iterable(map(answered, groups()))
        # Two blocks at a time: one is read and prepared while the cores run the other.
        return chain.from_iterable(in_threads(answered, groups(), threads=2, ahead=2))

    def _kept_answers(self, block: list[Item], kept: Cache) -> Answers:
        contents = [(item.subject, *map(content_of, item.inputs.values())) for item in block]
        key = hashlib.sha256(repr(contents).encode(errors="replace")).hexdigest()
        if saved := kept.read([key]):
            found: Answers = msgspec.msgpack.decode(saved[key])
            return found
        found = self.answers(block)
        kept.write({key: msgspec.msgpack.encode(found)})
        return found

    def _items(self, stack: Stack, at: int, part: slice) -> Iterator[Item]:
        table = self.scorer.viewing(stack.tables[at])
        subject = table.find("subject") if self.adapt else None
        if self.adapt and subject is None:
            log.info("%s: with no subject column, all is taken as one person's.", table.name)
        if self.transcribe and not has_modality(table, "audio"):
            raise AffectraError(f"{table.name} has no audio to transcribe.")
        context = bool(getattr(self.scorer.front_ends.get("text"), "context", 0))
        items = (
            Item(
                inputs,
                stack.placed(at, row) + [number] * self.timeline,
                "" if subject is None else group_name(row[subject]),
            )
            for (number, row), inputs in islice(
                rows_with_inputs(table, self.reads, context), part.start, part.stop
            )
        )
        if not self.timeline or self._scans_by_itself:
            return items
        if not self.scanner:
            return sentences(items, stack.places[at][column_of(table, "text")])
        if not has_modality(table, self.scanner.modalities[0]) and has_modality(table, "text"):
            # Its timeline is in seconds, which a text doesn't have.
            found = sentences(items, stack.places[at][column_of(table, "text")])
            return (item._replace(cells=[*item.cells[:-3], None, None]) for item in found)
        # A whole recording's words aren't any one segment's.
        return segments(items, self.scanner, {"text": ""} if self.transcribe else {})


def takes_a_moment(n_rows: int, modality: str) -> bool:
    return n_rows <= (_TEXTS_IN_A_MOMENT if modality in ("text", "features") else 0)


def with_progress(results: Results, modality: str) -> Results:
    """The same results, with a bar while they are read, unless they are over in a moment."""

    def rows() -> Iterator[Sequence[Any]]:
        with progress_bar("Predicting", results.n_rows) as advance:
            for row in results.rows:
                yield row
                advance(1)

    is_short = results.n_rows is not None and takes_a_moment(results.n_rows, modality)
    return results if is_short else replace(results, rows=rows())

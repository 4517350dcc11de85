"""Turning tables into rows of results, a block at a time, so that memory stays flat."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import msgspec

from affectra.arrays import Floats, Ints, numbered
from affectra.cache import Cache
from affectra.data.examples import content_of
from affectra.data.labels import group_name
from affectra.data.modalities import column_of, has_modality
from affectra.data.pieces import OK, Inputs
from affectra.data.recordings import NO_FILE, UNREADABLE
from affectra.data.scanning import Scanner
from affectra.data.stacking import Stack, unique_names
from affectra.data.table import Table
from affectra.data.writers import Results
from affectra.errors import AffectraError
from affectra.progress import log, progress_bar
from affectra.runtime.answers import answer_columns, answers
from affectra.runtime.fusing import firsts, only
from affectra.runtime.items import Item, blocks, rows_with_inputs, segments, sentences
from affectra.runtime.loading import FusedScorer
from affectra.runtime.scoring import Scorer, SingleScorer
from affectra.threads import in_threads

_TEXTS_IN_A_MOMENT = 2048

Shard = tuple[int, slice]
"""A table's position, and some of its rows."""
Answers = list[tuple[int, list[Any]]]
"""For each row of results, its item's position in the block, and the cells that it adds."""


@dataclass(frozen=True)
class Prediction:
    """What `predict` was asked for."""

    scorer: Scorer
    timeline: bool = False
    min_confidence: float = 0.0
    adapt: bool = False
    transcribe: Callable[[Sequence[str], Sequence[Any]], tuple[list[str], list[str]]] | None = None
    """Texts and recordings -> the texts, with the empty ones filled in, and why any can't be."""
    _warned: set[tuple[str, str]] = field(default_factory=set)

    def __post_init__(self) -> None:
        least = self.min_confidence
        if not 0 <= least <= 1:
            raise AffectraError(f"the least confidence must lie from 0 to 1, not {least}.")
        if least and self.scorer.manifest.task == "regression":
            raise AffectraError("a regression model has no confidence. Leave out --min-confidence.")
        if self.timeline and not self.scanner and "text" not in self.reads:
            raise AffectraError(f"a model of {self.reads[0]} has no timeline to give.")

    @cached_property
    def reads(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys([*self.scorer.modalities, *("audio", "text") * bool(self.transcribe)])
        )

    @cached_property
    def scanner(self) -> Scanner | None:
        """What cuts a timeline. Without one, it is sentences."""
        if self.transcribe and "audio" not in self.scorer.modalities:
            from affectra.speech.front_end import Speech

            return Speech()
        return next((f for f in self.scorer.front_ends.values() if isinstance(f, Scanner)), None)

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

    @property
    def _scans_by_itself(self) -> bool:
        return bool(self.scanner and isinstance(self.scorer, SingleScorer) and not self.transcribe)

    @property
    def _parts_shown(self) -> Sequence[str]:
        """The modalities that also answer on their own."""
        is_fused = (
            isinstance(self.scorer, FusedScorer) and self.scorer.manifest.task != "regression"
        )
        return self.scorer.modalities if is_fused and self.transcribe else ()

    @property
    def added_columns(self) -> dict[str, type]:
        columns: dict[str, type] = {}
        if self.timeline:
            place = float if self.scanner else int
            columns = {"row": int, "start": place, "end": place}
            columns |= {} if self.scanner else {"shift": float}
        columns |= {"text": str} if self.transcribe else {}
        for name in self._parts_shown:
            columns |= {f"{name}_prediction": str, f"{name}_confidence": float}
        columns |= {"missing": str} if isinstance(self.scorer, FusedScorer) else {}
        return columns | answer_columns(self.scorer.manifest)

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

    def answers(self, block: list[Item]) -> Answers:
        inputs = {name: [item.inputs[name] for item in block] for name in self.reads}
        subjects = numbered(item.subject for item in block) if self.adapt else None
        if self.timeline and self._scans_by_itself:
            return self._along_recordings(inputs[self.reads[0]], subjects)
        failures, before = [item.failure for item in block], [list[Any]() for _ in block]
        if self.transcribe:
            inputs["text"], causes = self.transcribe(inputs["text"], inputs["audio"])
            before = [[str(text)] for text in inputs["text"]]
            failures = [
                known or (("audio", why) if why else None)
                for known, why in zip(failures, causes, strict=True)
            ]
        if isinstance(self.scorer, FusedScorer):
            (estimates, status), parts = self._fused(self.scorer, inputs, subjects, failures)
            before = [a + b for a, b in zip(before, parts, strict=True)]
        else:
            estimates, status = self.scorer.estimates(inputs, subjects)
        status = [
            known[1] if known and why != OK else why
            for known, why in zip(failures, status, strict=True)
        ]
        added = answers(self.scorer.manifest, estimates, status, self.min_confidence)
        return list(enumerate(a + b for a, b in zip(before, added, strict=True)))

    def _along_recordings(self, excerpts: Sequence[Any], subjects: Ints | None) -> Answers:
        assert isinstance(self.scorer, SingleScorer)
        rows, spans, estimates, status = self.scorer.timeline(excerpts, subjects)
        added = answers(self.scorer.manifest, estimates, status, self.min_confidence)
        return [
            (row, [*(None if time is None else round(time, 3) for time in span), *cells])
            for row, span, cells in zip(rows.tolist(), spans, added, strict=True)
        ]

    def _fused(
        self,
        scorer: FusedScorer,
        inputs: Inputs,
        subjects: Ints | None,
        failures: Sequence[tuple[str, str] | None],
    ) -> tuple[tuple[Floats, Sequence[str]], list[list[Any]]]:
        """The whole model's answers, and for each row the cells that say how its parts did."""
        readings = scorer.readings(inputs)

        def estimated(kept: Sequence[str]) -> tuple[Floats, Sequence[str]]:
            scores = scorer.fused(only(readings, kept), subjects)
            return scorer.calibrated(scores.by_row()), scores.status

        parts = [
            list(answers(scorer.manifest, *estimated([name]), 0)) for name in self._parts_shown
        ]
        cells, leading = [], firsts(readings)
        for row, known in enumerate(failures):
            lost = {name: own.status[row] for name, own in leading.items() if own.status[row] != OK}
            lost |= {known[0]: known[1]} if known and known[0] in lost else {}
            for name, why in lost.items():
                if why in (NO_FILE, UNREADABLE) and (name, why) not in self._warned:
                    self._warned.add((name, why))
                    log.warning(
                        "Some rows go without their %s (%s). The column 'missing' names them.",
                        name,
                        why,
                    )
            missing = "; ".join(f"{name}: {why}" for name, why in lost.items())
            cells.append([*(cell for part in parts for cell in part[row][:2]), missing])
        return estimated(scorer.modalities), cells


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

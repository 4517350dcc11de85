"""From a block of items to the cells that they gain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from affectra.arrays import Floats, Ints, numbered
from affectra.data.pieces import OK, Inputs
from affectra.data.recordings import NO_FILE, UNREADABLE
from affectra.data.scanning import Scanner
from affectra.errors import AffectraError
from affectra.progress import log
from affectra.runtime.answers import answer_columns, answers
from affectra.runtime.fusing import firsts, only
from affectra.runtime.items import Item
from affectra.runtime.loading import FusedScorer
from affectra.runtime.scoring import Scorer, SingleScorer

Answers = list[tuple[int, list[Any]]]
"""For each row of results, its item's position in the block, and the cells that it adds."""


@dataclass(frozen=True)
class Answerer:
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

"""From a block of cells to a bundle's outputs, for whole rows or along recordings."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from affectra.arrays import Floats, Ints, members, numbered
from affectra.data.dialogue import earlier_turns
from affectra.data.pieces import OK, VALUES, FrontEnd, Inputs, Pieces, Scores
from affectra.data.recordings import Excerpt
from affectra.data.scanning import Scan, Scanner, Span
from affectra.data.table import Table
from affectra.errors import AffectraError
from affectra.evaluation.adaptation import centred, lean
from affectra.runtime.bundle import Manifest
from affectra.runtime.graph import Graph
from affectra.steps.chain import Steps
from affectra.threads import in_threads


class Timeline(NamedTuple):
    """The segments or windows of some recordings. One with none has an entry that says why."""

    rows: Ints
    spans: Sequence[Span | tuple[None, None]]
    estimates: Floats
    status: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """Where a method takes `subjects`, a number for each row, it adapts to each of them."""

    manifest: Manifest
    lean: Floats | float = 0.0

    @property
    def front_ends(self) -> dict[str, FrontEnd]:
        """One for each modality that it reads."""
        raise NotImplementedError

    def scores(self, inputs: Inputs, subjects: Ints | None = None) -> Scores:
        raise NotImplementedError

    @property
    def modalities(self) -> tuple[str, ...]:
        return tuple(self.front_ends)

    def viewing(self, table: Table) -> Table:
        """The table, with the model's own features named in its layout."""
        names = getattr(self.front_ends.get("features"), "names", False)
        return replace(table, layout=replace(table.layout, features=names))

    def estimates(
        self, inputs: Inputs, subjects: Ints | None = None
    ) -> tuple[Floats, Sequence[str]]:
        """Probabilities or values, (n_rows, n_labels), and each row's status."""
        if self.modalities != ("text",) or subjects is not None:
            scores = self.scores(inputs, subjects)
            return self.calibrated(scores.by_row()), scores.status
        # Real tables repeat themselves ("Great!", retweets), so each distinct text runs once.
        keys = [(text, earlier_turns(text)) for text in inputs["text"]]
        twins, scores = (
            numbered(keys),
            self.scores({"text": [key[0] for key in dict.fromkeys(keys)]}),
        )
        return self.calibrated(scores.by_row()[twins]), [scores.status[at] for at in twins.tolist()]

    def calibrated(self, outputs: Floats) -> Floats:
        return self.manifest.calibration.estimates(outputs, self.manifest.task)

    def adapted_to(self, baseline: Inputs) -> Self:
        """The scorer for the one person whose unlabelled inputs these are."""
        outputs = _usable(self.scores(baseline)).outputs
        return replace(self, lean=lean(outputs, self.manifest.calibration.centre))

    def _centred(self, scores: Scores, subjects: Ints | None) -> Scores:
        outputs = scores.outputs - self.lean
        if subjects is not None:
            outputs = centred(outputs, subjects[scores.rows], self.manifest.calibration.centre)
        return replace(scores, outputs=outputs)


@dataclass(frozen=True, kw_only=True)
class SingleScorer(Scorer):
    front_end: FrontEnd
    steps: Steps
    graph: Graph
    keeps_tokens: bool = False
    _all_cores: threading.Lock = field(default_factory=threading.Lock)

    @property
    def modality(self) -> str:
        return self.front_end.modalities[0]

    @property
    def front_ends(self) -> dict[str, FrontEnd]:
        return {self.modality: self.front_end}

    def scores(self, inputs: Inputs, subjects: Ints | None = None) -> Scores:
        if not isinstance(self.front_end, Scanner):
            pieces = self.steps.apply(self.front_end.prepare(inputs), subjects)
            return self._centred(self._run(pieces), subjects)
        scans = self._scans(inputs[self.modality], subjects, timeline=False)
        parts = [self._joined(s.results if s.status == OK else []) for s in scans]
        rows = np.arange(len(scans)).repeat([len(part.rows) for part in parts])
        whole = replace(self._joined(parts), rows=rows, status=[scan.status for scan in scans])
        return self._centred(whole, subjects)

    def timeline(self, excerpts: Sequence[Excerpt | None], subjects: Ints | None) -> Timeline:
        parts: list[Scores] = []
        spans: list[Span | tuple[None, None]] = []
        rows: list[int] = []
        for row, scan in enumerate(self._scans(excerpts, subjects, timeline=True)):
            parts += scan.results
            spans += scan.spans
            if scan.failure:
                parts.append(replace(self._joined([]), status=[scan.failure]))
                spans.append((None, None))
            rows += [row] * (len(spans) - len(rows))
        scores = self._centred(self._joined(parts), None if subjects is None else subjects[rows])
        return Timeline(np.array(rows), spans, self.calibrated(scores.by_row()), scores.status)

    def estimates_of(self, pieces: Pieces) -> Floats:
        """For what the front end gave: (n_rows, n_labels)."""
        return self.calibrated(self._centred(self._run(self.steps.apply(pieces)), None).by_row())

    def adapted_to(self, baseline: Inputs) -> Self:
        if not self.steps.personal:
            return super().adapted_to(baseline)
        return replace(self, steps=self.steps.adapted_to(_usable(self.front_end.prepare(baseline))))

    def _scans(
        self, excerpts: Sequence[Excerpt | None], subjects: Ints | None, timeline: bool
    ) -> list[Scan[Scores]]:
        scanner = self.front_end
        assert isinstance(scanner, Scanner)
        steps = [self.steps] * len(excerpts)
        for own in members(subjects) if subjects is not None and self.steps.personal else []:
            theirs = scanner.prepare({self.modality: [excerpts[row] for row in own]})
            personal = self.steps.adapted_to(theirs)
            for row in own:
                steps[row] = personal

        def scan(row: int) -> Scan[Scores]:
            return scanner.scan(excerpts[row], lambda p: self._run(steps[row].apply(p)), timeline)

        if len(excerpts) == 1:
            return [scan(0)]
        with self._all_cores:
            return list(in_threads(scan, range(len(excerpts)), self.graph.threads))

    def _run(self, pieces: Pieces) -> Scores:
        first, (outputs, tokens) = self.manifest.first_output, self.graph.run(pieces)
        if self.keeps_tokens and not tokens and VALUES in pieces.steps:
            tokens = pieces.split()  # A model with no encoder passes on what it reads.
        own = outputs[:, first : first + len(self.manifest.labels)]
        return pieces.scored(own, tokens if self.keeps_tokens else ())

    def _joined(self, parts: Sequence[Scores]) -> Scores:
        return Scores.joined(parts, len(self.manifest.labels))

    def _centred(self, scores: Scores, subjects: Ints | None) -> Scores:
        return super()._centred(scores, None if self.steps.personal else subjects)


def _usable(baseline: Any) -> Any:
    if not len(baseline.rows):
        raise AffectraError(f"the baseline can't serve: {next(iter(baseline.status), 'no rows')}.")
    return baseline

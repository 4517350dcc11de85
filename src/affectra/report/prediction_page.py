"""The report of `predict`, gathered while the rows go by, so that memory stays flat."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from affectra.data.labels import SEPARATOR
from affectra.data.pieces import OK
from affectra.data.writers import Results
from affectra.errors import counted, shortened
from affectra.evaluation.findings import Finding
from affectra.report import figures
from affectra.report.page import Page
from affectra.report.preview import View
from affectra.report.printing import Grid
from affectra.runtime.model import Model

_EXAMPLES, _MOST_TIMELINES, _MOST_SPANS, _MOST_LABELS = 3, 6, 20_000, 40


class Tally:
    def __init__(self, model: Model, view: View) -> None:
        self.model, self.view = model, view
        self.status, self.labels, self.confidences = Counter[str](), Counter[str](), Counter[int]()
        self.missing = Counter[str]()
        self.sums: defaultdict[str, float] = defaultdict(float)
        self.surest: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
        self.timelines: dict[str, defaultdict[str, list[tuple[float, float]]]] = {}

    def watching(self, results: Results) -> Results:
        def rows() -> Iterator[Sequence[Any]]:
            for row in results.rows:
                self._note(row)
                yield row

        return replace(results, rows=rows())

    def page(self) -> Page:
        n_ok, blocks = self.status[OK], list[Any]()
        total = counted(self.status.total(), "row")
        verdict = f"{self.model.name} gave a prediction for {n_ok:,} of {total}."
        if shares := {label: n / n_ok for label, n in self.labels.most_common(_MOST_LABELS)}:
            top = next(iter(shares))
            verdict += f" The commonest is {top}, with {shares[top]:.0%}."
            tenths = {
                f"{n / 10:.1f} to {(n + 1) / 10:.1f}": self.confidences[n] for n in range(9, -1, -1)
            }
            blocks += [
                figures.bars("Predictions", shares, "share of rows"),
                figures.bars("Confidence", tenths, "rows"),
            ]
        elif n_ok:
            blocks.append(
                figures.bars("Mean predictions", {k: v / n_ok for k, v in self.sums.items()}, "")
            )
        unit = "seconds" if self.view.in_seconds else "characters"
        blocks += [
            figures.timeline(f"Timeline of {name}", own, unit)
            for name, own in self.timelines.items()
        ]
        rows = [
            [label, f"{sure:.2f}", text] for label in shares for sure, text in self.surest[label]
        ]
        blocks += [Grid("The clearest examples", ["", "confidence", ""], rows)] * bool(rows)
        findings = [
            Finding("no-prediction", "warning", f"{counted(count, 'row')}: {why}.")
            for why, count in self.status.most_common(10)
            if why != OK
        ]
        findings += [
            Finding("missing-modality", "info", f"{counted(count, 'row')} went without {what}.")
            for what, count in self.missing.most_common(10)
        ]
        return Page("Predictions", verdict, findings or None, blocks)

    def _note(self, row: Sequence[Any]) -> None:
        self.status[row[-1]] += 1
        if row[-1] != OK:
            return
        self.missing.update(filter(None, self.view.missing(row).split("; ")))
        values = row[-len(self.model.labels) - 1 : -1]
        if self.model.task == "regression":
            for name, value in zip(self.model.labels, values, strict=True):
                self.sums[name] += value
            return
        prediction, confidence = row[-len(values) - 3 :][:2]
        labels = prediction.split(SEPARATOR) if self.model.task == "multi-label" else [prediction]
        self.labels.update(label or "(none)" for label in labels)
        self.confidences[min(int(confidence * 10), 9)] += 1
        kept = self.surest[labels[0]]
        if len(kept) < _EXAMPLES or confidence > kept[-1][0]:
            kept[:] = heapq.nlargest(
                _EXAMPLES, {*kept, (confidence, shortened(self.view.input(row), 200))}
            )
        name, span = self.view.recording(row), self.view.span(row)
        if span and (name in self.timelines or len(self.timelines) < _MOST_TIMELINES):
            spans = self.timelines.setdefault(name, defaultdict(list))[labels[0] or "(none)"]
            if spans and span[0] <= sum(spans[-1]):  # Overlapping windows join up.
                spans[-1] = spans[-1][0], span[1] - spans[-1][0]
            elif len(spans) < _MOST_SPANS:
                spans.append((span[0], span[1] - span[0]))

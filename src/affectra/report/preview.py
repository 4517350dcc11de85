"""Predictions, a line a row, for a person at a terminal."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

from affectra.data.modalities import column_of, has_modality
from affectra.data.pieces import OK
from affectra.data.table import Table, cell_text
from affectra.data.writers import Results
from affectra.errors import shortened
from affectra.runtime.bundle import Manifest
from affectra.runtime.results import Prediction


class View:
    """Where a row of results holds what a person wants to see."""

    def __init__(self, results: Results, prediction: Prediction, tables: Sequence[Table]) -> None:
        added = list(prediction.added_columns)
        self._at = {name: at - len(added) for at, name in enumerate(added)}
        found = (
            (t, m)
            for t in tables
            for m in prediction.reads
            if m != "features" and has_modality(t, m)
        )
        self._given = [results.columns.index(t.columns[column_of(t, m)]) for t, m in found]
        self._file = [-len(added) - 1] * (len(tables) > 1)
        self.in_seconds = bool(prediction.scanner)

    def input(self, row: Sequence[Any]) -> str:
        """Its text, or else its file."""
        places = [self._at["text"], *self._given] if "text" in self._at else self._given
        return next(filter(None, (cell_text(row[at]) for at in places)), "")

    def missing(self, row: Sequence[Any]) -> str:
        return row[self._at["missing"]] if "missing" in self._at else ""

    def span(self, row: Sequence[Any]) -> tuple[float, float] | None:
        if "start" not in self._at or row[self._at["start"]] is None:
            return None
        return row[self._at["start"]], row[self._at["end"]]

    def recording(self, row: Sequence[Any]) -> str:
        """A name for what a timeline's row is a part of."""
        names = [
            Path(cell_text(row[at])).name for at in self._file + self._given[-1:] * self.in_seconds
        ]
        return (
            shortened(" ".join([*names, f"(row {row[self._at['row']]})"]))
            if "row" in self._at
            else ""
        )


def write_preview(results: Results, manifest: Manifest, view: View, stream: TextIO) -> None:
    """Each row's answer, then as much of its text or file name as fits."""
    width = shutil.get_terminal_size().columns
    for row in results.rows:
        answer = _answer(row, manifest)
        if view.in_seconds and (span := view.span(row)):
            answer += f"  {_clock(span[0])} to {_clock(span[1])}"
        stream.write(f"{answer}  {shortened(view.input(row), max(width - len(answer) - 3, 20))}\n")


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def _answer(row: Sequence[Any], manifest: Manifest) -> str:
    *values, status = row[-len(manifest.labels) - 1 :]
    width = 24 if manifest.task == "multi-label" else max(9, *map(len, manifest.labels))
    if values[0] is None and status != OK:
        return f"({status})".ljust(width + 5)
    if manifest.task == "regression":
        pairs = zip(manifest.labels, values, strict=True)
        return " ".join(f"{shortened(name)} {value:.3g}" for name, value in pairs)
    prediction, confidence = row[-len(manifest.labels) - 3 :][:2]
    return f"{shortened(prediction) or '-':{width}} {confidence:.2f}"

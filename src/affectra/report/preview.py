"""Predictions, a line a row, for a person at a terminal."""

import shutil
from collections.abc import Sequence
from typing import Any, TextIO

from affectra.data.modalities import column_of, has_modality
from affectra.data.pieces import OK
from affectra.data.table import Table, cell_text
from affectra.data.writers import Results
from affectra.errors import shortened
from affectra.runtime.answers import answer_columns
from affectra.runtime.bundle import Manifest
from affectra.runtime.model import Model


def write_preview(
    results: Results, model: Model, tables: Sequence[Table], timeline: bool, stream: TextIO
) -> None:
    """Each row's answer, then as much of its text or file name as fits."""
    width = shutil.get_terminal_size().columns
    found = (
        (t, m) for t in tables for m in model.modalities if m != "features" and has_modality(t, m)
    )
    shown = [results.columns.index(table.columns[column_of(table, m)]) for table, m in found]
    own = len(results.columns) - len(answer_columns(model.manifest))
    added = {name.removeprefix("affectra_"): at for at, name in enumerate(results.columns[:own])}
    shown = [added["text"], *shown] if "text" in added else shown
    for row in results.rows:
        answer = _answer(row, model.manifest)
        if timeline and isinstance(row[added["start"]], float):
            answer += f"  {_clock(row[added['start']])} to {_clock(row[added['end']])}"
        text = next((row[at] for at in shown if row[at] is not None), "")
        stream.write(f"{answer}  {shortened(cell_text(text), max(width - len(answer) - 3, 20))}\n")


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

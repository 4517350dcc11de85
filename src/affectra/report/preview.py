"""Predictions, a line a row, for a person at a terminal."""

import shutil
from collections.abc import Sequence
from typing import Any, TextIO

from affectra.data.pieces import OK
from affectra.data.table import Table, cell_text
from affectra.data.writers import Results
from affectra.errors import shortened
from affectra.runtime.bundle import Manifest


def write_preview(
    results: Results, manifest: Manifest, tables: Sequence[Table], stream: TextIO
) -> None:
    """Each row's answer, then as much of its text as fits."""
    width = shutil.get_terminal_size().columns
    text_columns = {results.columns.index(t.columns[t.require("text")]) for t in tables}
    for row in results.rows:
        answer = _answer(row, manifest)
        text = next((row[at] for at in text_columns if row[at] is not None), "")
        stream.write(f"{answer}  {shortened(cell_text(text), max(width - len(answer) - 3, 20))}\n")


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

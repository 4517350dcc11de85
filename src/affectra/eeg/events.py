"""Labels from recordings' own annotations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from affectra.data.modalities import read_cells
from affectra.data.recordings import Excerpt, Unusable
from affectra.data.signals import Annotation
from affectra.data.table import Row, Table
from affectra.eeg.reading import opened
from affectra.eeg.recording import is_break
from affectra.errors import AffectraError, counted, listed
from affectra.progress import log

_SHORTEST = 0.25  # Seconds. Some formats give an instant the length of one sample.


def labelled_by_annotations(table: Table) -> Table:
    """A row for each annotation. One without a duration lasts until the next."""
    wanted = {name.casefold() for name in table.layout.events}
    kept = [at for at in range(len(table.columns)) if at not in map(table.find, ("start", "end"))]
    rows: list[Row] = []
    seen: dict[str, None] = {}
    for (number, cells), excerpt in read_cells(table, "eeg"):
        before = len(rows)
        for start, end, text in _spans(excerpt) if excerpt else ():
            seen[text] = None
            if not wanted or text.casefold() in wanted:
                own: list[Any] = [cells[at] for at in kept]
                rows.append((number, [*own, start, end, text]))
        if excerpt and len(rows) == before:
            log.warning("%s has no annotation to take as a label.", excerpt)
    if not rows or wanted - {text.casefold() for text in seen}:
        have = f"Their annotations are {listed(seen)}." if seen else "Add a label column."
        raise AffectraError(
            f"{table.name} has no label column, and its recordings have no annotation"
            f"{' for each of --events' * bool(wanted)}.\n  {have}"
        )
    log.info("%s: labels come from %s.", table.name, counted(len(rows), "annotation"))
    columns = [*(table.columns[at] for at in kept), "start", "end", "label"]
    return replace(
        table, columns=columns, rows=lambda: iter(rows), n_rows=len(rows), arrow_types=()
    )


def _spans(excerpt: Excerpt) -> Iterator[tuple[float, float, str]]:
    try:
        recording = opened(excerpt)
    except Unusable as cause:
        raise AffectraError(f"{excerpt} has no annotations to give: {cause}.") from None
    marks = sorted(mark for mark in recording.annotations if not is_break(mark))
    for mark, following in zip(marks, [*marks[1:], Annotation(recording.end, 0, "")], strict=False):
        end = mark.start + mark.duration if mark.duration >= _SHORTEST else following.start
        start, end = max(mark.start, excerpt.start), min(end, excerpt.end, recording.end)
        if end - start >= _SHORTEST:
            yield start, end, mark.text

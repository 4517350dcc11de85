"""Filling in a labelled table's missing words, before anything is trained on it."""

from dataclasses import replace

from affectra.data.modalities import read_cells
from affectra.data.table import Table
from affectra.errors import counted, require_extra
from affectra.progress import log, progress_bar

_ROWS_AT_A_TIME = 32


def transcribed(table: Table, choice: bool | str) -> Table:
    """With a text column, if it had none."""
    require_extra("transcribe", "Transcribing")
    from affectra.models.transcriber import transcriber

    rows, excerpts = zip(*read_cells(table, "audio"), strict=True) if table.n_rows else ((), ())
    given = table.find("text")
    texts = [""] * len(rows) if given is None else [text for _, text in read_cells(table, "text")]
    log.info("Transcribing %s.", counted(sum(not text.strip() for text in texts), "row"))
    with progress_bar("Transcribing", len(rows)) as advance:
        for first in range(0, len(rows), _ROWS_AT_A_TIME):
            part = slice(first, first + _ROWS_AT_A_TIME)
            texts[part] = transcriber(choice).filled(texts[part], excerpts[part])[0]
            advance(len(texts[part]))
    at = len(table.columns) if given is None else given
    filled = [
        (n, [*cells[:at], text, *cells[at + 1 :]])
        for (n, cells), text in zip(rows, texts, strict=True)
    ]
    columns = [*table.columns, *["text"] * (given is None)]
    return replace(table, columns=columns, rows=lambda: iter(filled), arrow_types=())

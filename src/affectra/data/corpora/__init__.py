"""Importers: each turns a corpus, as its makers laid it out, into the rows of a table."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from affectra.data.corpora import speech
from affectra.data.corpora.files import Row
from affectra.data.writers import Results, write_file
from affectra.errors import AffectraError, listed

IMPORTERS: dict[str, Callable[[Path], Iterable[Row]]] = {
    "ravdess": speech.ravdess,
    "crema-d": speech.crema_d,
    "emodb": speech.emodb,
    "iemocap": speech.iemocap,
    "meld": speech.meld,
    "folders": speech.folders,
}
_ALIASES = {"folder": "folders"}


def write_corpus_table(corpus: str, folder: Path, table: Path) -> int:
    """Write the table, with its files relative to it, and return its number of rows."""
    names = {_plain(name): name for name in IMPORTERS} | _ALIASES
    if _plain(corpus) not in names:
        raise AffectraError(f"there is no importer '{corpus}'. Try {listed(IMPORTERS, 20)}.")
    if not folder.is_dir():
        raise AffectraError(f"{folder} isn't a folder.")
    importer = IMPORTERS[names[_plain(corpus)]]
    rows = [{key: _cell(value, table) for key, value in row.items()} for row in importer(folder)]
    if not rows:
        raise AffectraError(f"{folder} doesn't hold {corpus}, which is: {importer.__doc__}")
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(key) for key in columns] for row in rows]
    types = [next((type(r[key]) for r in rows if r.get(key) is not None), str) for key in columns]
    write_file(Results(columns, cells, len(cells), lambda: types), table)
    return len(rows)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _cell(value: Any, table: Path) -> Any:
    if not isinstance(value, Path):
        return value
    relative = Path(os.path.relpath(value.parent.resolve() / value.name, table.resolve().parent))
    # A name that a spreadsheet would run as a formula would be escaped, and so not be found.
    return "./" * str(relative).startswith(tuple("=+-@ ")) + relative.as_posix()

"""Importers: each turns a corpus, as its makers laid it out, into the rows of a table."""

from collections.abc import Callable, Iterable
from pathlib import Path

from affectra.data.corpora import eeg, speech, zuco
from affectra.data.corpora.files import Row
from affectra.data.corpora.folders import folders
from affectra.data.corpora.saving import FileNamer
from affectra.data.writers import Results, write_file
from affectra.errors import AffectraError, listed

IMPORTERS: dict[str, Callable[[Path], Iterable[Row]]] = {
    "ravdess": speech.ravdess,
    "crema-d": speech.crema_d,
    "emodb": speech.emodb,
    "iemocap": speech.iemocap,
    "meld": speech.meld,
    "seed": eeg.seed,
    "seed-iv": eeg.seed_iv,
    "deap": eeg.deap,
    "dreamer": eeg.dreamer,
    "gameemo": eeg.gameemo,
    "zuco": zuco.zuco,
    "sleep-edf": eeg.sleep_edf,
    "eegeyenet": eeg.eegeyenet,
    "phyaat": eeg.phyaat,
    "folders": folders,
}
_ALIASES = {"folder": "folders"}


def write_corpus_table(corpus: str, folder: Path, table: Path, pattern: str | None = None) -> int:
    """Write the table, with its files relative to it, and return its number of rows."""
    names = {_plain(name): name for name in IMPORTERS} | _ALIASES
    if _plain(corpus) not in names:
        raise AffectraError(f"there is no importer '{corpus}'. Try {listed(IMPORTERS, 20)}.")
    if not folder.is_dir():
        raise AffectraError(f"{folder} isn't a folder.")
    importer = IMPORTERS[names[_plain(corpus)]]
    if pattern and importer is not folders:
        raise AffectraError("--pattern goes with the importer 'folders'.")
    namer, found = FileNamer(table), folders(folder, pattern) if pattern else importer(folder)
    try:
        rows = [{key: namer.cell(value) for key, value in row.items()} for row in found]
    except AffectraError:
        raise
    except (LookupError, AttributeError, ValueError) as error:
        raise AffectraError(
            f"a file in {folder} isn't laid out as {corpus}'s are ({error!r})."
        ) from error
    if not rows:
        raise AffectraError(f"{folder} doesn't hold {corpus}, which is: {importer.__doc__}")
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(key) for key in columns] for row in rows]
    types = [next((type(r[key]) for r in rows if r.get(key) is not None), str) for key in columns]
    write_file(Results(columns, cells, len(cells), lambda: types), table)
    return len(rows)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))

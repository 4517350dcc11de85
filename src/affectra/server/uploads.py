"""Uploaded files as tables. Nothing that a request names is ever opened."""

import mmap
import shutil
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from starlette.datastructures import UploadFile

from affectra.data.modalities import FILE_MODALITIES, has_modality
from affectra.data.readers import SUFFIXES
from affectra.data.recordings import RECORDING_SUFFIXES, Excerpt, Unusable
from affectra.data.sources import tables_in
from affectra.data.table import Layout, Table
from affectra.errors import listed, shortened
from affectra.server.limits import Limits, Refusal, too_much

_NAMING_OTHERS = (".vhdr", ".set")
_ACCEPTED = (
    *SUFFIXES,
    ".npy",
    *(s for own in RECORDING_SUFFIXES.values() for s in own if s not in _NAMING_OTHERS),
)
_FIF_NAMES_A_FILE = b"\0\0\0\x76\0\0\0\x0a"


class Uploads:
    """Each is saved in `folder` under a number, and gets its own name back in what is sent."""

    def __init__(self, files: Sequence[UploadFile], folder: Path, limits: Limits) -> None:
        self.folder, self.limits, self.names = folder, limits, dict[str, str]()
        for number, file in enumerate(files):
            name = PureWindowsPath(file.filename or "").name
            if (suffix := Path(name).suffix.lower()) not in _ACCEPTED:
                raise Refusal(
                    415, f"'{shortened(name)}' isn't a file that ends in {listed(_ACCEPTED, 60)}."
                )
            with (path := folder / f"{number:03}{suffix}").open("wb") as saved:
                shutil.copyfileobj(file.file, saved)
            self.names[str(path)] = name
            self._check_packing(path)
        self.paths = list(map(Path, self.names))

    def tables(self, layout: Layout, modalities: Sequence[str], document: bool) -> list[Table]:
        tables = tables_in(self.paths, layout, modalities=modalities, document=document)
        for table in tables:
            if table.name in self.names and any(
                has_modality(table, m) for m in modalities if m in FILE_MODALITIES
            ):
                raise Refusal(
                    422, "a table can't name files here. Upload the recordings themselves."
                )
        if sum(table.n_rows for table in tables) > self.limits.rows:
            raise too_much("rows", self.limits.rows)
        recorded = [
            (t.columns[0], cells[0])
            for t in tables
            if t.name not in self.names
            for _, cells in t.rows()
        ]
        if (
            sum(_seconds(kind, Excerpt(Path(path), layout=layout)) for kind, path in recorded)
            > self.limits.seconds
        ):
            raise too_much("seconds of recordings", self.limits.seconds)
        return [replace(table, name=self.names.get(table.name, table.name)) for table in tables]

    def own_name(self, cell: object) -> object:
        return self.names.get(cell, cell) if isinstance(cell, str) else cell

    def renamed(self, message: str) -> str:
        for path, name in self.names.items():
            message = message.replace(path, name).replace(f"'{Path(path).name}'", f"'{name}'")
        return message

    def _check_packing(self, path: Path) -> None:
        if path.suffix == ".fif" and path.stat().st_size:
            with (
                path.open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
            ):
                if content.find(_FIF_NAMES_A_FILE) >= 0:
                    raise Refusal(422, "this FIF file names another. Save it as one file.")
        if _unpacked_bytes(path) > self.limits.unpacked_bytes:
            raise too_much("bytes once unpacked", self.limits.unpacked_bytes)


def _unpacked_bytes(path: Path) -> int:
    with suppress(OSError, ValueError, zipfile.BadZipFile):  # Its reader will say what is wrong.
        if path.suffix == ".parquet":
            from pyarrow.parquet import read_metadata

            facts = read_metadata(path)
            return sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    return 0


def _seconds(modality: str, excerpt: Excerpt) -> float:
    with suppress(Unusable):  # Its row will say why.
        if modality == "eeg":
            from affectra.eeg.reading import opened

            recording = opened(excerpt)
            return sum(run.end - run.first for run in recording.runs) / recording.rate
        if modality in ("audio", "video") and isinstance(excerpt.source, Path):
            from affectra.speech.decoding import stated_seconds

            return stated_seconds(excerpt.source)
    return 0.0

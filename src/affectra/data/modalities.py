"""Which kinds of input a table holds, and reading their cells."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np

from affectra.data.columns import plain
from affectra.data.features import has_prose, numeric_columns, read_measures
from affectra.data.recordings import (
    HEADSET_TEXT,
    RECORDING_SUFFIXES,
    Excerpt,
    ExcerptReader,
    named_file,
)
from affectra.data.signals import Signal, is_mne
from affectra.data.table import Row, Table, cell_text
from affectra.errors import AffectraError

FILE_MODALITIES = ("audio", "eeg", "video", "sequence")

_ANY_FILE = {"file", "filename", "file_name", "path", "filepath", "file_path", "recording"}
_ROWS_SAMPLED = 1000
_MOST_NUMBERS_BESIDE_FILES = 4  # With more, the files are only where the features came from.


def modalities_of(table: Table) -> list[str]:
    """A column named `video` counts only if it holds files, and not if it numbers the stimuli."""
    found = ["text"] if table.find("text") is not None else []
    for modality in FILE_MODALITIES:
        at = table.find(modality)
        named = table.layout.columns.get(modality)
        if at is not None and (named or any(_is_recording(row[at]) for _, row in table.rows())):
            found.append(modality)
    found = found or [m for m in RECORDING_SUFFIXES if _column_of_files(table, m) is not None]
    if found[1:] and found[0] == "text" and not any(text for _, text in read_cells(table, "text")):
        found.remove("text")
    if table.layout.features or (not found and _has_only_features(table)):
        found.append("features")
    return found or ["text"]  # Asking for that column then says what the table lacks.


def column_of(table: Table, modality: str) -> int:
    at = _find(table, modality)
    return table.require(modality) if at is None else at


def has_modality(table: Table, modality: str) -> bool:
    """Whether it has any column for one of a model's modalities."""
    if modality == "features" and not isinstance(table.layout.features, bool):
        return not set(table.layout.features).isdisjoint(table.columns)
    return _find(table, modality) is not None


def _find(table: Table, modality: str) -> int | None:
    """A video's sound track can stand in for audio."""
    at = table.find(modality)
    if at is None and modality == "audio":
        at = table.find("video")
    if at is None and modality in RECORDING_SUFFIXES:
        at = _column_of_files(table, modality)
    return at


def missing_cell(modality: str) -> str | None:
    return "" if modality == "text" else None


def read_cells(table: Table, modality: str) -> Iterator[tuple[Row, Any]]:
    """Each row, with its cell of a modality in the form that front ends take."""
    if modality == "features":
        return read_measures(table)
    at = column_of(table, modality)
    if modality == "sequence":
        return ((row, _sequence(table, at, row)) for row in table.rows())
    if modality != "text":
        read = ExcerptReader(table, at)
        return ((row, read(*row)) for row in table.rows())

    def text_of(number: int, cells: Sequence[Any]) -> str:
        table.check_flat(number, cells[at])
        return cell_text(cells[at])

    return ((row, text_of(*row)) for row in table.rows())


def _has_only_features(table: Table) -> bool:
    return ("text" in table.layout.columns or not has_prose(table)) and bool(numeric_columns(table))


def _sequence(table: Table, at: int, row: Row) -> Excerpt | None:
    place, cell = table.place(row[0]), row[1][at]
    if isinstance(cell, np.ndarray | list):
        try:
            return Excerpt(Signal(np.asarray(cell, np.float32), 1.0), place=place)
        except (ValueError, TypeError):
            raise AffectraError(f"{place}: a sequence is numbers, as (steps, features).") from None
    path = named_file(table, cell)
    return Excerpt(path, place=place) if path else None


def _column_of_files(table: Table, modality: str) -> int | None:
    """A column such as `path`, if the endings of its files say that it is this modality's."""
    if modality in table.layout.columns:
        return None
    suffixes = RECORDING_SUFFIXES[modality]
    if modality == "eeg" and not numeric_columns(table)[_MOST_NUMBERS_BESIDE_FILES:]:
        suffixes += HEADSET_TEXT
    for at, name in enumerate(table.columns):
        if plain(name) in _ANY_FILE:
            names = (cell_text(row[at]).lower() for _, row in islice(table.rows(), _ROWS_SAMPLED))
            if any(name.strip().endswith(suffixes) for name in names):
                return at
    return None


def _is_recording(cell: Any) -> bool:
    if isinstance(cell, Signal | PurePath | np.ndarray | tuple | list | dict) or is_mne(cell):
        return True
    stem, _, suffix = cell_text(cell).strip().rpartition(".")
    return bool(stem) and len(suffix) <= 4 and any(map(str.isalpha, suffix))

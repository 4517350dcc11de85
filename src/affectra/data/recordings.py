"""The cells of a column of recordings: a file or an array, and the part of it that a row means."""

import hashlib
import math
import os
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from affectra.data.numbers import read_numbers
from affectra.data.signals import Signal, as_signal
from affectra.data.table import Layout, Table, cell_text, is_blank
from affectra.errors import AffectraError, shortened

PLAIN_AUDIO = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".flv", ".avi", ".wmv", ".mpg", ".mpeg")
CONTAINERS = (".m4a", ".m4b", ".aac", ".wma", ".amr", ".3gp", *VIDEOS)
RECORDING_SUFFIXES = {
    "audio": (*PLAIN_AUDIO, *CONTAINERS),
    "eeg": (".edf", ".bdf", ".vhdr", ".set", ".fif", ".xdf"),
}
HEADSET_TEXT = (".csv", ".tsv", ".txt")
"""A table or a headset's recording: only the content tells."""
NO_FILE, UNREADABLE = "no such file", "unreadable file"
AFTER_THE_END = "starts after the recording ends"

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d*[.,]?\d+(?:e[+-]?\d+)?)\.?\s*s?")


class Unusable(Exception):
    """One recording can't serve, and the others go on. The message is its row's status."""


@dataclass(frozen=True)
class Excerpt:
    """A recording from `start` to `end`, in seconds."""

    source: Path | Signal
    start: float = 0.0
    end: float = math.inf
    layout: Layout = field(default_factory=Layout, compare=False)
    place: str = field(default="", compare=False)
    """Where the table names it, for messages."""
    loaded: Signal | None = field(default=None, compare=False)
    """The excerpt as its reader gave it, kept to spare a second reading."""
    hidden: frozenset[str] = frozenset()
    """Electrodes, bands or frames for the front end to leave out, to see what they are worth."""
    prepared: Sequence[Any] = field(default=(), compare=False)
    """What the front end made of all of it, kept while one part after another is hidden."""

    def __str__(self) -> str:
        name = f"'{self.source.name}'" if isinstance(self.source, Path) else "the array"
        return f"{self.place}: {name}" if self.place else name

    @property
    def origin(self) -> Hashable:
        """The same for every excerpt of one recording, however its path is written."""
        if isinstance(self.source, Signal):
            samples = self.source.samples
            return self.source.cut_from or (samples.ctypes.data, samples.shape)
        return os.path.realpath(self.source) if "\0" not in str(self.source) else self.source

    def sample_bounds(self, rate: float, n_samples: int) -> tuple[int, int]:
        """Its first sample and its end, in a recording of this rate and length."""
        if self.start and self.start * rate >= n_samples:
            raise Unusable(AFTER_THE_END)
        return round(self.start * rate), round(min(self.end * rate, n_samples))

    def digest(self) -> str:
        """A hash of the content, and of how it is read. The file's name plays no part."""
        if isinstance(self.source, Signal):
            samples = np.ascontiguousarray(self.source.samples)
            form = samples.dtype, samples.shape, self.source.rate, self.source.channels
            content = hashlib.sha256(samples.tobytes() + repr(form).encode()).hexdigest()
        else:
            content = _file_digest(self.source)
        reading: tuple[Any, ...] = self.layout.channel, self.layout.rate, self.layout.unit
        reading += tuple(self.layout.electrodes.items())
        return hashlib.sha256(repr((content, self.start, self.end, reading)).encode()).hexdigest()


class ExcerptReader:
    """Reads a table's column of recordings, with its `start` and `end` if it has them."""

    def __init__(self, table: Table, column: int) -> None:
        self.table, self.column = table, column
        self.bounds = {role: table.find(role) for role in ("start", "end")}
        self.rate = table.find("rate") if column == table.find("eeg") else None

    def __call__(self, number: int, cells: Any) -> Excerpt | None:
        place, cell = self.table.place(number), cells[self.column]
        layout = self._layout(cells, place)
        source = as_signal(cell, layout, place) or named_file(self.table, cell)
        if source is None:
            return None
        start, end = (self._seconds(role, cells, place) for role in self.bounds)
        excerpt = Excerpt(source, start or 0.0, math.inf if end is None else end, layout, place)
        if excerpt.end < excerpt.start:
            raise AffectraError(f"{place}: the end, {end:g}, comes before the start, {start:g}.")
        return excerpt

    def _layout(self, cells: Any, place: str) -> Layout:
        if self.rate is None or is_blank(cells[self.rate]):
            return self.table.layout
        (rate,) = read_numbers([cells[self.rate]], lambda _: (place, "rate"))
        return replace(self.table.layout, rate=float(rate))

    def _seconds(self, role: str, cells: Any, place: str) -> float | None:
        at = self.bounds[role]
        if at is None or is_blank(cells[at]):
            return None
        time = _TIME.fullmatch(cell_text(cells[at]).strip())
        if not time:
            raise AffectraError(
                f"{place}: the {role} '{shortened(cell_text(cells[at]))}' isn't a time in the "
                f"recording.\n  Write seconds or h:mm:ss, or ignore it with --column {role}=."
            )
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in time.groups("0"))
        return hours * 3600 + minutes * 60 + seconds


def named_file(table: Table, cell: Any) -> Path | None:
    if is_blank(cell):
        return None
    name = cell_text(cell).strip()
    path = table.folder / os.path.expanduser(name)  # noqa: PTH111 (never raises)
    if "\\" in name and not os.path.exists(path):  # noqa: PTH110
        return table.folder / name.replace("\\", "/")  # The table comes from Windows.
    return path


def existing(path: Path) -> Path:
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a long name)
        raise Unusable(NO_FILE)
    return path


def _file_digest(path: Path) -> str:
    try:
        state = existing(path).stat()
        return _digest_while_unchanged(path, state.st_ino, state.st_size, state.st_ctime_ns)
    except (Unusable, OSError):
        return f"no content at {path}"


@lru_cache(maxsize=100_000)
def _digest_while_unchanged(path: Path, *state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

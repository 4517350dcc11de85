"""Headsets' text files: muse-lsl, Mind Monitor, OpenBCI, Emotiv, and plain columns."""

import re
import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from affectra.arrays import Floats
from affectra.data.columns import plain
from affectra.data.numbers import is_number, read_matrix
from affectra.data.readers.decoding import TextFile
from affectra.data.recordings import Unusable
from affectra.data.table import Layout
from affectra.eeg.clock import Clock
from affectra.eeg.electrodes import eeg_channels
from affectra.eeg.headset_forms import Form, cells_of, form_of, is_word
from affectra.eeg.recording import HIGHEST_RATE, LOWEST_RATE, Recording
from affectra.errors import AffectraError

_CELLS_IN_A_CHUNK = 1 << 18
_RATE = re.compile(r"sampl\w*[ _]?(?:rate|freq\w*)?\s*[:=]\s*(?:eeg_)?(\d+(?:\.\d+)?)", re.I)
_SENSOR = re.compile(r"eog|emg|ecg|ekg|ppg|gsr|eda|resp|pulse|aux", re.IGNORECASE)
_UNIT = re.compile(r"[(\[](\w+)[)\]]")
_TIME_OF_DAY = re.compile(r"(?<!\d)(\d\d?):(\d\d):(\d\d)(?:[.,:](\d{1,9}))?")
_SECONDS_IN = (1.0, 1e-3, 1e-6, 1e-9, 86_400.0)


def read_headset_file(path: Path, layout: Layout, where: str) -> Recording:
    """The samples are parsed once, into a temporary file, so that length costs no memory."""
    file = TextFile.at(path, where, layout.encoding)
    form = form_of(file)
    eeg = [
        at for at in eeg_channels(form.names, by_name_alone=True) if not is_word(form.example[at])
    ]
    asked = {name.casefold() for name in layout.electrodes.values()}
    others = [at for at, n in enumerate(form.names) if _SENSOR.search(n) or n.casefold() in asked]
    columns = eeg + [at for at in others if at not in eeg]
    if not eeg:
        raise Unusable("no EEG channel")

    spool, clock, seconds_in = _Spool(len(columns)), Clock(), None
    for samples, stamps in _chunks(file, form, columns, len(eeg)):
        spool.write(samples)
        if stamps is not None and (seconds_in := seconds_in or _seconds_in_a_stamp(stamps, form)):
            clock.note(stamps * seconds_in)
    stated = _RATE.search(form.preamble)
    rate = float(stated[1]) if stated else clock.rate or layout.rate
    if layout.rate and rate and abs(layout.rate / rate - 1) < 0.2:
        rate = layout.rate  # The user knows what jitter blurs, but can't make 1 Hz into 256.
    if not spool.length:
        raise Unusable("no samples")
    if rate is None:
        raise AffectraError(
            f"{where} has no column of times, and doesn't say its sampling rate.\n"
            "  Give it with --rate HZ, or in a rate column of the table."
        )
    unit = _UNIT.search(form.names[eeg[0]])
    return Recording(
        *([form.names[at] for at in columns], range(len(eeg)), rate),
        *(clock.runs(spool.length, rate), spool.read),
        unit=unit[1] if unit else "uV" if "OpenBCI" in form.preamble else None,
        unread=[name for at, name in enumerate(form.names) if name and at not in columns],
    )


def _chunks(
    file: TextFile, form: Form, columns: Sequence[int], n_eeg: int
) -> Iterator[tuple[Floats, Floats | None]]:
    """Samples, (n, n_columns), and their timestamps if the file has any that can be read."""
    time = form.time
    stamp = "" if time is None else form.example[time]
    numeric = [*columns, time] if time is not None and is_number(stamp) else list(columns)
    lines, number = islice(file.lines(), form.lines_above, None), form.lines_above + 1
    while chunk := list(islice(lines, max(_CELLS_IN_A_CHUNK // len(form.example), 4096))):
        if not chunk[-1].endswith(("\n", "\r")) and len(chunk) > 1:
            widths = [len(cells_of(line, form.separator)) for line in chunk[-2:]]
            chunk = chunk[: -1 if widths[1] < widths[0] else None]  # The recorder was cut off.
        values, kept = _parsed(chunk, form, numeric, n_eeg, file.name, number)
        number += len(chunk)
        stamps = values[:, -1] if len(numeric) > len(columns) else None
        if time is not None and _TIME_OF_DAY.search(stamp):
            cells = ("".join(cells_of(line, form.separator)[time : time + 1]) for line in kept)
            stamps = np.fromiter(map(_seconds_of_day, cells), float)
        if len(values):
            yield values[:, : len(columns)], _filled(stamps)


def _parsed(
    lines: list[str], form: Form, columns: Sequence[int], n_eeg: int, name: str, first: int
) -> tuple[Floats, list[str]]:
    """The numbers of the lines that stand for a sample, and those lines."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        separator = form.separator.strip(" ") or None
        values = np.loadtxt(lines, float, None, separator, usecols=columns, ndmin=2, quotechar='"')
        if len(values) == len(lines) and not (np.abs(values) > 1e30).any():
            return values, lines
    # Marker rows, empty cells and decimal commas take the slower way, which also names a fault.
    rows, time = [cells_of(line, form.separator) for line in lines], form.time
    cells = [[row[at] if at < len(row) else "" for at in columns] for row in rows]

    def is_lost_sample(row: Sequence[str]) -> bool:
        """It has its time and nothing else, where a marker or another sensor would have more."""
        return len(row) > 1 and [at for at, cell in enumerate(row) if cell] == [time] * (
            time is not None
        )

    kept = [
        at
        for at, row in enumerate(rows)
        if row != form.names and (any(cells[at][:n_eeg]) or is_lost_sample(row))
    ]
    names = [form.names[at] for at in columns]
    values = read_matrix(
        [cells[at] for at in kept], names, lambda at: f"{name}, line {first + kept[at]}"
    )
    return values, [lines[at] for at in kept]


def _seconds_of_day(cell: str) -> float:
    """Dates are written in too many ways, and only midnight needs one: it counts as a break."""
    if not (time := _TIME_OF_DAY.search(cell)):
        return np.nan
    return int(time[1]) * 3600 + int(time[2]) * 60 + float(f"{time[3]}.{time[4] or 0}")


def _filled(stamps: Floats | None) -> Floats | None:
    """Some devices stamp only the first sample of each packet."""
    if stamps is None or not len(known := np.flatnonzero(np.isfinite(stamps))):
        return None
    return np.asarray(np.interp(np.arange(len(stamps)), known, stamps[known]))


def _seconds_in_a_stamp(stamps: Floats, form: Form) -> float | None:
    """None if they only count the samples."""
    assert form.time is not None
    if not is_number(form.example[form.time]):
        return 1.0
    if (since_1970 := float(np.median(stamps))) > 1e9:
        return next((s for s in _SECONDS_IN if since_1970 * s < 1e10), 1e-9)
    if plain(form.names[form.time]).endswith("_ms"):
        return 1e-3
    steps = np.diff(stamps)
    if not len(steps) or (steps == 1).all():
        return None
    step = float(np.median(steps) or steps.mean())
    return next((s for s in _SECONDS_IN if 1 / HIGHEST_RATE <= step * s <= 1 / LOWEST_RATE), 1.0)


class _Spool:
    """Samples in a temporary file."""

    def __init__(self, width: int) -> None:
        self.width, self.length, self._lock = width, 0, threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(1 << 21)  # noqa: SIM115 (closed with self)
        weakref.finalize(self, self._file.close)

    def write(self, samples: Floats) -> None:
        self._file.write(samples.astype(np.float32).tobytes())
        self.length += len(samples)

    def read(self, first: int, end: int, channels: Sequence[int]) -> Floats:
        with self._lock:
            self._file.seek(first * self.width * 4)
            content = self._file.read((end - first) * self.width * 4)
        return np.frombuffer(content, np.float32).reshape(-1, self.width)[:, list(channels)]

"""Headsets' text files: muse-lsl, Mind Monitor, OpenBCI, Emotiv, and plain columns."""

import csv
import re
import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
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
from affectra.eeg.recording import Recording
from affectra.errors import AffectraError

_LINES_SAMPLED, _CELLS_IN_A_CHUNK = 200, 1 << 18
_RATE = re.compile(r"sampl\w*[ _]?(?:rate|freq\w*)?\s*[:=]\s*(?:eeg_)?(\d+(?:\.\d+)?)", re.I)
_OPENBCI_CHANNELS = re.compile(r"Number of channels = (\d{1,3})")
_EMOTIV_LABELS = re.compile(r"labels:([^,]+)")
_TIME = re.compile(r"(unix_|lsl_)?time(_?stamps?)?(_(s|sec|seconds|ms|\d+hz))?|t|seconds")
_SENSOR = re.compile(r"eog|emg|ecg|ekg|ppg|gsr|eda|resp|pulse|aux", re.IGNORECASE)
_UNIT = re.compile(r"[(\[](\w+)[)\]]")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d.*")
_TIME_OF_DAY = re.compile(r"\d\d:\d\d:\d\d.*")


@dataclass(frozen=True)
class _Form:
    """How a file is laid out."""

    separator: str
    names: Sequence[str]
    lines_above: int
    """Before the first sample."""
    preamble: str
    first_cells: Sequence[str]


def read_headset_file(path: Path, layout: Layout, where: str) -> Recording:
    """The samples are parsed once, into a temporary file, so that length costs no memory."""
    file = TextFile.at(path, where, layout.encoding)
    form = _form_of(file)
    eeg = eeg_channels(form.names, by_name_alone=True)
    eeg = [at for at in eeg if at < len(form.first_cells) and not _is_word(form.first_cells[at])]
    asked = {name.casefold() for name in layout.electrodes.values()}
    others = [at for at, n in enumerate(form.names) if _SENSOR.search(n) or n.casefold() in asked]
    columns = eeg + [at for at in others if at not in eeg]
    if not eeg:
        raise Unusable("no EEG channel")
    time = next((at for at, name in enumerate(form.names) if _TIME.fullmatch(plain(name))), None)

    spool, clock = _Spool(len(columns)), Clock()
    seconds_in = None
    for samples, stamps in _chunks(file, form, columns, len(eeg), time):
        spool.write(samples)
        if stamps is not None:
            seconds_in = seconds_in or _seconds_in_a_stamp(stamps, form, time)
        if stamps is not None and seconds_in:
            clock.note(stamps * seconds_in)
    stated = _RATE.search(form.preamble)
    rate = float(stated[1]) if stated else clock.rate or layout.rate
    if layout.rate and rate and abs(layout.rate / rate - 1) < 0.2:
        rate = layout.rate  # The user knows what jitter blurs, but can't make 1 Hz into 256.
    if not spool.length:
        raise Unusable("no samples")
    if rate is None:
        raise AffectraError(
            f"{where} has no timestamps, and doesn't say its sampling rate.\n"
            "  Give it with --rate HZ, or in a rate column of the table."
        )
    unit = _UNIT.search(form.names[eeg[0]])
    return Recording(
        *([form.names[at] for at in columns], range(len(eeg)), rate),
        *(clock.runs(spool.length, rate), spool.read),
        unit=unit[1] if unit else "uV" if "OpenBCI" in form.preamble else None,
    )


def _form_of(file: TextFile) -> _Form:
    lines = [line.rstrip("\r\n") for line in islice(file.lines(), _LINES_SAMPLED)]
    body = "\n".join([line for line in lines if line.strip()][-10:])
    separator = next((mark for mark in "\t;|," if body.count(mark) >= body.count("\n") > 0), " ")
    separator = "," if separator == " " and " " not in body.strip() else separator
    rows = [_cells(line, separator) for line in lines]
    starts = (at for at, cells in enumerate(rows) if _holds_samples(cells, rows[at + 1 : at + 2]))
    if (first := next(starts, None)) is None:
        raise Unusable("no samples")
    preamble = "\n".join(lines[:first])
    header = next((cells for cells in reversed(rows[:first]) if any(cells)), [])
    if "OpenBCI" in preamble and all(is_number(c) and not float(c) for c in rows[first]):
        first += first + 1 < len(rows)  # Its fifth version writes zeros in place of a header.
    names = _names(header, preamble, rows[first])
    return _Form(separator, names, first, preamble, rows[first])


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        raise Unusable("unreadable file") from None
    return [cell.strip() for cell in cells]


def _is_word(cell: str) -> bool:
    return bool(cell) and cell.lower() != "nan" and not is_number(cell)


def _holds_samples(cells: Sequence[str], following: Sequence[Sequence[str]]) -> bool:
    numbers = sum(map(is_number, cells))
    fills_the_width = all(len(cells) >= len(other) / 2 for other in following)
    return numbers >= max(sum(map(_is_word, cells)), 1) and fills_the_width


def _names(header: Sequence[str], preamble: str, cells: Sequence[str]) -> list[str]:
    if labels := _EMOTIV_LABELS.search(preamble):
        return labels[1].split()
    if (count := _OPENBCI_CHANNELS.search(preamble)) and header[0].startswith("%"):
        names = ["Sample Index", *(f"EXG Channel {n}" for n in range(int(count[1])))]
        is_time = [is_number(cell) and abs(float(cell)) > 1e9 for cell in cells[len(names) :]]
        return names + ["Timestamp" if yes else "Other" for yes in is_time]
    if len(header) >= len(cells) / 2 and not header[0].startswith("%"):
        return [header[0].lstrip("# "), *header[1:]]
    return [f"Channel {number}" for number in range(1, len(cells) + 1)]


def _chunks(
    file: TextFile, form: _Form, columns: Sequence[int], n_eeg: int, time: int | None
) -> Iterator[tuple[Floats, Floats | None]]:
    """Samples, (n, n_columns), and their timestamps if the file has any that can be read."""
    stamp = form.first_cells[time] if time is not None and time < len(form.first_cells) else ""
    day = "1970-01-01 " if _TIME_OF_DAY.fullmatch(stamp) else "" if _DATE.fullmatch(stamp) else None
    numeric = [*columns, time] if time is not None and is_number(stamp) else list(columns)
    lines, number = islice(file.lines(), form.lines_above, None), form.lines_above + 1
    while chunk := list(islice(lines, max(_CELLS_IN_A_CHUNK // len(form.first_cells), 4096))):
        if not chunk[-1].endswith(("\n", "\r")) and len(chunk) > 1:
            widths = [len(_cells(line, form.separator)) for line in chunk[-2:]]
            chunk = chunk[: -1 if widths[1] < widths[0] else None]  # The recorder was cut off.
        values, kept = _parsed(chunk, form, numeric, n_eeg, file.name, number)
        number += len(chunk)
        stamps = values[:, -1] if len(numeric) > len(columns) else None
        if day is not None and time is not None:
            stamps = _dates([_cells(line, form.separator)[time : time + 1] for line in kept], day)
        if len(values):
            yield values[:, : len(columns)], _filled(stamps)


def _parsed(
    lines: list[str], form: _Form, columns: Sequence[int], n_eeg: int, name: str, first: int
) -> tuple[Floats, list[str]]:
    """The numbers of the lines that hold a sample, and those lines."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        separator = form.separator.strip(" ") or None
        values = np.loadtxt(lines, float, None, separator, usecols=columns, ndmin=2, quotechar='"')
        if len(values) == len(lines) and not (np.abs(values) > 1e30).any():
            return values, lines
    # Marker rows, empty cells and decimal commas take the slower way, which also names a fault.
    rows = [_cells(line, form.separator) for line in lines]
    cells = [[row[at] if at < len(row) else "" for at in columns] for row in rows]
    kept = [at for at, row in enumerate(cells) if any(row[:n_eeg]) and rows[at] != form.names]
    names = [form.names[at] for at in columns]
    values = read_matrix(
        [cells[at] for at in kept], names, lambda at: f"{name}, line {first + kept[at]}"
    )
    return values, [lines[at] for at in kept]


def _dates(cells: Sequence[Sequence[str]], day: str) -> Floats:
    texts = [day + cell[0].replace(",", ".") if cell and cell[0] else "NaT" for cell in cells]
    try:
        with warnings.catch_warnings(action="ignore"):  # About time zones, which cancel out.
            dates = np.array(texts, "datetime64[us]")
    except ValueError:
        raise Unusable("timestamps that aren't times") from None
    return np.asarray((dates - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _filled(stamps: Floats | None) -> Floats | None:
    """Some devices stamp only the first sample of each packet."""
    if stamps is None or not len(known := np.flatnonzero(np.isfinite(stamps))):
        return None
    return np.asarray(np.interp(np.arange(len(stamps)), known, stamps[known]))


def _seconds_in_a_stamp(stamps: Floats, form: _Form, time: int | None) -> float | None:
    """None if they only count the samples."""
    assert time is not None
    if not is_number(form.first_cells[time]):
        return 1.0
    if (since_1970 := float(np.median(stamps))) > 1e9:
        return next((s for s in (1.0, 1e-3, 1e-6) if since_1970 * s < 1e10), 1e-9)
    if plain(form.names[time]).endswith("_ms"):
        return 1e-3
    steps = np.diff(stamps)
    if not len(steps) or (steps == 1).all():
        return None
    return 1e-3 if np.median(steps) >= 0.25 else 1.0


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

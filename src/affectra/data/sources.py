"""What `predict` takes: besides tables, a lone text, recordings, and folders of either."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from affectra.data.readers import SUFFIXES, Source, read_table
from affectra.data.readers.memory import column_table
from affectra.data.recordings import HEADSET_TEXT, RECORDING_SUFFIXES, VIDEOS
from affectra.data.signals import is_array_with_rate
from affectra.data.table import Layout, Table
from affectra.errors import AffectraError, counted, listed
from affectra.progress import log

_KINDS = {suffix: kind for kind, suffixes in RECORDING_SUFFIXES.items() for suffix in suffixes}
_KINDS |= dict.fromkeys(SUFFIXES, "table") | {".npy": "sequence"}
_HEADSET_HEADER = re.compile(rb"^%OpenBCI|(?:TP9|AF3|Fp1)\W[^\n]*(?:TP10|AF4|Fp2)\W", re.IGNORECASE)
_NAMES_A_RECORDING = re.compile(rb"\.(?:edf|bdf|vhdr|set|fif|xdf|csv|tsv|txt)\b", re.IGNORECASE)


def tables_in(
    source: Source,
    layout: Layout,
    *,
    modalities: Sequence[str] = ("text",),
    document: bool = False,
    avoiding: str | os.PathLike[str] | None = None,
) -> list[Table]:
    """The tables for a model that reads `modalities`. Recordings in a row make one table.

    `avoiding` is the output file, which may not replace an input.
    """
    if isinstance(source, str) and "text" in modalities and not _names_a_path(source):
        source = [source]
    elif isinstance(source, str | os.PathLike):
        source = [Path(source)]
    if not (isinstance(source, list) and source and all(isinstance(s, Path) for s in source)):
        modality = _modality_of_items(source, modalities)
        return [read_table(source, layout, modality=modality, document=document)]
    found = [file for path in source for file in files_in(path)] if modalities[1:] else []
    recorded = (m for m in reversed(modalities) if any(_kind(file, m) == m for file in found))
    modality = next(recorded, modalities[0])
    files = [file for path in source for file in _files_for(modality, path, modalities)]
    if avoiding and Path(avoiding).resolve() in map(Path.resolve, files):
        raise AffectraError(f"{avoiding} is one of the inputs. Write the results somewhere else.")
    tables = []
    for are_tables, run in groupby(files, lambda file: _kind(file, modality) != modality):
        if are_tables:
            tables += [read_table(file, layout, document=document) for file in run]
        else:
            tables.append(column_table("the files", modality, list(map(str, run)), layout))
    return tables


def _modality_of_items(source: Source, modalities: Sequence[str]) -> str:
    """For a fused model, bare strings are texts, and bare arrays its first kind of recording."""
    first = source[0] if isinstance(source, list) and source else source
    is_array = hasattr(first, "__array_interface__") or is_array_with_rate(first)
    return modalities[bool(is_array and modalities[0] == "text" and modalities[1:])]


def labelled_source(source: Source, layout: Layout) -> Table:
    """A table, or recordings of EEG, which can bring their own labels."""
    if isinstance(source, str | os.PathLike) and recorded_modality([Path(source)]) == "eeg":
        files = [str(file) for file in files_in(Path(source)) if _kind(file) == "eeg"]
        return column_table(str(source), "eeg", files, layout)
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        raise AffectraError(
            f"{source} is a folder, and this takes a table of its files and their labels.\n"
            f"  `affectra import folders` makes one, from subfolders or from a --pattern of names."
        )
    return read_table(source, layout)


def recorded_modality(paths: Iterable[Path]) -> str | None:
    """The modality of the recordings among some files and folders, unless tables outnumber them."""
    kinds = Counter(_kind(file) for path in paths for file in files_in(path))
    commonest = max(RECORDING_SUFFIXES, key=kinds.__getitem__)
    return commonest if kinds[commonest] >= max(kinds["table"], 1) else None


def files_in(path: Path) -> list[Path]:
    """The tables and recordings in and under a folder, less hidden ones. Or else the path."""
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if _kind(file)
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    )


def is_headset_file(file: Path) -> bool:
    """Whether a text file is rows of numbers, where a table would hold words or name files."""
    if file.suffix.lower() not in HEADSET_TEXT or not file.is_file():
        return False
    with file.open("rb") as stream:
        lines = stream.read(1 << 16).replace(b"\0", b"").splitlines()[-40:]
    kinds = [_is_numbers(line) for line in lines if line.strip()]
    return sum(kinds) > len(kinds) / 2


def _is_numbers(line: bytes) -> bool:
    digits, letters = (len(re.findall(kind, line)) for kind in (rb"\d", rb"[A-Za-z]"))
    return digits > letters and not _NAMES_A_RECORDING.search(line)


def names_electrodes(file: Path) -> bool:
    """Whether a text file is plainly a headset's, when no model says what to expect."""
    if not is_headset_file(file):
        return False
    with file.open("rb") as stream:
        return bool(_HEADSET_HEADER.search(stream.read(2000)))


def _kind(file: Path, expected: str = "") -> str | None:
    if expected == "eeg" and is_headset_file(file):
        return "eeg"
    if expected == "video" and file.suffix.lower() in VIDEOS:
        return "video"
    return _KINDS.get(file.suffix.lower())


def _files_for(modality: str, path: Path, reads: Sequence[str]) -> Sequence[Path]:
    """A folder's recordings for a model that reads them, and otherwise its tables."""
    if not path.exists():
        raise AffectraError(f"{path} doesn't exist.")
    suffixes = (*RECORDING_SUFFIXES.get(modality, ()), *SUFFIXES)
    files = files_in(path)
    kinds = [_kind(file, modality) for file in files]
    kind = modality if modality in kinds else "table"
    chosen = [file for file, its in zip(files, kinds, strict=True) if its == kind]
    if not chosen:
        other = next(filter(None, kinds), None)
        mend = " For audio, use --model speech." if other == "audio" else ""
        raise AffectraError(
            f"{path} {'holds no' if path.is_dir() else 'is not a'} file that ends in "
            f"{listed(suffixes, 50)}.\n  The model reads {listed(reads)}.{mend}"
        )
    if passed := len(files) - len(chosen):
        what = "tables" if kind == "table" else f"{kind} files"
        log.info("%s: reading its %s, and not %s.", path, what, counted(passed, "other file"))
    return chosen


def _names_a_path(text: str) -> bool:
    """'reviews.csv' and 'data/' do. 'I lost my notes.txt' and 'data' don't.

    The checks of `os.path` never raise, as those of `Path` do for a text too long to be a name.
    """
    has_folder = ("/" in text or os.sep in text) and "://" not in text
    if text.lower().endswith((*_KINDS, ".pdf", ".docx")):
        return has_folder or len(text.split()) == 1 or os.path.isfile(text)  # noqa: PTH113
    return has_folder and any(map(str.isalnum, text)) and os.path.isdir(text)  # noqa: PTH112

"""Giving each of an importer's recordings a file, and a name that the table can hold."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from affectra.atomic import replacing
from affectra.data.signals import Signal


class FileNamer:
    """Signals and arrays are saved in a folder beside the table as they come."""

    def __init__(self, table: Path) -> None:
        self.table, self.folder = table, table.with_name(f"{table.stem}-files")
        self._count, self._latest = 0, (None, self.folder)

    def cell(self, value: Any) -> Any:
        if isinstance(value, Signal | np.ndarray):
            value = self._saved(value)
        if not isinstance(value, Path):
            return value
        path = value.parent.resolve() / value.name
        relative = Path(os.path.relpath(path, self.table.resolve().parent))
        # A name that a spreadsheet would run as a formula would be escaped, and so not be found.
        return "./" * str(relative).startswith(tuple("=+-@ ")) + relative.as_posix()

    def _saved(self, value: Any) -> Path:
        if value is not self._latest[0]:  # Rows in a run may cut their parts from one signal.
            self._count += 1
            is_signal = isinstance(value, Signal)
            path = self.folder / f"{self._count:05}{'_eeg.fif' if is_signal else '.npy'}"
            with replacing(path) as draft:
                _save_fif(value, draft) if is_signal else np.save(draft, value.astype(np.float32))
            self._latest = value, path
        return self._latest[1]


def _save_fif(signal: Signal, path: Path) -> None:
    """The corpora hold microvolts."""
    import mne

    info = mne.create_info(list(signal.channels), signal.rate, "eeg")
    mne.io.RawArray(signal.samples.T * 1e-6, info, verbose="error").save(path, verbose="error")

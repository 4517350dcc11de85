"""Recordings in memory: from NumPy arrays, Hugging Face's audio, or MNE's objects."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from affectra.arrays import Array
from affectra.data.table import Layout
from affectra.errors import AffectraError


class Annotation(NamedTuple):
    start: float
    duration: float
    text: str


@dataclass(frozen=True, eq=False)
class Signal:
    """A recording in memory."""

    samples: Array
    """(n_samples, n_channels)."""
    rate: float
    channels: tuple[str, ...] = ()
    unit: str | None = None
    annotations: tuple[Annotation, ...] = ()
    cut_from: int | None = None
    """The same for every epoch of one recording."""

    def __repr__(self) -> str:
        return f"<{len(self.samples) / self.rate:.2f} s at {self.rate:g} Hz>"


def as_signal(cell: Any, layout: Layout, place: str) -> Signal | None:
    """A cell as a signal, if it is an array, an (array, rate) pair or a Hugging Face audio dict."""
    if isinstance(cell, Signal):
        return cell
    if is_mne(cell):
        return mne_signal(cell, cell.get_data(), mne_annotations(cell))
    samples, rate = cell, layout.rate
    if isinstance(cell, dict) and "array" in cell:
        samples, rate = cell["array"], cell.get("sampling_rate", rate)
    elif is_array_with_rate(cell):
        samples, rate = cell
    if not isinstance(samples, np.ndarray | list):
        return None
    if not rate or not 0 < rate < math.inf:
        raise AffectraError(f"{place}: an array needs its sampling rate, as in rate=16000.")
    samples = np.asarray(samples)
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise AffectraError(f"{place}: a recording is an array of numbers with one or two axes.")
    samples = samples[:, None] if samples.ndim == 1 else samples
    return Signal(samples.T if 0 < len(samples) < samples.shape[1] else samples, float(rate))


def is_mne(item: Any) -> bool:
    """Whether this is MNE's `Raw` or `Epochs`, without importing MNE."""
    return hasattr(type(item), "get_channel_types") and hasattr(type(item), "get_data")


def mne_signal(native: Any, volts: Array, annotations: tuple[Annotation, ...] = ()) -> Signal:
    """From (n_channels, n_samples). Channels marked bad are missing values."""
    samples = np.where(np.isin(native.ch_names, native.info["bads"]), np.nan, volts.T)
    return Signal(samples, native.info["sfreq"], typed_names(native), "V", annotations, id(native))


def typed_names(native: Any) -> tuple[str, ...]:
    """MNE's channel names, with the type in brackets after any that isn't EEG."""
    pairs = zip(native.ch_names, native.get_channel_types(), strict=True)
    return tuple(name if kind == "eeg" else f"{name} ({kind})" for name, kind in pairs)


def mne_annotations(raw: Any) -> tuple[Annotation, ...]:
    marks = raw.annotations
    starts, texts = (marks.onset - raw.first_time).tolist(), map(str, marks.description)
    return tuple(map(Annotation, starts, marks.duration.tolist(), texts))


def is_array_with_rate(item: Any) -> bool:
    """Such as `soundfile.read` returns."""
    is_pair = isinstance(item, tuple) and len(item) == 2
    return is_pair and isinstance(item[0], np.ndarray) and np.isscalar(item[1])

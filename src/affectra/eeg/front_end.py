"""The front end for EEG: blocks of samples to clean windows, in the form that a model reads."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from affectra.arrays import Floats
from affectra.data.pieces import OK, VALUES, Pieces
from affectra.data.recordings import Excerpt, Unusable
from affectra.data.scanning import Scanner, Stretch
from affectra.eeg import features
from affectra.eeg.columns import Column, masked
from affectra.eeg.electrodes import mirrored_pairs
from affectra.eeg.reading import microvolts, opened
from affectra.eeg.recording import Block
from affectra.eeg.windows import FAULTS, band_passed, cleaned, faults, windows_of

Form = Literal["features", "covariances", "band-covariances", "samples"]
KINDS = ("entropy", "power", "relative", "asymmetry", "hjorth", "statistics")
_WIDTHS = {"hjorth": 3, "statistics": 4}
_MOST_BAD_CHANNELS = 0.5


@dataclass(frozen=True)
class Eeg(Scanner):
    kind: ClassVar[str] = "eeg"
    modalities: ClassVar[tuple[str, ...]] = ("eeg",)
    windowed: ClassVar[bool] = True

    electrodes: Sequence[str]
    sensors: Sequence[str] = ()
    """Other channels, such as EOG. They come after the electrodes, and are never rejected."""
    form: Form = "features"
    kinds: Sequence[str] = ("entropy",)
    rate: float = 128
    window: float = 2
    hop: float = 1
    low: float = 0.5
    high: float = 45
    reject: float = 500
    """A channel that passes this many microvolts in a window counts as missing there."""

    @property
    def channels(self) -> list[str]:
        return [*self.electrodes, *self.sensors]

    @cached_property
    def bands(self) -> features.Bands:
        """The standard ones, as far as the band-pass lets them through."""
        cut = {
            name: (max(low, self.low), min(high, self.high))
            for name, (low, high) in features.STANDARD_BANDS.items()
        }
        return {name: (a, b) for name, (a, b) in cut.items() if a < b} or {
            "all": (self.low, self.high)
        }

    def stretches(self, excerpt: Excerpt, timeline: bool) -> Iterator[Stretch]:
        recording, found = opened(excerpt), False
        blocks = microvolts(recording, excerpt, self.channels)
        for spans, pieces in excerpt.prepared or self.along(blocks, recording.rate):
            found = True
            yield Stretch(spans, self.without(pieces, excerpt.hidden))
        if not found:
            raise Unusable(f"no unbroken stretch of {self.window:g} s")

    def along(self, blocks: Iterable[Block], rate: float) -> Iterator[Stretch]:
        """Each window as soon as it is whole, from a file or a live stream."""
        if rate < 2 * self.high:
            raise Unusable(
                f"a rate of {rate:g} Hz, where the model needs {2 * self.high:g} or more"
            )
        for starts, raw in windows_of(blocks, rate, self.window, self.hop):
            clean = cleaned(raw, rate, self.low, self.high, round(self.window * self.rate))
            found = faults(raw, clean, self.reject)
            found[:, len(self.electrodes) :] *= found[:, len(self.electrodes) :] == 1
            kept = (found > 0).sum(axis=1) <= _MOST_BAD_CHANNELS * len(self.electrodes)
            status = [
                OK if good else f"{FAULTS[np.bincount(own[own > 0]).argmax()]} signal"
                for good, own in zip(kept.tolist(), found, strict=True)
            ]
            values = self._values(clean[kept], found[kept] > 0) if kept.any() else []
            spans = [(start, start + self.window) for start in starts.tolist()]
            yield Stretch(spans, Pieces.of(values, status))

    def without(self, pieces: Pieces, names: Collection[str]) -> Pieces:
        if self.form == "samples" and len(pieces):
            for band in self.bands.keys() & set(names):
                values = pieces.steps[VALUES]
                windows = values.reshape(len(pieces), -1, values.shape[1]).transpose(0, 2, 1)
                part = band_passed(windows, self.rate, *self.bands[band])
                pieces = pieces.with_values(values - part.transpose(0, 2, 1).reshape(values.shape))
        return masked(pieces, self.columns, names)

    @cached_property
    def columns(self) -> list[Column]:
        names = self.channels
        if self.form == "samples":
            return [Column((name,)) for name in names]
        if self.form != "features":
            pairs = list(zip(*np.triu_indices(len(names)), strict=True))
            bands = self.bands if self.form == "band-covariances" else [""]
            return [Column((names[a], names[b]), band) for band in bands for a, b in pairs]
        columns = []
        for kind in self.kinds:
            groups = mirrored_pairs(names) if kind == "asymmetry" else zip(range(len(names)))
            parts = [""] * _WIDTHS[kind] if kind in _WIDTHS else list(self.bands)
            columns += [Column(tuple(names[at] for at in g), p) for g in groups for p in parts]
        return columns

    def _values(self, windows: Floats, bad: Any) -> Any:
        """(n_windows, n_steps, n_columns), with missing values for what a bad channel gave."""
        windows[bad] = 0
        if self.form == "samples":
            windows[bad] = np.nan
            return windows.transpose(0, 2, 1)
        if self.form == "features":
            return self._features(windows, bad)[:, None]
        parts = [windows]
        if self.form == "band-covariances":
            parts = [band_passed(windows, self.rate, *band) for band in self.bands.values()]
        rows, columns = np.triu_indices(len(self.channels))
        halves = np.stack([features.shrunk_covariances(p)[:, rows, columns] for p in parts], axis=1)
        unknown = (bad[:, rows] | bad[:, columns])[:, None]
        return np.where(unknown, np.nan, halves).reshape(len(windows), 1, -1)

    def _features(self, windows: Floats, bad: Any) -> Floats:
        blank = np.where(bad, np.nan, 0).astype(np.float32)[..., None]
        power = features.band_power(windows, self.rate, self.bands) + blank
        entropy = features.differential_entropy(power, self.bands)
        left, right = np.reshape(mirrored_pairs(self.channels), (-1, 2)).astype(int).T
        compute: dict[str, Callable[[], Floats]] = {
            "entropy": lambda: entropy,
            "power": lambda: power,
            "relative": lambda: 2 * entropy - np.log(np.exp(2 * entropy).sum(2, keepdims=True)),
            "asymmetry": lambda: entropy[:, left] - entropy[:, right],
            "hjorth": lambda: features.hjorth(windows) + blank,
            "statistics": lambda: features.statistics(windows) + blank,
        }
        parts = [compute[kind]() for kind in self.kinds]
        return np.concatenate([part.reshape(len(windows), -1) for part in parts], axis=1)

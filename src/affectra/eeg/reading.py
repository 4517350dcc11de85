"""The one way in for EEG: any file or array, as blocks of microvolts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from affectra.data.recordings import HEADSET_TEXT, UNREADABLE, Excerpt, Unusable, existing
from affectra.data.signals import Signal
from affectra.data.table import Layout
from affectra.eeg.electrodes import eeg_channels, plain_name, positions_of
from affectra.eeg.formats import read_with_mne, read_xdf
from affectra.eeg.headsets import read_headset_file
from affectra.eeg.recording import Block, Recording, Run
from affectra.eeg.units import MICROVOLTS_IN, unit_of


def opened(excerpt: Excerpt) -> Recording:
    """The whole recording. A fault raises `Unusable`."""
    source, layout = excerpt.source, excerpt.layout
    if isinstance(source, Signal):
        return _in_memory(source)
    try:
        state = existing(source).stat()
        version = state.st_ino, state.st_size, state.st_mtime_ns
        renamed = tuple(layout.electrodes.items())
        return _open_file(source, version, layout.rate, layout.encoding, renamed)
    except OSError:
        raise Unusable(UNREADABLE) from None


def electrodes_of(recording: Recording, layout: Layout) -> list[str]:
    """The names of its EEG channels, as the user calls them."""
    ours = {plain_name(theirs).casefold(): name for name, theirs in layout.electrodes.items()}
    return [
        plain_name(ours[name.casefold()]) if name.casefold() in ours else name
        for at, name in enumerate(recording.names)
        if at in recording.eeg or name.casefold() in ours
    ]


def unit_in(recording: Recording, excerpt: Excerpt) -> str:
    return unit_of(recording.probes, recording.unit, excerpt.layout.unit, str(excerpt))


def microvolts(recording: Recording, excerpt: Excerpt, channels: Sequence[str]) -> Iterator[Block]:
    picks = positions_of(channels, recording.names, excerpt.layout.electrodes, str(excerpt))
    scale = MICROVOLTS_IN[unit_in(recording, excerpt)]
    for samples, time in recording.blocks(picks, excerpt.start, excerpt.end):
        yield Block(np.multiply(samples, scale, dtype=np.float64), time)


@lru_cache(maxsize=8)  # Many rows often cut their parts from one file.
def _open_file(
    path: Path,
    version: tuple[int, ...],
    rate: float | None,
    encoding: str | None,
    renamed: tuple[tuple[str, str], ...],
) -> Recording:
    if path.suffix.lower() in HEADSET_TEXT:
        layout = Layout(encoding=encoding, rate=rate, electrodes=dict(renamed))
        return read_headset_file(path, layout, str(path))
    return read_xdf(path) if path.suffix.lower() == ".xdf" else read_with_mne(path)


def _in_memory(signal: Signal) -> Recording:
    samples = signal.samples
    names = signal.channels or [f"Channel {n}" for n in range(1, samples.shape[1] + 1)]
    return Recording(
        *(names, eeg_channels(names), signal.rate, [Run(0, len(samples), 0.0)]),
        read=lambda first, end, channels: samples[first:end, list(channels)],
        unit=signal.unit,
        annotations=signal.annotations,
    )

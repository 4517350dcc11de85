"""Laboratory formats, through MNE and pyxdf."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from affectra.arrays import Array
from affectra.data.recordings import UNREADABLE, Unusable
from affectra.data.signals import Annotation, mne_annotations, typed_names
from affectra.eeg.clock import Clock
from affectra.eeg.electrodes import eeg_channels
from affectra.eeg.recording import Recording, Run

_ONE_AT_A_TIME = threading.Lock()  # MNE sets the level of its one logger around each call.


def read_with_mne(path: Path) -> Recording:
    import mne

    try:
        with _ONE_AT_A_TIME:
            raw = mne.io.read_raw(path, verbose="error")
            names = typed_names(raw) if raw.ch_names else ()
    except FileNotFoundError as error:
        raise Unusable(
            f"lacks its companion file {Path(error.filename or '').name}".strip()
        ) from None
    except Exception:  # Each of MNE's readers fails in its own way.
        if path.stem.endswith("epo"):
            raise Unusable("epochs, not a recording: pass mne.read_epochs(...) in Python") from None
        raise Unusable(UNREADABLE) from None
    if not names:
        raise Unusable("annotations only, and no signal")
    eeg = eeg_channels(names)
    # A channel whose unit MNE doesn't know stays in the file's numbers, among others in volts.
    typed = [at for at in eeg if names[at] == raw.ch_names[at]]
    bad = np.isin(raw.ch_names, raw.info["bads"])

    def read(first: int, end: int, channels: Sequence[int]) -> Array:
        try:
            with _ONE_AT_A_TIME:
                samples = raw.get_data(list(channels), first, end, verbose="error")
        except Exception:
            raise Unusable("truncated file") from None
        samples[bad[list(channels)]] = np.nan
        return np.asarray(samples.T)

    runs = [Run(0, int(raw.n_times), 0.0)]
    return Recording(names, typed or eeg, raw.info["sfreq"], runs, read, "V", mne_annotations(raw))


def read_xdf(path: Path) -> Recording:
    """The stream of EEG with the most samples, with any markers as annotations."""
    import pyxdf

    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)
    try:
        streams = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    except Exception:  # It raises a bare Exception for a file of another format.
        raise Unusable(UNREADABLE) from None
    signals = [
        s for s in streams if isinstance(s["time_series"], np.ndarray) and len(s["time_stamps"])
    ]
    if not signals:
        raise Unusable("no EEG channel")
    stream = max(
        signals, key=lambda s: (_field(s["info"], "type").lower() == "eeg", s["time_series"].size)
    )
    samples, times, clock = stream["time_series"], stream["time_stamps"], Clock()
    clock.note(times)
    rate = float(_field(stream["info"], "nominal_srate") or 0) or clock.rate or 0
    described = _children(stream["info"], "desc", "channels", "channel")
    names = [_field(channel, "label") for channel in described]
    if len(names) != samples.shape[1] or not all(names):
        names = [f"Channel {number}" for number in range(1, samples.shape[1] + 1)]
    marks = [
        Annotation(float(time - times[0]), 0.0, text)
        for other in streams
        if isinstance(other["time_series"], list)
        for time, (text, *_) in zip(other["time_stamps"], other["time_series"], strict=True)
    ]
    return Recording(
        *(names, eeg_channels(names), rate, clock.runs(len(samples), rate or 1)),
        read=lambda first, end, channels: samples[first:end, list(channels)],
        unit=_field(described[0], "unit") if described else None,
        annotations=sorted(marks),
    )


def _children(node: Any, *path: str) -> list[Any]:
    found = [node]
    for name in path:
        found = (found[0] or {}).get(name, []) if found else []
    return found


def _field(node: Any, name: str) -> str:
    return str(next(iter(_children(node, name)), None) or "")

"""EEG from Lab Streaming Layer, as the same blocks that a file gives."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from affectra.arrays import Floats
from affectra.data.table import Layout
from affectra.eeg.clock import Clock, lost_time
from affectra.eeg.electrodes import plain_names, positions_of
from affectra.eeg.recording import Block
from affectra.eeg.units import MICROVOLTS_IN, unit_of
from affectra.errors import AffectraError, listed
from affectra.progress import log

_SECONDS_TO_APPEAR, _SECONDS_TO_SETTLE = 30.0, 2.0


class _TimeLine:
    now = 0.0
    """Seconds from the first sample of the first connection."""


def connections(
    name: str, channels: Sequence[str], layout: Layout, wait: float | None
) -> Iterator[tuple[float, Iterator[Block]]]:
    """Each time that the stream appears, its rate and its blocks, until it stays away."""
    from mne_lsl import lsl

    at_first, later = (_SECONDS_TO_APPEAR, math.inf) if wait is None else (wait, wait)
    began, deadline, time_line = None, time.monotonic() + at_first, _TimeLine()
    log.info("Looking for the stream '%s'.", name)
    while time.monotonic() < deadline:
        if found := lsl.resolve_streams(1.0, name=name):
            inlet = lsl.StreamInlet(found[0], recover=False)
            try:
                inlet.open_stream(timeout=5)
                info = inlet.get_sinfo(timeout=5)
            except (TimeoutError, RuntimeError):
                continue
            log.info("Listening to '%s' at %g Hz.", name, info.sfreq)
            began = began or time.monotonic()
            time_line.now = max(time_line.now, round(time.monotonic() - began, 1))
            yield info.sfreq, _blocks(inlet, info, channels, layout, time_line)
            log.warning("The stream '%s' has stopped. Waiting for it.", name)
            deadline = time.monotonic() + later
    if began is None:
        others = listed(info.name for info in lsl.resolve_streams(1.0)) or "none"
        raise AffectraError(
            f"no stream '{name}' came in {at_first:g} s. Those that can be seen: {others}."
        )


def _blocks(
    inlet: Any, info: Any, channels: Sequence[str], layout: Layout, line: _TimeLine
) -> Iterator[Block]:
    where, rate, clock = f"the stream '{info.name}'", info.sfreq, Clock()
    names = [
        name or f"Channel {n}"
        for n, name in enumerate(info.get_channel_names() or [""] * info.n_channels, 1)
    ]
    picks = positions_of(channels, plain_names(names), layout.electrodes, where)
    claimed, scale = (info.get_channel_units() or [None] * len(names))[picks[0]], None
    is_new = True
    for samples, stamps in _chunks(inlet, round(_SECONDS_TO_SETTLE * rate)):
        own = samples[:, picks].astype(np.float64)
        scale = scale or MICROVOLTS_IN[unit_of([own], claimed, layout.unit, where)]
        breaks, steps = clock.note(stamps)
        for part, step in zip(np.split(own, breaks), [None, *steps.tolist()], strict=True):
            if step is not None:
                line.now, is_new = line.now + lost_time(step, rate), True
            if len(part):
                yield Block(part * scale, line.now if is_new else None)
                line.now, is_new = line.now + len(part) / rate, False


def _chunks(inlet: Any, least_at_first: int) -> Iterator[tuple[Floats, Floats]]:
    """Until the stream is lost. The first is long enough to show its unit and its jitter."""
    waiting: list[tuple[Floats, Floats]] = []
    least = least_at_first
    while True:
        try:
            samples, stamps = inlet.pull_chunk(timeout=0.05, max_samples=4096)
        except RuntimeError:
            return
        if len(stamps):
            waiting.append((samples.copy(), stamps.copy()))  # The inlet reuses its buffers.
        if waiting and sum(len(own) for _, own in waiting) >= least:
            yield np.concatenate([x for x, _ in waiting]), np.concatenate([t for _, t in waiting])
            waiting, least = [], 1

"""The sound track of M4A, WebM and video files, through FFmpeg's libraries."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from affectra.data.recordings import AFTER_THE_END, UNREADABLE, Excerpt, Unusable
from affectra.data.signals import Signal
from affectra.speech.decoding import SAMPLES_IN_A_BLOCK, SECONDS_MISSED, TRUNCATED

# Playlists are left out, since they name other files and addresses.
_FORMATS = "aac,aiff,amr,asf,avi,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,wav"
_STATE_THEIR_DURATION = ("mov", "matroska", "flv")
_SECONDS_TO_SETTLE = 0.5  # A decoder's first frames after a seek are incomplete.


def opened(path: Path) -> Any:
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    return av.open(f"file:{path}", options=options)


def packed_seconds(path: Path) -> float:
    """By its packets, since a container may state no duration, or a wrong one."""
    seconds = 0.0
    with suppress(av.FFmpegError), opened(path) as container:
        for packet in container.demux():
            seconds = max(seconds, float((packet.pts or 0) * (packet.time_base or 0)))
    return seconds


def sound_track(path: Path, excerpt: Excerpt) -> Iterator[Signal]:
    began = False
    try:
        with opened(path) as container:
            began = True
            if not container.streams.audio:
                raise Unusable("no sound track")
            yield from _within(excerpt, _blocks(container, excerpt.start))
    except av.FFmpegError:
        raise Unusable(TRUNCATED if began else UNREADABLE) from None


def _within(excerpt: Excerpt, blocks: Iterator[tuple[float, Signal]]) -> Iterator[Signal]:
    found = False
    for time, block in blocks:
        first = max(round((excerpt.start - time) * block.rate), 0)
        end = round(min((excerpt.end - time) * block.rate, len(block.samples)))
        if first < end:
            found = True
            yield Signal(block.samples[first:end], block.rate)
        if end < len(block.samples):
            return
    if excerpt.start and not found:
        raise Unusable(AFTER_THE_END)


def _blocks(container: Any, start: float) -> Iterator[tuple[float, Signal]]:
    """Each block with the time of its first sample, from some point before `start`."""
    stream = container.streams.audio[0]
    stream.cctx.thread_count = 1
    origin = float((stream.start_time or 0) * stream.time_base)
    origin *= origin > SECONDS_MISSED  # Less is the codec's delay, which decoding takes out.
    if seeks := start > _SECONDS_TO_SETTLE:
        container.seek(int((origin + start - _SECONDS_TO_SETTLE) / stream.time_base), stream=stream)
    time: float | None = None if seeks else 0.0
    queue = av.AudioFifo()

    def taken() -> Iterator[tuple[float, Signal]]:
        nonlocal time
        if frame := queue.read():
            yield time or 0.0, Signal(_samples(frame), frame.rate)
            time = (time or 0.0) + frame.samples / frame.rate

    for frame in _frames(container, stream):
        time = (frame.time or 0) - origin if time is None else time
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # The rate or the channels changed, as when a broadcast goes to stereo.
            yield from taken()
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= SAMPLES_IN_A_BLOCK:
            yield from taken()
    yield from taken()


def _frames(container: Any, stream: Any) -> Iterator[Any]:
    latest = {}
    for packet in container.demux():
        if packet.pts is not None:
            latest[packet.stream_index] = packet
        if packet.stream_index == stream.index:
            yield from packet.decode()
    ends = (float((p.pts + (p.duration or 0)) * p.time_base) for p in latest.values())
    is_stated = container.format.name.startswith(_STATE_THEIR_DURATION) and container.duration
    if is_stated and container.duration / av.time_base - max(ends, default=0) > SECONDS_MISSED:
        raise Unusable(TRUNCATED)


def _samples(frame: Any) -> Any:
    """(n_samples, n_channels) in float32, whatever the decoder gave."""
    if frame.format.name != "fltp":
        frame = av.AudioResampler("fltp").resample(frame)[0]
    return np.asarray(frame.to_ndarray()).T

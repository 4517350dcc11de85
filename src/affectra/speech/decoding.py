"""Audio files through libsndfile, and telling a whole file from one that was cut off."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import soundfile

from affectra.data.recordings import CONTAINERS, UNREADABLE, Excerpt, Unusable, existing
from affectra.data.signals import Signal
from affectra.errors import has_extra, require_extra

TRUNCATED = "truncated file"
SAMPLES_IN_A_BLOCK = 1 << 18
SECONDS_MISSED = 0.25
"""Encoders' padding makes a stated duration this unsure."""

# libsndfile reads what is there, and only notes in its log that more was promised.
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNFINISHED_OGG = "Junk after the last page"
_UNKNOWN_SIZE = 0x7F000000  # From here up, a size is the placeholder of a writer that streams.
_MP3_LENGTH_TAG = re.compile(rb"\0(?:Xing|Info)\0\0\0")
_BYTES_OF_TAGS = 4096


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read of a seekable file, which leaves a click in an MP3."""

    def seekable(self) -> bool:
        return False


def decoded(path: Path, excerpt: Excerpt) -> Iterator[Signal]:
    """By content, not by name: browsers save WebM as .wav, and phones MP4 as .mp3."""
    try:
        with existing(path).open("rb", buffering=0) as stream:
            yield from _decoded(stream, path, excerpt)
    except OSError:
        raise Unusable(UNREADABLE) from None


def stated_seconds(path: Path) -> float:
    """A recording's length, without decoding it. 0 if it can't be read."""
    with suppress(soundfile.LibsndfileError):
        if (facts := soundfile.info(path)).format != "MP3" or not has_extra("media"):
            return float(facts.duration)
    if not has_extra("media"):
        return 0.0
    from affectra.speech.containers import packed_seconds

    return packed_seconds(path)


def _decoded(stream: BinaryIO, path: Path, excerpt: Excerpt) -> Iterator[Signal]:
    try:
        file = _Sequential(os.dup(stream.fileno()))
    except soundfile.LibsndfileError:
        if path.suffix.lower() in CONTAINERS:
            require_extra("media", f"Reading {path.name}")
        if not has_extra("media"):
            raise Unusable(UNREADABLE) from None
        yield from _through_ffmpeg(path, excerpt)
        return
    with file:
        guessed = file.format == "MP3" and not _states_its_length(path)
        is_faster = file.subtype == "OPUS" and not excerpt.start  # By three times.
        if (guessed or is_faster) and has_extra("media"):
            yield from _through_ffmpeg(path, excerpt)
        else:
            yield from _blocks(file, excerpt, length_is_guessed=guessed)
            unread = path.stat().st_size - stream.tell()
            if guessed and excerpt.end * file.samplerate > file.frames and unread > _BYTES_OF_TAGS:
                require_extra("media", f"{path.name} doesn't state its length, so reading it all")
        if excerpt.end * file.samplerate > file.frames and _promises_more(file):
            raise Unusable(TRUNCATED)


def _blocks(file: _Sequential, excerpt: Excerpt, length_is_guessed: bool) -> Iterator[Signal]:
    position, end = excerpt.sample_bounds(file.samplerate, file.frames)
    try:
        if position:
            file.seek(position)
        while position < end:
            samples = file.read(min(end - position, SAMPLES_IN_A_BLOCK), "float32", always_2d=True)
            if not len(samples):
                break
            position += len(samples)
            yield Signal(samples, file.samplerate)
    except soundfile.LibsndfileError:
        raise Unusable(TRUNCATED) from None
    if end - position > SECONDS_MISSED * file.samplerate and not length_is_guessed:
        raise Unusable(TRUNCATED)


def _states_its_length(mp3: Path) -> bool:
    with mp3.open("rb") as stream:
        return bool(_MP3_LENGTH_TAG.search(stream.read(1 << 20)))


def _promises_more(file: _Sequential) -> bool:
    if chunk := _SHORT_CHUNK.search(file.extra_info):
        return int(chunk[2]) + 8 < int(chunk[1]) < _UNKNOWN_SIZE
    return _UNFINISHED_OGG in file.extra_info


def _through_ffmpeg(path: Path, excerpt: Excerpt) -> Iterator[Signal]:
    from affectra.speech.containers import sound_track

    return sound_track(path, excerpt)

"""The front end for speech: a recording to levelled utterances, in an encoder's form."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar, Literal

import numpy as np

from affectra.arrays import Floats
from affectra.data.pieces import OK, Pieces
from affectra.data.recordings import Excerpt, Unusable
from affectra.data.scanning import Scanner, Stretch
from affectra.speech import RATE
from affectra.speech.activity import has_voice, sound_frames, voice_frames
from affectra.speech.cleaning import LEVEL, denoised, is_silent, levelled
from affectra.speech.reading import audio_blocks, with_samples
from affectra.speech.segments import Segment, trimmed, utterances
from affectra.speech.spectra import HOP, frame_statistics, hazed, log_mel, mfcc

SILENT, TOO_SHORT, NO_SPEECH = "silent clip", "clip too short", "no speech"
SHORTEST_CLIP, LONGEST_CLIP = RATE // 5, 12 * RATE
"""In samples. A longer recording is heard an utterance at a time."""

Form = Literal["log-mel", "waveform", "log-mel+mfcc", "statistics"]


@dataclass(frozen=True)
class Speech(Scanner):
    kind: ClassVar[str] = "speech"
    modalities: ClassVar[tuple[str, ...]] = ("audio",)

    form: Form = "log-mel"
    n_mels: int = 80
    denoise: bool = False
    speech_only: bool = True
    """Whether a sound needs a voice in it to be scored. A model of laughs or cries takes any."""
    haze: bool = False

    def stretches(self, excerpt: Excerpt, timeline: bool) -> Iterator[Stretch]:
        for segments in self.segments(excerpt, timeline):
            starts = [excerpt.start + segment.first / RATE for segment in segments]
            ends = [at + len(s.samples) / RATE for at, s in zip(starts, segments, strict=True)]
            frames = [self.frames(segment.samples) for segment in segments]
            spans = list(zip(starts, ends, strict=True))
            yield Stretch(spans, Pieces.of(frames, [OK] * len(frames)))

    def parts(self, excerpt: Excerpt) -> Iterator[Excerpt]:
        for first, samples in chain.from_iterable(self.segments(excerpt, timeline=True)):
            start = excerpt.start + first / RATE
            yield with_samples(
                replace(excerpt, start=start, end=start + len(samples) / RATE), samples
            )

    def segments(self, excerpt: Excerpt, timeline: bool = False) -> Iterator[list[Segment]]:
        """The parts to score, some at a time. With none, it raises `Unusable`."""
        blocks = audio_blocks(excerpt)
        if not timeline:
            opening = read_opening(blocks)
            if len(opening) <= LONGEST_CLIP:
                yield [self._whole_clip(opening)]
                return
            blocks = chain([opening], blocks)
        heard, found = _Heard(), False
        active_frames = voice_frames if self.speech_only else sound_frames
        for segments in utterances(map(heard.note, blocks), active_frames):
            if audible := [segment for segment in segments if not is_silent(segment.samples)]:
                found = True
                yield audible
        if not found:
            raise Unusable(heard.status or (NO_SPEECH if self.speech_only else TOO_SHORT))

    def frames(self, samples: Floats) -> Floats:
        """(n_samples,) -> (n_frames, n_features), a frame every 10 ms or one of statistics."""
        samples = levelled(denoised(samples) if self.denoise else samples)
        samples = samples[: len(samples) // (2 * HOP) * 2 * HOP]  # Encoders take frames in pairs.
        if self.form == "waveform":
            return samples.reshape(-1, HOP) / LEVEL
        mels = log_mel(samples, self.n_mels)
        mels = hazed(mels) if self.haze else mels
        if self.form == "log-mel":
            return mels
        both = np.concatenate([mels, mfcc(mels)], axis=1)
        return both if self.form == "log-mel+mfcc" else frame_statistics(both)

    def _whole_clip(self, samples: Floats) -> Segment:
        heard = _Heard()
        heard.note(samples)
        if heard.status:
            raise Unusable(heard.status)
        if self.speech_only and not has_voice(samples):
            raise Unusable(NO_SPEECH)
        return trimmed(samples)


def read_opening(blocks: Iterator[Floats]) -> Floats:
    """The whole of a clip, or more than `LONGEST_CLIP` samples of a longer recording."""
    parts: list[Floats] = [np.zeros(0, np.float32)]
    for block in blocks:
        parts.append(block)
        if sum(map(len, parts)) > LONGEST_CLIP:
            break
    return np.concatenate(parts)


@dataclass
class _Heard:
    """Enough about the samples that went by to say why they held nothing."""

    count: int = 0
    silent: bool = True

    def note(self, block: Floats) -> Floats:
        self.count += len(block)
        self.silent = self.silent and (not len(block) or is_silent(block))
        return block

    @property
    def status(self) -> str:
        return TOO_SHORT if self.count < SHORTEST_CLIP else SILENT if self.silent else ""

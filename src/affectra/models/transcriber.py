"""Words from speech, with Whisper."""

import os
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice

import numpy as np
import torch
import transformers

from affectra.arrays import Floats
from affectra.data.dialogue import Turn, earlier_turns
from affectra.data.recordings import Excerpt, Unusable
from affectra.models.pretrained import loading, pretrained_config, pretrained_model
from affectra.speech import RATE
from affectra.speech.cleaning import levelled
from affectra.speech.front_end import Speech

_LONGEST, _IN_A_BATCH, _TOKENS_A_SECOND = 28 * RATE, 8, 8


class Transcriber:
    def __init__(self, name: str) -> None:
        self.model = pretrained_model(
            name, pretrained_config(name), transformers.AutoModelForSpeechSeq2Seq
        )
        with loading(name):
            self.processor = transformers.AutoProcessor.from_pretrained(
                name, trust_remote_code=False
            )
        self.name, self._lock = name, threading.Lock()
        if device := torch.accelerator.current_accelerator(check_available=True):
            self.model.to(device)
        elif torch.cpu.get_capabilities().get("avx512_bf16"):
            self.model.to(torch.bfloat16)

    def filled(
        self, texts: Sequence[str], excerpts: Sequence[Excerpt | None]
    ) -> tuple[list[str], list[str]]:
        """The texts, each empty one replaced by what its recording says; and why any can't be."""
        causes, said = [""] * len(texts), dict[int, list[str]]()

        def passages() -> Iterator[tuple[int, Floats]]:
            for row, (text, excerpt) in enumerate(zip(texts, excerpts, strict=True)):
                try:
                    yield from (
                        ((row, own) for own in _passages(excerpt))
                        if excerpt and not text.strip()
                        else ()
                    )
                except Unusable as cause:
                    causes[row] = str(cause)

        waiting = passages()
        while batch := list(islice(waiting, _IN_A_BATCH)):
            rows, clips = zip(*batch, strict=True)
            for row, words in zip(rows, self._words(clips), strict=True):
                said.setdefault(row, []).append(words.strip())
        heard = {row: " ".join(words) for row, words in said.items() if not causes[row]}
        return [
            Turn(heard.get(row, text), earlier_turns(text)) for row, text in enumerate(texts)
        ], causes

    @torch.no_grad()
    def _words(self, clips: Sequence[Floats]) -> list[str]:
        features = self.processor(
            list(clips), sampling_rate=RATE, return_tensors="pt"
        ).input_features
        # A limit by the length stops a model that has got stuck on one phrase.
        most = 12 + _TOKENS_A_SECOND * max(map(len, clips)) // RATE
        with self._lock, loading(self.name):
            ids = self.model.generate(
                features.to(self.model.device, self.model.dtype), max_new_tokens=most
            )
        return list(
            self.processor.batch_decode(
                ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        )


def transcriber(choice: bool | str | os.PathLike[str]) -> Transcriber:
    return _loaded("openai/whisper-base" if isinstance(choice, bool) else str(choice))


_loaded = cache(Transcriber)


def _passages(excerpt: Excerpt) -> Iterator[Floats]:
    """Only what holds a voice, since Whisper makes up words for silence and music."""
    waiting: list[Floats] = []
    for _, samples in chain.from_iterable(Speech().segments(excerpt)):
        if sum(map(len, waiting)) + len(samples) > _LONGEST:
            yield np.concatenate(waiting)
            waiting = []
        waiting.append(levelled(samples))
    yield np.concatenate(waiting)

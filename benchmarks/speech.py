"""Speech, on real data: python -m benchmarks.speech DATA [PART]...

Run `speed` and `memory` on an idle machine.
"""

import os
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
import transformers

import affectra
from affectra.evaluation.protocols import plan
from affectra.evaluation.splitter import Splitter
from affectra.experiments.folds import run_folds
from affectra.experiments.preparation import Study
from affectra.recipes import choose_recipe
from affectra.training.fitting import learner_for
from benchmarks.measuring import AFFECTRA, peak_megabytes, row, run, run_parts, score_row, seconds
from benchmarks.tables import speech_examples

_ONE_CLIP_IN = 11  # The stock classifier would take ten minutes over all of them.


def speed(data: Path, scratch: Path) -> None:
    folder, table = data / "speech" / "ravdess", data / "speech" / "ravdess.csv"
    clips = sorted(folder.iterdir())
    heard = {clip: soundfile.info(clip).duration for clip in clips}
    total, sample = sum(heard.values()), clips[::_ONE_CLIP_IN]
    stock = transformers.pipeline(
        "audio-classification", "facebook/wav2vec2-base-960h", device="cpu"
    )

    def classify(clips: list[Path]) -> None:
        for clip in clips:
            stock(soundfile.read(clip, dtype="float32")[0])

    classify(sample[:2])
    theirs = seconds(lambda: classify(sample)) * total / sum(map(heard.get, sample))
    row("stock classifier", f"{theirs:.0f} s", f"{total / theirs:.1f} x real time", "")

    def ours(title: str, taken: float) -> None:
        row(title, f"{taken:.1f} s", f"{total / taken:.0f} x real time", f"{theirs / taken:.1f} x")

    model = affectra.load("speech")
    model.predict(clips[:2])
    ours("predict, Python", seconds(lambda: model.predict(folder)))
    ours("predict, command line", seconds(lambda: run([*AFFECTRA, "predict", folder])))
    row(
        "one clip from a cold start",
        f"{seconds(lambda: run([*AFFECTRA, 'predict', clips[0]])):.2f} s",
    )
    with mock.patch.dict(os.environ, AFFECTRA_CACHE=str(scratch)):
        for title in ("evaluate, cold cache", "evaluate, again"):
            ours(title, seconds(lambda: run([*AFFECTRA, "evaluate", table, "--json"])))


def memory(data: Path, scratch: Path) -> None:
    clips = [soundfile.read(clip)[0] for clip in sorted((data / "speech" / "emodb").iterdir())]
    with soundfile.SoundFile(path := scratch / "long.wav", "w", 16_000, 1) as file:
        for clip in cycle(clips):
            file.write(np.pad(clip, 8000))
            if file.frames >= 3 * 3600 * 16_000:
                break
    peaks = []
    taken = seconds(
        lambda: peaks.append(peak_megabytes([*AFFECTRA, "predict", path, "--timeline"]))
    )
    row("a timeline of three hours", f"{taken:.0f} s", f"{peaks[0]:.0f} MB")


def bundled(data: Path, scratch: Path) -> None:
    for name, adapt in (("ravdess", None), ("ravdess", "subject"), ("mustard", None)):
        result = affectra.evaluate(data / "speech" / f"{name}.csv", "speech", adapt=adapt)
        score_row(f"speech, {name}, adapt {adapt}", result, "balanced_accuracy", "ece")


def fast(data: Path, scratch: Path) -> None:
    runs = ("ravdess", None), ("ravdess", "subject"), ("emodb", None), ("cremad", None)
    for name, adapt in runs:
        result = affectra.evaluate(data / "speech" / f"{name}.csv", adapt=adapt)
        score_row(f"fast, {name}, adapt {adapt}", result, "balanced_accuracy", "ece")


def best(data: Path, scratch: Path) -> None:
    """The first of RAVDESS's given folds, under both presets."""
    for preset in ("fast", "best"):
        study = _study(data, "ravdess", preset)
        splitter = Splitter(study.examples, seed=0)
        whole = plan(splitter)
        tested = run_folds(
            learner_for(study.recipe, splitter), replace(whole, folds=whole.folds[:1])
        )
        score_row(f"{preset}, ravdess, one fold", tested.score(), "balanced_accuracy", "ece")


def _study(data: Path, name: str, preset: str) -> Study:
    return Study.of(speech_examples(data, name), choose_recipe(["audio"], None, preset, {}))


if __name__ == "__main__":
    run_parts(__doc__, speed, memory, bundled, fast, best)

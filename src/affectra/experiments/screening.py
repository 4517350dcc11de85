"""A first look at every row's input: whether it can serve, and which recordings are copies."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from affectra.data.examples import Examples
from affectra.data.pieces import OK
from affectra.eeg.ready_made import NO_FEATURES, read_sequence
from affectra.errors import counted, listed
from affectra.evaluation.copies import similar_groups
from affectra.progress import log, progress_bar
from affectra.recipes.base import Recipe
from affectra.recipes.signals import Sensing
from affectra.recipes.speech import Hearing
from affectra.speech.survey import heard
from affectra.text.screening import screened
from affectra.threads import in_threads

_BYTES_KEPT_IN_MEMORY = 1 << 30  # Of decoded recordings, which later passes needn't read again.
_SAME_SOUND = 0.985

Screened = tuple[Examples, Sequence[str]]
"""The examples, with what was learned about them, and a status for each row."""


def screen(examples: Examples, recipe: Recipe) -> Screened:
    (modality,) = examples.inputs
    return _SCREENS[modality](examples, recipe)


def _text(examples: Examples, recipe: Recipe) -> Screened:
    return examples, [screened(text)[1] for text in examples.inputs["text"]]


def _audio(examples: Examples, recipe: Recipe) -> Screened:
    assert isinstance(recipe, Hearing)
    cells, impressions, room = list(examples.inputs["audio"]), [], _BYTES_KEPT_IN_MEMORY
    hear = partial(heard, speech_only=bool(recipe.speech_only))
    with progress_bar("Reading", len(cells)) as advance:
        for row, impression in enumerate(in_threads(hear, examples.inputs["audio"])):
            if room > 0 and impression.excerpt and impression.excerpt.loaded:
                cells[row], room = (
                    impression.excerpt,
                    room - impression.excerpt.loaded.samples.nbytes,
                )
            impressions.append(impression._replace(excerpt=None))
            advance(1)
    _, status, lengths, sketches = zip(*impressions, strict=True)
    copies = similar_groups(np.stack(sketches), np.array(lengths), _SAME_SOUND)
    groups = {**examples.groups, "copy": list(map(str, copies))}
    return replace(examples, inputs={"audio": cells}, groups=groups), status


def _eeg(examples: Examples, recipe: Recipe) -> Screened:
    assert isinstance(recipe, Sensing)
    look = partial(recipe.eeg("samples").scan, work=len)
    scans = list(in_threads(look, examples.inputs["eeg"]))
    windows = Counter(status for scan in scans for status in scan.span_status)
    if rejected := {status: count for status, count in windows.items() if status != OK}:
        causes = listed(f"{status}: {count:,}" for status, count in rejected.items())
        log.info(
            "Rejected %d of %s (%s).",
            sum(rejected.values()),
            counted(windows.total(), "window"),
            causes,
        )
    return examples, [scan.status for scan in scans]


def _features(examples: Examples, recipe: Recipe) -> Screened:
    return examples, [OK if cell else NO_FEATURES for cell in examples.inputs["features"]]


def _sequence(examples: Examples, recipe: Recipe) -> Screened:
    return examples, [read_sequence(cell)[1] for cell in examples.inputs["sequence"]]


_SCREENS: dict[str, Callable[[Examples, Recipe], Screened]] = {
    "text": _text,
    "audio": _audio,
    "eeg": _eeg,
    "features": _features,
    "sequence": _sequence,
}

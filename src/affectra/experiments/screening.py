"""A first look at every row's input: whether it can serve, and which recordings are copies."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from affectra.data.examples import Examples
from affectra.evaluation.copies import similar_groups
from affectra.progress import progress_bar
from affectra.recipes.base import Recipe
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


_SCREENS: dict[str, Callable[[Examples, Recipe], Screened]] = {"text": _text, "audio": _audio}

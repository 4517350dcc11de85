"""A first look at every row's input: whether it can serve, and which recordings are copies."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from affectra.arrays import numbered
from affectra.data.examples import Examples
from affectra.data.modalities import missing_cell
from affectra.data.pieces import OK
from affectra.data.recordings import Excerpt
from affectra.eeg.landmarks import overlapping
from affectra.eeg.ready_made import NO_FEATURES, read_sequence
from affectra.eeg.survey import looked_at
from affectra.errors import counted, listed
from affectra.evaluation.copies import linked, similar_groups
from affectra.evaluation.groups import merged
from affectra.evaluation.twins import WINDOWS
from affectra.progress import log, progress_bar
from affectra.recipes.base import Recipe
from affectra.recipes.signals import Sensing
from affectra.recipes.speech import Hearing
from affectra.speech.survey import heard
from affectra.text.screening import screened
from affectra.threads import in_threads
from affectra.video.front_end import Video

_BYTES_KEPT_IN_MEMORY = 1 << 30  # Of decoded recordings, which later passes needn't read again.
_MOST_WHOLE_COLUMNS = 10
_SAME_SOUND = 0.985

Screened = tuple[Examples, Sequence[str]]
"""The examples, with what was learned about them, and a status for each row."""


def screen(examples: Examples, recipe: Recipe) -> Screened:
    """A row can serve if any of its modalities can. The others then count as missing."""
    inputs, groups, notes, reasons = {}, dict(examples.groups), dict(examples.notes), []
    for modality in examples.inputs:
        own, status = _SCREENS[modality](examples.only(modality), recipe)
        pairs = zip(own.inputs[modality], status, strict=True)
        inputs[modality] = [cell if why == OK else missing_cell(modality) for cell, why in pairs]
        groups |= own.groups
        notes |= own.notes
        reasons.append(status)
        if len(examples.inputs) > 1 and (lost := Counter(s for s in status if s != OK)):
            causes = listed(f"{why}: {count:,}" for why, count in lost.items())
            pairs = zip(examples.inputs[modality], status, strict=True)
            first = next(
                (f" First is {c}." for c, why in pairs if why != OK and isinstance(c, Excerpt)), ""
            )
            log.info("%s without %s (%s).%s", counted(lost.total(), "row"), modality, causes, first)
    status = [
        OK if OK in own else "; ".join(dict.fromkeys(own)) for own in zip(*reasons, strict=True)
    ]
    return replace(examples, inputs=inputs, groups=groups, notes=notes), status


def _with_copies(examples: Examples, names: Iterable[object]) -> Examples:
    (modality,) = examples.inputs
    return replace(examples, groups={**examples.groups, f"copy-{modality}": list(map(str, names))})


def _text(examples: Examples, recipe: Recipe) -> Screened:
    texts = examples.inputs["text"]
    traits = {"the text's length": list(map(len, texts))}
    return replace(examples, notes=traits), [screened(text)[1] for text in texts]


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
    _, status, lengths, sketches, loudness, clipping = zip(*impressions, strict=True)
    copies = similar_groups(np.stack(sketches), np.array(lengths), _SAME_SOUND)
    traits = {"the clip's length": lengths, "loudness": loudness, "clipping": clipping}
    names = (copy if why == OK else None for copy, why in zip(copies, status, strict=True))
    return _with_copies(replace(examples, inputs={"audio": cells}, notes=traits), names), status


def _eeg(examples: Examples, recipe: Recipe) -> Screened:
    assert isinstance(recipe, Sensing)
    looks = list(
        in_threads(
            partial(
                looked_at,
                front_end=replace(recipe.eeg("samples"), form="features", kinds=["entropy"]),
            ),
            examples.inputs["eeg"],
        )
    )
    windows = Counter(status for look in looks for status in look.windows)
    if rejected := {status: count for status, count in windows.items() if status != OK}:
        causes = listed(f"{status}: {count:,}" for status, count in rejected.items())
        log.info(
            "Rejected %d of %s (%s).",
            sum(rejected.values()),
            counted(windows.total(), "window"),
            causes,
        )
    exact = numbered(cell and cell.digest() for cell in examples.inputs["eeg"])
    origins = numbered(cell and cell.origin for cell in examples.inputs["eeg"])
    pairs = overlapping([look.landmarks for look in looks])
    pairs = pairs[np.not_equal(*origins[pairs].T)]  # Within one recording, the times say it.
    copies = merged([exact, linked(pairs, len(looks))])
    traits: dict[str, Sequence[Any]] = {
        WINDOWS: [look.features for look in looks],
        "the EEG's length": [len(look.windows) for look in looks],
        "clipping in the EEG": [look.clipping for look in looks],
    }
    return replace(_with_copies(examples, copies), notes=traits), [look.status for look in looks]


def _features(examples: Examples, recipe: Recipe) -> Screened:
    """A few columns of whole numbers among measurements may be ratings, or stimuli's numbers."""
    cells, traits = examples.inputs["features"], {}
    if all(cells):
        whole = np.logical_and.reduce([cell.values == cell.values.round() for cell in cells])
        for at in np.flatnonzero(whole) if whole.sum() <= _MOST_WHOLE_COLUMNS else ():
            traits[f"the column '{cells[0].names[at]}'"] = [cell.values[at] for cell in cells]
    status = [OK if cell else NO_FEATURES for cell in cells]
    return replace(examples, notes=traits), status


def _sequence(examples: Examples, recipe: Recipe) -> Screened:
    return examples, [read_sequence(cell)[1] for cell in examples.inputs["sequence"]]


def _video(examples: Examples, recipe: Recipe) -> Screened:
    scans = in_threads(partial(Video(frames=1).scan, work=len), examples.inputs["video"])
    return examples, [scan.status for scan in scans]


_SCREENS: dict[str, Callable[[Examples, Recipe], Screened]] = {
    "text": _text,
    "audio": _audio,
    "video": _video,
    "eeg": _eeg,
    "features": _features,
    "sequence": _sequence,
}

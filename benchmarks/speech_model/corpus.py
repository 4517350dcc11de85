"""CREMA-D and EmoDB, as the frozen encoder hears them: each clip as it is, and augmented."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from affectra.arrays import Array, Floats, Ints
from affectra.atomic import replacing
from affectra.data.examples import Examples
from affectra.experiments.preparation import Study
from affectra.models.speech_encoder import SpeechNetwork
from affectra.progress import log
from affectra.recipes.speech import AudioTransformerRecipe
from affectra.training.embeddings import embedded
from affectra.training.hardware import Hardware
from benchmarks.tables import speech_examples

LABELS = ("anger", "disgust", "fear", "joy", "neutral", "sadness")
RECIPE = AudioTransformerRecipe(
    encoder="openai/whisper-base", layers=3, haze=True, speech_only=True, precision="float32"
)
VERSIONS = {"cremad": 3, "emodb": 8}
"""How many times each clip is heard. EmoDB is small, and the only dry and quiet room."""


@dataclass(frozen=True)
class Heard:
    """An entry for each version of each clip."""

    vectors: Floats
    classes: Ints
    source: Array
    speaker: Array
    clip: Array
    version: Ints
    """0 for the clip as it is."""

    def __getitem__(self, rows: Array) -> "Heard":
        return Heard(*(column[rows] for column in vars(self).values()))


def clips(data: Path, source: str) -> Examples:
    """The usable clips with one of the six labels. Copies go, since their labels disagree."""
    examples = Study.of(speech_examples(data, source), RECIPE).examples
    names = np.array(examples.targets.names)[examples.targets.classes]
    _, copy, counts = np.unique(examples.groups["copy"], return_inverse=True, return_counts=True)
    log.info("%s: %d clips are copies.", source, (counts[copy] > 1).sum())
    return examples[np.isin(names, LABELS) & (counts[copy] == 1)]


def hear(network: SpeechNetwork, data: Path, work: Path) -> Heard:
    parts = []
    for source, count in VERSIONS.items():
        examples = clips(data, source)
        classes = [LABELS.index(examples.targets.names[at]) for at in examples.targets.classes]
        names = [excerpt.source.stem for excerpt in examples.inputs["audio"]]
        for version in range(count):
            saved = work / f"{source}-{version}.npy"
            if not saved.exists():
                log.info("Encoding %s, version %d.", source, version)
                with replacing(saved) as draft:
                    np.save(draft, _vectors(network, examples, version))
            columns = classes, [source] * len(names), examples.groups["subject"], names
            parts.append((np.load(saved), *columns, [version] * len(names)))
    return Heard(*map(np.concatenate, zip(*parts, strict=True)))


def _vectors(network: SpeechNetwork, examples: Examples, version: int) -> Floats:
    inputs = examples.inputs
    pieces = RECIPE.varied(inputs, [version]) if version else RECIPE.front_end({}).prepare(inputs)
    return embedded(network, pieces, Hardware.chosen_by(RECIPE)).filled()

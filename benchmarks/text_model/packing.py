"""From the trained student to one bundle with two manifests: `text` and `text-fine`."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from affectra.arrays import Floats
from affectra.atomic import replacing
from affectra.data.targets import Targets
from affectra.evaluation.calibration import Calibration, fit_calibration, softmax
from affectra.evaluation.metrics import Outcome
from affectra.models.network import Network
from affectra.progress import log
from affectra.recipes.text import TransformerRecipe
from affectra.runtime.bundle import BUNDLED, FORMAT, GRAPH, Manifest, Part
from affectra.runtime.graph import Graph
from affectra.steps.chain import Steps
from affectra.text.subwords import Subwords
from affectra.training.bundling import write_model_files
from affectra.training.neural import TrainedNetwork
from benchmarks.text_model.corpus import BASIC, SOURCES, Corpus
from benchmarks.text_model.lessons import N_BASIC, SEED

_CARD = "MODEL_CARD.md"
_PRIOR_STRENGTHS = (0, 0.25, 0.5, 0.75, 1)


def pack(
    folder: Path, recipe: TransformerRecipe, front_end: Subwords, network: Network, corpus: Corpus
) -> None:
    dev = corpus[corpus.split == "dev"]
    pieces = front_end.prepare(dev.inputs)
    model = TrainedNetwork(network, torch.device("cpu"))
    exact = pieces.scored(model.outputs(pieces)).by_row()
    shift = _prior_shift(exact, corpus[corpus.split == "train"], dev)
    network.head.bias.data[:N_BASIC] += torch.from_numpy(shift)
    exact[:, :N_BASIC] += shift

    def comparable(outputs: Floats) -> Floats:
        return softmax(outputs[:, :N_BASIC])

    clear, reddit = dev.has_one_emotion, dev.source == SOURCES.index("goemotions")
    heads = {
        "text": (Targets("single-label", BASIC, dev.basic.round()), clear, 0),
        "text-fine": (Targets("multi-label", dev.fine_labels, dev.fine), reddit, N_BASIC),
    }
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / _CARD).write_bytes((folder / _CARD).read_bytes())
        english = replace(front_end, english_only=True)
        files = write_model_files(draft, english, Steps(), model, dev.inputs, comparable)
        exported = pieces.scored(Graph(draft / GRAPH).outputs(pieces)).by_row()
        for name, (targets, rows, first) in heads.items():
            own = np.s_[rows, first : first + len(targets.names)]
            calibration = fit_calibration(exported[own], targets[rows])
            scores = {
                side: Outcome.of(targets[rows], outputs[own], calibration).metrics()
                for side, outputs in (("validation", exported), ("validation_in_float32", exact))
            }
            log.info("%s: %s", name, scores)
            Manifest(
                format=FORMAT,
                task=targets.task,
                labels=targets.names,
                first_output=first,
                calibration=calibration,
                recipe=Part(recipe.name, asdict(recipe)),
                seed=SEED,
                training_data={
                    "name": "GoEmotions, BRIGHTER (English) and XED (English)",
                    "rows": {
                        "train": int((corpus.split == "train").sum()),
                        "validation": int(rows.sum()),
                    },
                },
                scores=scores,
                **files,
            ).write(draft / BUNDLED[name].name)


def _prior_shift(outputs: Floats, train: Corpus, dev: Corpus) -> Floats:
    """How far `text` leans to common emotions: what serves the three sources' dev rows best."""
    sources = range(len(SOURCES))
    prior = np.log(np.mean([train.basic[train.source == s].mean(axis=0) for s in sources], axis=0))

    def merit(strength: float) -> float:
        scores = []
        for source in sources:
            rows = dev.has_one_emotion & (dev.source == source)
            targets = Targets("single-label", BASIC, dev.basic[rows].round())
            shared = targets.counts > 0
            shifted = (outputs[rows, :N_BASIC] + strength * prior)[:, shared]
            metrics = Outcome.of(targets.only(shared), shifted, Calibration()).metrics()
            scores += [metrics["balanced_accuracy"], metrics["macro_f1"]]
        log.info("A prior of strength %g scores %s.", strength, np.round(scores, 3))
        return float(np.mean(scores))

    return (max(_PRIOR_STRENGTHS, key=merit) * prior).astype(np.float32)

"""Rebuild the bundled speech model: python -m benchmarks.speech_model DATA WORK

The encoder's outputs are kept in the folder WORK, so that a second run resumes. It prints the
model card's table.
"""

import argparse
import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from msgspec import structs

from affectra.arrays import Floats, numbered
from affectra.atomic import replacing
from affectra.data.readers import read_table
from affectra.data.table import Layout
from affectra.data.targets import Targets
from affectra.evaluation.calibration import Calibration, fit_calibration
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.statistics import intervals
from affectra.models.ridge import Affine
from affectra.models.speech_encoder import SpeechNetwork
from affectra.progress import log
from affectra.runtime.bundle import BUNDLED, FORMAT, MANIFEST, Manifest, Part
from affectra.steps.chain import Steps
from affectra.training.bundling import write_model_files
from affectra.training.neural import TrainedNetwork
from benchmarks.speech_model.corpus import LABELS, RECIPE, Heard, hear
from benchmarks.tables import speech_examples

C, N_FOLDS = 0.5, 5
_CARD = "MODEL_CARD.md"
_AGE_GROUPS = {"20 to 29": range(20, 30), "30 to 49": range(30, 50), "50 to 74": range(50, 75)}


def targets_of(heard: Heard) -> Targets:
    return Targets("single-label", LABELS, np.eye(len(LABELS), dtype=np.float32)[heard.classes])


def fit_head(network: SpeechNetwork, heard: Heard) -> Affine:
    network.fit_scaling(heard.vectors)
    (head,) = Affine.ridges(network.scaled(heard.vectors), targets_of(heard), [C], balance=1)
    return head


def held_out_outputs(network: SpeechNetwork, heard: Heard) -> Floats:
    """Each clip's outputs from a head that never heard its speaker."""
    outputs = np.empty((len(heard.classes), len(LABELS)), np.float32)
    folds = numbered(heard.speaker) % N_FOLDS
    for fold in range(N_FOLDS):
        log.info("Fold %d of %d.", fold + 1, N_FOLDS)
        head = fit_head(network, heard[folds != fold])
        outputs[folds == fold] = network.scaled(heard.vectors[folds == fold]) @ head.weights
        outputs[folds == fold] += head.bias
    return outputs


def print_scores(heard: Heard, outcome: Outcome, data: Path) -> None:
    people = read_table(data / "speech" / "cremad_meta" / "VideoDemographics.csv", Layout())
    known = {f"actor{actor}": (int(age), sex) for _, (actor, age, sex, *_) in people.rows()}
    ages, sexes = zip(*(known.get(speaker, (0, "")) for speaker in heard.speaker), strict=True)
    as_is, crema = heard.version == 0, heard.source == "cremad"
    for title, rows in {
        "CREMA-D": crema & as_is,
        **{sex.lower(): as_is & (np.array(sexes) == sex) for sex in ("Female", "Male")},
        **{f"aged {name}": as_is & np.isin(ages, span) for name, span in _AGE_GROUPS.items()},
        "CREMA-D, augmented": crema & ~as_is,
        "EmoDB": ~crema & as_is,
    }.items():
        speakers = numbered(heard.speaker[rows])
        low, high = intervals(outcome[rows], speakers, seed=0)["balanced_accuracy"]
        score = f"{outcome[rows].main_score():.3f} [{low:.2f}, {high:.2f}]"
        print(f"| {title} | {speakers.max() + 1} | {score} |")


def pack(network: SpeechNetwork, calibration: Calibration, record: dict, data: Path) -> None:
    folder = BUNDLED["speech"].parent
    # Both rooms set the int8 scales.
    cells = [speech_examples(data, name).inputs["audio"] for name in ("cremad", "emodb")]
    inputs = {"audio": [*cells[0][::113], *cells[1][::9]]}
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / _CARD).write_bytes((folder / _CARD).read_bytes())
        files = write_model_files(
            *(draft, RECIPE.front_end({}), Steps(), TrainedNetwork(network, torch.device("cpu"))),
            *(inputs, lambda outputs: calibration.estimates(outputs, "single-label")),
        )
        Manifest(
            format=FORMAT,
            task="single-label",
            labels=LABELS,
            calibration=calibration,
            recipe=Part(RECIPE.name, asdict(RECIPE)),
            seed=0,
            **record,
            **files,
        ).write(draft / MANIFEST)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)

    network = RECIPE.network(len(LABELS))
    heard = hear(network, arguments.data, arguments.work)
    outputs, targets = held_out_outputs(network, heard), targets_of(heard)
    # On the augmented versions too, so that it is no surer than other rooms allow.
    calibration = fit_calibration(outputs, targets)
    calibration = structs.replace(calibration, centre=tuple(outputs.mean(axis=0).tolist()))
    outcome, as_is = Outcome.of(targets, outputs, calibration), heard.version == 0
    print_scores(heard, outcome, arguments.data)

    head = fit_head(network, heard)
    network.set_head(head.weights, head.bias)
    record = {
        "training_data": {"name": "CREMA-D and EmoDB", "rows": {"train": int(as_is.sum())}},
        "scores": {"validation": outcome[as_is].metrics()},
    }
    pack(network, calibration, record, arguments.data)


if __name__ == "__main__":
    main()

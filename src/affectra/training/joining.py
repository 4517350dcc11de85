"""Training the fusion network over frozen tokens and then, if asked, with its encoders."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from affectra.arrays import Array, Ints, members
from affectra.data.pieces import Pieces
from affectra.data.streams import Streams
from affectra.evaluation.splitter import Fold
from affectra.models.fusion import TunedFusion
from affectra.runtime.fusing import firsts, streams_in
from affectra.training.fusion import FusionLearner, Joint, Members, readings_of
from affectra.training.learner import Fitted
from affectra.training.losses import Objective
from affectra.training.neural import TrainedNetwork, lesson_of
from affectra.training.probe import ProbeLearner
from affectra.training.trainer import Trainer

_ROWS_SAMPLED, _STEPS_OF_PATIENCE = 500, 100


def fit_jointly(
    learner: FusionLearner,
    learners: Members,
    fitted: Mapping[str, Fitted],
    fold: Fold,
    checkpoint: Path | None,
) -> tuple[Joint, Members]:
    """It validates on the members' first inner fold. Returns new learners if it tuned any."""
    recipe, targets = learner.recipe, learner.examples.targets
    sides = [fold.seen[own] for own in learner.splitter.inner_folds(fold.seen)[0]]
    samples = {}
    for name, reading in firsts(readings_of(fitted, fold.seen)).items():
        known = [tokens for tokens in reading.stream if tokens is not None]
        samples[name] = np.concatenate(known[:: len(known) // _ROWS_SAMPLED + 1])
    widths = {name: sample.shape[1] for name, sample in samples.items()}
    streams = [streams_in(readings_of(fitted, rows), widths) for rows in sides]
    objective = Objective.of(targets[sides[0]], recipe.balance)

    torch.manual_seed(learner.seed)
    network = recipe.fusion(samples, len(targets.names))
    lesson = lesson_of(objective, *zip(streams, (targets[rows] for rows in sides), strict=True))
    # What only two modalities together say takes some steps to show, however small the table.
    patience = max(recipe.patience, _STEPS_OF_PATIENCE * recipe.batch_size // len(sides[0]))
    schedule = replace(recipe, precision="float32", patience=patience)
    trainer = Trainer(network, lesson, schedule, learner.seed)
    history = trainer.fit(checkpoint)

    tunable = {
        n: own for n, own in learners.items() if isinstance(own, ProbeLearner) and n != "video"
    }
    if recipe.tuning_epochs and tunable:
        probes = {name: deepcopy(own.frozen) for name, own in tunable.items()}
        if "audio" in probes:
            probes["audio"].encoder.freeze(0.5)  # type: ignore[operator]
        raw = {name: own.pieces for name, own in tunable.items()}
        streams = [_with_raw(own, raw, rows) for own, rows in zip(streams, sides, strict=True)]
        lesson = lesson_of(objective, *zip(streams, (targets[rows] for rows in sides), strict=True))
        rates = {"learning_rate": recipe.tuning_rate, "head_learning_rate": 20 * recipe.tuning_rate}
        schedule = replace(recipe, epochs=recipe.tuning_epochs, batch_size=16, **rates)  # type: ignore[arg-type]
        tuning = Trainer(TunedFusion(network, probes), lesson, schedule, learner.seed)
        history = history + tuning.fit(
            checkpoint and checkpoint.with_stem(f"{checkpoint.stem}-tuning")
        )
        learners = {**learners, **{name: own.over(probes[name]) for name, own in tunable.items()}}
        for name in tunable:  # The other inner folds' rows have now taught the encoder.
            learners[name].splitter = learners[name].splitter.over(learners[name].examples)
            learners[name].splitter.enough_held_out = 1

    objective.fold_into(network.head)
    return Joint(
        TrainedNetwork(network, trainer.hardware.device), widths, sides[1], history
    ), learners


def _with_raw(streams: Streams, raw: Mapping[str, Pieces], rows: Ints) -> Streams:
    """With what some encoders read in place of their tokens: each row's longest piece."""
    columns = {name: own for name, own in streams.streams.items() if name not in raw}
    blanks = dict(streams.blanks)
    for modality, every in raw.items():
        pieces = every[rows]
        longest = [own[pieces.lengths[own].argmax()] for own in members(pieces.rows)]
        for name in every.steps:
            arrays = pieces.split(name)
            stream: list[Array | None] = [None] * len(rows)
            for at in longest:
                stream[pieces.rows[at]] = arrays[at]
            columns[f"{modality}_{name}"] = stream
            blanks[f"{modality}_{name}"] = every.steps[name][: every.lengths[0]]
    return Streams.beside(columns, blanks)

"""Which electrodes and bands matter, and how few electrodes are enough."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any

import msgspec
import numpy as np

from affectra.arrays import Floats, Ints
from affectra.data.examples import Examples
from affectra.eeg.columns import Ablatable
from affectra.errors import AffectraError
from affectra.evaluation.findings import Finding
from affectra.evaluation.metrics import MAIN_METRIC, Outcome
from affectra.evaluation.protocols import plan
from affectra.evaluation.splitter import NO_ROWS, Plan, Splitter
from affectra.evaluation.tested import Tested
from affectra.experiments.folds import run_folds
from affectra.experiments.preparation import Study
from affectra.progress import log, quietly
from affectra.recipes.base import Recipe
from affectra.results import Result
from affectra.training.fitting import learner_for
from affectra.training.learner import Learner


class Importance(msgspec.Struct, frozen=True):
    name: str
    drop: float
    """In the mean probability of the true label, or in concordance, when it is left out."""
    spread: float
    """The deviation of that from fold to fold."""


class Subset(msgspec.Struct, frozen=True):
    count: int
    score: float
    interval: tuple[float, float] | None
    channels: list[str]
    """The best so many overall. For the score, each fold chose its own."""


class ChannelRanking(Result, frozen=True):
    model: str
    protocol: str
    metric: str
    chance: float
    above_chance: bool
    channels: list[Importance]
    bands: list[Importance]
    curve: list[Subset]
    chosen: list[str]
    """The fewest electrodes whose score is within a point of the best."""
    findings: list[Finding]

    @property
    def verdict(self) -> str:
        if not self.above_chance:
            return (
                "With every electrode the score is not above chance, so the ranking means little."
            )
        return (
            f"{len(self.chosen)} of {len(self.channels)} electrodes come within a point of the "
            f"best score. To train on them, pass --channels {','.join(self.chosen)}"
        )


def rank_channels(
    table: Examples, recipe: Recipe, protocol: str | None, n_folds: int, adapt: bool, seed: int
) -> ChannelRanking:
    study = Study.of(table, recipe)
    splitter = Splitter(study.examples, seed)
    chosen, learner = plan(splitter, protocol, n_folds), learner_for(study.recipe, splitter, adapt)
    if (
        len(table.inputs) > 1
        or not isinstance(learner.front_end, Ablatable)
        or not learner.front_end.electrodes
    ):
        raise AffectraError(
            f"{table.source} has no electrodes to rank.\n"
            "  Give raw EEG alone, or features with names such as AF3_alpha."
        )
    findings = study.announce(splitter, chosen)
    electrodes, bands = list(learner.front_end.electrodes), list(learner.front_end.bands)
    counts = sorted(
        {len(electrodes), *(n for n in (1, 2, 3, 4, 6, 8, 16, 32, 64) if n < len(electrodes))}
    )
    drops, tested = [], []
    for number, fold in enumerate(chosen.folds, start=1):
        log.info("Ranking, fold %d of %d.", number, len(chosen.folds))
        with quietly():
            drops.append(_drops(learner, fold.seen, electrodes + bands))
            order = [electrodes[at] for at in np.argsort(-drops[-1][: len(electrodes)])]
            alone = Plan(chosen.protocol, [fold])
            tested.append([run_folds(_without(learner, order[n:]), alone) for n in counts])

    by_electrode, by_band = np.split(np.array(drops), [len(electrodes)], axis=1)
    ranked, metric = _ranked(electrodes, by_electrode), MAIN_METRIC[table.targets.task]
    pooled = [Tested.joined(parts) for parts in zip(*tested, strict=True)]
    curve = [
        Subset(n, score.metrics[metric], score.intervals.get(metric), [e.name for e in ranked[:n]])
        for n, score in zip(counts, (each.score() for each in pooled), strict=True)
    ]
    enough = next(s for s in curve if s.score >= max(each.score for each in curve) - 0.01)
    whole = pooled[-1].evaluation(None, None, {}, [])
    return ChannelRanking(
        *(recipe.name, chosen.protocol, metric, whole.chance, whole.above_chance),
        *(ranked, _ranked(bands, by_band), curve, enough.channels, findings),
    )


def _drops(learner: Learner[Any], rows: Ints, names: Sequence[str]) -> Floats:
    """What leaving out each name costs, on inner folds of the rows."""
    assert isinstance(learner.front_end, Ablatable)
    splitter, drops = learner.splitter, []
    for train, held in splitter.inner_folds(rows):
        fitted, own = learner.fit(splitter.fold(rows[train], NO_ROWS, NO_ROWS)), rows[held]
        pieces, merits = learner.pieces[own], []
        targets = learner.examples.targets[own][pieces.rows]
        for hidden in [(), *zip(names)]:
            ready = fitted.steps.apply(
                learner.front_end.without(pieces, hidden), learner.subjects(own)
            )
            merits.append(
                Outcome.of(targets, fitted.model.outputs(ready), fitted.calibration).soft_score()
            )
        drops.append(merits[0] - np.array(merits[1:]))
    return np.asarray(np.mean(drops, axis=0))


def _without(learner: Learner[Any], names: Collection[str]) -> Learner[Any]:
    assert isinstance(learner.front_end, Ablatable)
    reduced = copy(learner)
    reduced.pieces = learner.front_end.without(learner.pieces, names)
    return reduced


def _ranked(names: Sequence[str], drops: Floats) -> list[Importance]:
    found = map(Importance, names, drops.mean(axis=0).tolist(), drops.std(axis=0).tolist())
    return sorted(found, key=lambda importance: -importance.drop)

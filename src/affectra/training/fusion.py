"""Fitting a fused model: its members, a network over their tokens, and a blend of them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from affectra.arrays import Floats, Ints
from affectra.data.pieces import Scores, Trained
from affectra.data.streams import Streams
from affectra.evaluation.blending import Blend, Weighing, weighed, with_network
from affectra.evaluation.splitter import Fold
from affectra.recipes.fusion import FusionRecipe
from affectra.recipes.text import TfidfRecipe
from affectra.runtime.fusing import Fuser, Reading, firsts, only, streams_in
from affectra.training.estimators import TfidfMember
from affectra.training.learner import Fitted, Learner

Members = Mapping[str, Learner[Any]]
"""By the name of each one's folder, which begins with its modality."""


class Joint(NamedTuple):
    """The fusion network, and the rows on which its epoch was chosen."""

    network: Trained
    widths: dict[str, int]
    rows: Ints
    history: Sequence[Any]


@dataclass(frozen=True, kw_only=True)
class FittedFusion(Fitted):
    """Its front end, steps and model are only its first member's."""

    learners: Members
    members: Mapping[str, Fitted]
    fuser: Fuser
    network: Trained | None

    @property
    def is_windowed(self) -> bool:
        return False

    def streams(self, rows: Ints) -> Streams:
        return streams_in(readings_of(self.members, rows), self.fuser.widths)


def readings_of(members: Mapping[str, Fitted], rows: Ints) -> list[Reading]:
    return [Reading.of(own.front_end.modalities[0], own.scores(rows)) for own in members.values()]


class FusionLearner(Learner[FusionRecipe]):
    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        learners, joint = self._members, None
        members = {name: learner.fit(fold) for name, learner in learners.items()}
        if self.recipe.joins:
            from affectra.training.joining import fit_jointly

            joint, tuned = fit_jointly(self, learners, members, fold, checkpoint)
            if tuned is not learners:
                learners, members = tuned, {name: own.fit(fold) for name, own in tuned.items()}
        rows = reduce(np.intersect1d, [own.held[0] for own in members.values() if own.held])
        held = self._held_out(members, rows)
        judged = np.flatnonzero(np.isin(rows, joint.rows) if joint else rows >= 0)
        blend = self._blend(held, rows, judged, joint)
        fuser = Fuser(
            blend, joint.network.outputs if joint else None, joint.widths if joint else {}
        )

        def scores(rows: Ints) -> Scores:
            return fuser.scores(readings_of(members, rows))

        first = next(iter(members.values()))
        fitted = FittedFusion(
            *(first.front_end, type(first.steps)(), first.model, scores),
            history=joint.history if joint else (),
            views=lambda rows: fuser.views(readings_of(members, rows), self.seed),
            learners=learners,
            members=members,
            fuser=fuser,
            network=joint.network if joint else None,
        )
        return self.calibrated(
            fitted, rows[judged], fuser.scores([own.taken(judged) for own in held])
        )

    @cached_property
    def _members(self) -> Members:
        from affectra.training.fitting import learner_for

        members: dict[str, Learner[Any]] = {}
        for modality in self.examples.inputs:
            splitter = self.splitter.over(self.examples.only(modality))
            for at, recipe in enumerate(self.recipe.members(modality)):
                learner = (
                    TfidfMember(recipe, splitter)
                    if isinstance(recipe, TfidfRecipe)
                    else learner_for(recipe, splitter)
                )
                learner.keeps_tokens = self.recipe.joins and not at
                members[f"{modality}-{recipe.name}" if at else modality] = learner
        return members

    def _held_out(self, members: Mapping[str, Fitted], rows: Ints) -> list[Reading]:
        """With each member's outputs from before it saw the rows."""
        readings = []
        for own, reading in zip(members.values(), readings_of(members, rows), strict=True):
            assert own.held
            outputs = np.empty((len(self.examples), reading.outputs.shape[1]), np.float32)
            outputs[own.held[0]] = own.held[1]
            readings.append(reading._replace(outputs=outputs[rows]))
        return readings

    def _blend(
        self, held: Sequence[Reading], rows: Ints, judged: Ints, joint: Joint | None
    ) -> Blend:
        """For each pattern of modalities, as if the rows had only those."""
        modalities, targets = list(self.examples.inputs), self.examples.targets[rows]
        each: Floats = np.stack([own.outputs for own in held], axis=1)
        found = [Weighing(np.zeros(len(held) + 1), np.zeros(len(targets.names)))]
        for pattern in range(1, 2 ** len(modalities)):
            kept = [name for bit, name in enumerate(modalities) if pattern >> bit & 1]
            used = np.array([own.modality in kept for own in held])
            late = weighed(each, targets, used, self.recipe.balance)
            if not joint:
                found.append(late._replace(weights=np.r_[late.weights, 0]))
                continue
            whole = np.all(
                [~np.isnan(firsts(held)[name].outputs[judged, 0]) for name in kept], axis=0
            )
            own_rows = judged[whole]
            streams = streams_in([own.taken(own_rows) for own in only(held, kept)], joint.widths)
            outputs, members = joint.network.outputs(streams), late if self.recipe.blend else None
            found.append(
                with_network(
                    members, each[own_rows], outputs, targets[own_rows], self.recipe.balance
                )
            )
        return Blend([own.weights.tolist() for own in found], [own.bias.tolist() for own in found])

"""From a bundle's folder to its scorer. A fused bundle holds an ordinary one for each member."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from affectra.arrays import Ints
from affectra.data.modalities import missing_cell
from affectra.data.pieces import FrontEnd, Inputs, Scores
from affectra.evaluation.blending import Blend
from affectra.runtime import bundle
from affectra.runtime.bundle import Manifest
from affectra.runtime.fusing import Fuser, Reading
from affectra.runtime.graph import Graph
from affectra.runtime.scoring import Scorer, SingleScorer

FUSION = "fusion"


class Fusion(msgspec.Struct, frozen=True):
    """The front-end settings of a fused bundle."""

    members: list[str]
    """Their folders."""
    blend: Blend
    widths: dict[str, int]
    """Of each modality's tokens. Empty if there is no fusion network."""


@dataclass(frozen=True, kw_only=True)
class FusedScorer(Scorer):
    members: Sequence[SingleScorer]
    fuser: Fuser

    @property
    def front_ends(self) -> dict[str, FrontEnd]:
        found: dict[str, FrontEnd] = {}
        for member in self.members:
            found.setdefault(member.modality, member.front_end)
        return found

    def readings(self, inputs: Inputs) -> list[Reading]:
        """A modality that `inputs` lacks is missing from every row."""
        blank = {m: [missing_cell(m)] * len(next(iter(inputs.values()))) for m in self.modalities}
        found = ((own, own.scores(blank | dict(inputs))) for own in self.members)
        return [Reading.of(own.modality, self._aligned(scores, own)) for own, scores in found]

    def fused(self, readings: Sequence[Reading], subjects: Ints | None = None) -> Scores:
        return self._centred(self.fuser.scores(readings), subjects)

    def scores(self, inputs: Inputs, subjects: Ints | None = None) -> Scores:
        return self.fused(self.readings(inputs), subjects)

    def views(
        self, readings: Sequence[Reading], subjects: Ints | None, seed: int
    ) -> dict[str, Scores]:
        views = self.fuser.views(readings, seed)
        return {name: self._centred(scores, subjects) for name, scores in views.items()}

    def _aligned(self, scores: Scores, member: SingleScorer) -> Scores:
        """Under this model's labels. On one that it lacks, a member gives its mean: no view."""
        theirs = member.manifest.labels
        padded = np.c_[scores.outputs, scores.outputs.mean(axis=1)]
        columns = [theirs.index(label) if label in theirs else -1 for label in self.manifest.labels]
        return replace(scores, outputs=padded[:, columns])


def load_scorer(path: Path, threads: int | None) -> Scorer:
    """From the path of its manifest."""
    manifest, folder = bundle.read_manifest(path), path.parent.resolve()
    if manifest.front_end.name != FUSION:
        return _single(manifest, folder, threads)
    try:
        fusion = msgspec.convert(manifest.front_end.settings, Fusion)
    except msgspec.MsgspecError as error:
        raise bundle.damaged(path, error) from None
    bundle.check_whole(manifest, folder)
    if not set(fusion.members) <= set(manifest.files):
        raise bundle.damaged(path, "a member isn't among its files")
    members = [
        _single(bundle.read_manifest(folder / name / bundle.MANIFEST), folder / name, threads)
        for name in fusion.members
    ]
    network = Graph(folder / bundle.GRAPH, threads).outputs if fusion.widths else None
    return FusedScorer(
        manifest=manifest,
        members=[replace(member, keeps_tokens=bool(network)) for member in members],
        fuser=Fuser(fusion.blend, network, fusion.widths),
    )


def _single(manifest: Manifest, folder: Path, threads: int | None) -> SingleScorer:
    front_end, steps = bundle.load_front_end(manifest, folder)
    graph = Graph(folder / bundle.GRAPH, threads)
    if manifest.first_output + len(manifest.labels) > graph.n_outputs:
        raise bundle.damaged(folder, "it has more labels than outputs")
    return SingleScorer(manifest=manifest, front_end=front_end, steps=steps, graph=graph)

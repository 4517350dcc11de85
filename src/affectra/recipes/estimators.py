"""Recipes that describe each example by one vector, and fit a classical model to those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from affectra.data.pieces import VALUES, FrontEnd, Inputs, Pieces, Trained
from affectra.data.targets import Targets
from affectra.models.ridge import Affine
from affectra.recipes.base import EstimatorRecipe
from affectra.recipes.speech import Hearing
from affectra.steps.base import Fitter
from affectra.steps.scaling import Standardiser


@dataclass(frozen=True, kw_only=True)
class LinearRecipe(Hearing, EstimatorRecipe):
    """Spectral statistics under a linear model. The baseline: seconds to fit, and no download."""

    name: ClassVar[str] = "linear"
    modalities: ClassVar[tuple[str, ...]] = ("audio",)
    c_grid: ClassVar[tuple[float, ...]] = (0.003, 0.03, 0.3, 3.0)

    def front_end(self, inputs: Inputs) -> FrontEnd:
        return self.speech("statistics")

    def steps(self, modality: str, n_outputs: int, seed: int) -> list[Fitter]:
        return [Standardiser.fitted]

    def estimators(
        self, pieces: Pieces, targets: Targets, grid: Sequence[float], seed: int
    ) -> Sequence[Trained]:
        return Affine.ridges(pieces.steps[VALUES], targets, grid, self.balance)

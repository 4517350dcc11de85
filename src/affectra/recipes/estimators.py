"""Recipes that describe each example by one vector, and fit a classical model to those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from affectra.data.pieces import FrontEnd, Inputs, Pieces, Trained
from affectra.data.targets import Targets
from affectra.models.ridge import Affine
from affectra.models.svm import Kernel, KernelMachine
from affectra.recipes.base import EstimatorRecipe
from affectra.recipes.schedule import Count
from affectra.recipes.signals import SIGNALS, Sensing
from affectra.recipes.speech import Hearing
from affectra.steps.base import Fitter
from affectra.steps.fuzzy import FuzzyMemberships
from affectra.steps.scaling import Standardiser
from affectra.steps.tangent import TangentSpace

_MOST_CHANNELS_BY_BAND = 16  # Beyond this, five covariances a window are thousands of features.


@dataclass(frozen=True, kw_only=True)
class _VectorRecipe(Sensing, EstimatorRecipe):
    modalities: ClassVar[tuple[str, ...]] = SIGNALS
    c_grid: ClassVar[tuple[float, ...]] = (0.003, 0.03, 0.3, 3.0)

    def front_end(self, inputs: Inputs) -> FrontEnd:
        return self.signal(inputs, "features")

    def steps(self, modality: str, n_outputs: int, seed: int) -> list[Fitter]:
        return self.scaling(modality)

    def estimators(
        self, pieces: Pieces, targets: Targets, grid: Sequence[float], seed: int
    ) -> Sequence[Trained]:
        return Affine.fitted(pieces.means(), targets, grid, self.balance)


@dataclass(frozen=True, kw_only=True)
class LinearRecipe(Hearing, _VectorRecipe):
    """Spectral features under a linear model. The baseline: seconds to fit, and no download."""

    name: ClassVar[str] = "linear"
    modalities: ClassVar[tuple[str, ...]] = ("audio", *SIGNALS)

    def front_end(self, inputs: Inputs) -> FrontEnd:
        return self.speech("statistics") if "audio" in inputs else super().front_end(inputs)


@dataclass(frozen=True, kw_only=True)
class TangentSpaceRecipe(_VectorRecipe):
    """Shrunk covariances, in the tangent space at their Riemannian mean, under a linear model."""

    name: ClassVar[str] = "tangent-space"
    modalities: ClassVar[tuple[str, ...]] = ("eeg",)

    def front_end(self, inputs: Inputs) -> FrontEnd:
        few = len(self.eeg("covariances").channels) <= _MOST_CHANNELS_BY_BAND
        return self.eeg("band-covariances" if few else "covariances")

    def steps(self, modality: str, n_outputs: int, seed: int) -> list[Fitter]:
        n_channels = len(self.eeg("covariances").channels)
        return [partial(TangentSpace.fitted, n_channels=n_channels), Standardiser.fitted]


@dataclass(frozen=True, kw_only=True)
class SvmRecipe(_VectorRecipe):
    """Features under a support vector machine."""

    name: ClassVar[str] = "svm"
    c_grid: ClassVar[tuple[float, ...]] = (0.1, 1.0, 10.0)

    kernel: Kernel = "rbf"

    def estimators(
        self, pieces: Pieces, targets: Targets, grid: Sequence[float], seed: int
    ) -> Sequence[Trained]:
        return KernelMachine.fitted(pieces.means(), targets, grid, self.kernel, self.balance, seed)


@dataclass(frozen=True, kw_only=True)
class FcmSvmRecipe(SvmRecipe):
    """Features and their fuzzy c-means memberships, under a support vector machine."""

    name: ClassVar[str] = "fcm-svm"
    switches: ClassVar[tuple[str, ...]] = ("fuzzy",)

    kernel: Kernel = "linear"
    fuzzy: bool = True

    def steps(self, modality: str, n_outputs: int, seed: int) -> list[Fitter]:
        return self.scaling(modality) + [fuzzy_step(n_outputs, seed)] * self.fuzzy


@dataclass(frozen=True, kw_only=True)
class ForestRecipe(_VectorRecipe):
    """Features under a forest of extremely randomised trees."""

    name: ClassVar[str] = "forest"
    c_grid: ClassVar[tuple[float, ...]] = (1.0,)

    trees: Count = 100

    def estimators(
        self, pieces: Pieces, targets: Targets, grid: Sequence[float], seed: int
    ) -> Sequence[Trained]:
        from affectra.models.forest import Forest

        return [
            Forest.fitted(pieces.means(), targets, self.balance, seed, self.trees, extreme=True)
        ]


def fuzzy_step(n_outputs: int, seed: int) -> Fitter:
    """A cluster for each class."""
    return partial(FuzzyMemberships.fitted, n_clusters=max(n_outputs, 2), seed=seed)

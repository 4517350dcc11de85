"""What every recipe is: a small validated config that composes a front end, steps and a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from affectra.recipes.schedule import Fraction, Positive, Schedule

if TYPE_CHECKING:
    from affectra.data.examples import Examples
    from affectra.data.pieces import FrontEnd, Inputs, Pieces, Trained
    from affectra.data.targets import Targets
    from affectra.models.network import Network
    from affectra.steps.base import Fitter


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: ClassVar[str]
    modalities: ClassVar[tuple[str, ...]]
    """Those of which it can read any one."""
    presets: ClassVar[dict[str, dict[str, Any]]] = {"fast": {}, "best": {}}
    switches: ClassVar[tuple[str, ...]] = ()
    """The settings that turn a part off, for `compare --ablate`."""

    def settled(self, inputs: "Inputs") -> Self:
        """With the settings filled in that follow from what a table holds, labels aside."""
        return self

    def augmented(self, examples: "Examples", seed: int) -> "Examples":
        """Training rows, followed by any altered copies of them."""
        return examples

    def front_end(self, inputs: "Inputs") -> "FrontEnd":
        raise NotImplementedError

    def steps(self, modality: str, n_outputs: int, seed: int) -> "list[Fitter]":
        """What is fitted to the training rows between the front end and the model."""
        return []


@dataclass(frozen=True, kw_only=True)
class NeuralRecipe(Recipe, Schedule):
    """A network for the trainer."""

    probes: ClassVar[bool] = False
    """Whether its network is a `Probe`, whose head is fitted in closed form."""

    balance: Fraction = 0.5
    """How far rare labels are weighted up: 0 not at all, 1 until every label weighs the same."""

    def network(self, n_outputs: int, example: "Pieces | None" = None) -> "Network":
        """`example` has the shapes that the network will read."""
        raise NotImplementedError

    def on_top(self, embedded: "Pieces", targets: "Targets", seed: int) -> "Trained":
        """A model that reads the trained network's embeddings in place of its head."""
        raise NotImplementedError

    @property
    def has_top(self) -> bool:
        return False

    @property
    def tunes(self) -> bool:
        """Whether the trainer runs."""
        return not self.probes

    def varied(self, inputs: "Inputs", seed: Sequence[int]) -> "Pieces | None":
        """An augmented version of the training rows for one epoch, if the recipe augments."""
        return None


@dataclass(frozen=True, kw_only=True)
class EstimatorRecipe(Recipe):
    """A model that fits in seconds, so that its one free setting can be cross-validated."""

    c_grid: ClassVar[tuple[float, ...]]

    c: Positive | None = None
    """The inverse strength of regularisation. By default it is chosen on held-out rows."""
    balance: Fraction = 0.5

    def estimators(
        self, pieces: "Pieces", targets: "Targets", grid: Sequence[float], seed: int
    ) -> "Sequence[Trained]":
        """A fitted model for each `c` in the grid. `targets` has a row for each piece."""
        raise NotImplementedError

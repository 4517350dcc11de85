"""What every recipe is: a small validated config that composes a front end and a model."""

from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct

from affectra.recipes.schedule import Fraction, Positive, Schedule

if TYPE_CHECKING:
    from affectra.data.pieces import FrontEnd, Inputs
    from affectra.models.network import Network
    from affectra.text.tfidf import Tfidf


class NeuralRecipe(Schedule, frozen=True, kw_only=True):
    """A network for the trainer."""

    name: ClassVar[str]
    modalities: ClassVar[tuple[str, ...]]
    presets: ClassVar[dict[str, dict[str, Any]]]

    balance: Fraction = 0.5
    """How far rare labels are weighted up: 0 not at all, 1 until every label weighs the same."""

    def front_end(self, training: "Inputs") -> "FrontEnd":
        raise NotImplementedError

    def network(self, n_outputs: int) -> "Network":
        raise NotImplementedError


class LinearRecipe(Struct, frozen=True, kw_only=True):
    """A linear model over sparse features."""

    name: ClassVar[str]
    modalities: ClassVar[tuple[str, ...]]
    presets: ClassVar[dict[str, dict[str, Any]]]

    c: Positive | None = None
    """The inverse strength of regularisation. By default it is chosen on the validation rows."""

    def front_end(self, training: "Inputs") -> "Tfidf":
        raise NotImplementedError


Recipe = NeuralRecipe | LinearRecipe

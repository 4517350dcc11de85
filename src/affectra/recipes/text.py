"""Recipes for text. Torch is imported only when a network is asked for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from msgspec import Meta

from affectra.data.pieces import Inputs, Pieces
from affectra.recipes.base import NeuralRecipe, Recipe
from affectra.recipes.schedule import Count, Fraction, Positive
from affectra.text.subwords import Subwords
from affectra.text.tfidf import Tfidf

if TYPE_CHECKING:
    from affectra.models.network import Network


@dataclass(frozen=True, kw_only=True)
class TransformerRecipe(NeuralRecipe):
    """A pretrained encoder, fine-tuned under a linear head."""

    name: ClassVar[str] = "transformer"
    modalities: ClassVar[tuple[str, ...]] = ("text",)
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {},
        "best": {
            "encoder": "FacebookAI/roberta-base",
            "learning_rate": 6e-5,
            "head_learning_rate": 2e-3,
            "frozen": 0.5,
        },
    }

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face name or a folder."""
    max_tokens: Annotated[int, Meta(ge=8, le=8192)] = 256
    """Longer texts are read in chunks of at most this length, or the encoder's limit."""
    frozen: Fraction = 0.0
    """The share of the encoder's layers, from the bottom, that training leaves untouched."""

    def front_end(self, inputs: Inputs) -> Subwords:
        from affectra.models.text_encoder import pretrained_tokenizer

        tokenizer, limit = pretrained_tokenizer(self.encoder)
        return Subwords(tokenizer, min(self.max_tokens, limit))

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Network":
        from affectra.models.network import Network
        from affectra.models.text_encoder import TextEncoder

        encoder = TextEncoder(self.encoder, self.frozen)
        return Network(encoder, encoder.width, n_outputs)


@dataclass(frozen=True, kw_only=True)
class TfidfRecipe(Recipe):
    """Word counts and a linear model. The baseline: seconds to fit, and no download."""

    name: ClassVar[str] = "tfidf"
    modalities: ClassVar[tuple[str, ...]] = ("text",)
    c_grid: ClassVar[tuple[float, ...]] = (0.1, 0.3, 1.0, 3.0)

    c: Positive | None = None
    """The inverse strength of regularisation. By default it is chosen on the validation rows."""
    most_terms: Count = 100_000

    def front_end(self, inputs: Inputs) -> Tfidf:
        return Tfidf.fitted(inputs, self.most_terms)

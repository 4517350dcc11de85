"""Recipes for text. Torch is imported only when a network is asked for."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from msgspec import Meta

from affectra.data.pieces import Inputs
from affectra.recipes.base import LinearRecipe, NeuralRecipe
from affectra.recipes.schedule import Count, Fraction
from affectra.text.subwords import Subwords
from affectra.text.tfidf import Tfidf

if TYPE_CHECKING:
    from affectra.models.network import Network


class TransformerRecipe(NeuralRecipe, frozen=True, kw_only=True):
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

    def front_end(self, training: Inputs) -> Subwords:
        from affectra.models.text_encoder import pretrained_tokenizer

        tokenizer, limit = pretrained_tokenizer(self.encoder)
        return Subwords(tokenizer, min(self.max_tokens, limit))

    def network(self, n_outputs: int) -> "Network":
        from affectra.models.network import Network
        from affectra.models.text_encoder import TextEncoder

        encoder = TextEncoder(self.encoder, self.frozen)
        return Network(encoder, encoder.width, n_outputs)


class TfidfRecipe(LinearRecipe, frozen=True, kw_only=True):
    """Word counts and a linear model. The baseline: seconds to fit, and no download."""

    name: ClassVar[str] = "tfidf"
    modalities: ClassVar[tuple[str, ...]] = ("text",)
    presets: ClassVar[dict[str, dict[str, Any]]] = {"fast": {}, "best": {}}

    most_terms: Count = 100_000

    def front_end(self, training: Inputs) -> Tfidf:
        return Tfidf.fitted(training, self.most_terms)

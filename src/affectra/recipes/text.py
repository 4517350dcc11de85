"""Recipes for text. Torch is imported only when a network is asked for."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from msgspec import Meta

from affectra.data.dialogue import MOST_TURNS, earlier_turns
from affectra.data.pieces import Inputs, Pieces
from affectra.recipes.augmenting import Augmenting
from affectra.recipes.base import NeuralRecipe
from affectra.recipes.contextual import ContextualParts
from affectra.recipes.schedule import Count, Fraction, Positive, Width
from affectra.text.subwords import Subwords
from affectra.text.tfidf import Tfidf

if TYPE_CHECKING:
    from affectra.models.network import Network
    from affectra.models.text_encoder import TextEncoder


@dataclass(frozen=True, kw_only=True)
class TransformerRecipe(Augmenting, NeuralRecipe):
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
    context: Annotated[int, Meta(ge=0, le=MOST_TURNS)] | None = None
    """How many earlier turns of a dialogue it reads. By default three, if the table has any."""

    def settled(self, inputs: Inputs) -> Self:
        turns = 3 * any(map(earlier_turns, inputs.get("text", ())))
        return replace(
            super().settled(inputs), context=turns if self.context is None else self.context
        )

    def front_end(self, inputs: Inputs) -> Subwords:
        from affectra.models.text_encoder import pretrained_tokenizer

        tokenizer, limit = pretrained_tokenizer(self.encoder)
        return Subwords(tokenizer, min(self.max_tokens, limit), context=self.context or 0)

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Network":
        from affectra.models.text_networks import MeanNetwork

        encoder = self.text_encoder()
        return MeanNetwork(encoder, encoder.width, n_outputs)

    def text_encoder(self) -> "TextEncoder":
        from affectra.models.text_encoder import TextEncoder

        return TextEncoder(self.encoder, self.frozen)


@dataclass(frozen=True, kw_only=True)
class CstRecipe(ContextualParts, TransformerRecipe):
    """The Contextual Sentiment Transformer: an encoder's layers, read with a sentiment lexicon."""

    name: ClassVar[str] = "cst"

    width: Width = 128

    def front_end(self, inputs: Inputs) -> Subwords:
        return replace(super().front_end(inputs), idioms=self.idiom_scores())

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Network":
        from affectra.models.text_networks import SentimentNetwork

        return SentimentNetwork(self.text_encoder(), n_outputs, self.width, self)


@dataclass(frozen=True, kw_only=True)
class BertRecipe(TransformerRecipe):
    """Cleaned text, through BERT, with a linear head on [CLS]."""

    name: ClassVar[str] = "bert"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"fast": {}, "best": {"frozen": 0.0}}
    switches: ClassVar[tuple[str, ...]] = ("clean",)

    encoder: str = "google-bert/bert-base-uncased"
    frozen: Fraction = 0.5
    clean: bool = True

    def front_end(self, inputs: Inputs) -> Subwords:
        return replace(super().front_end(inputs), clean=self.clean)

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Network":
        from affectra.models.text_networks import FirstTokenNetwork

        encoder = self.text_encoder()
        return FirstTokenNetwork(encoder, encoder.width, n_outputs)


@dataclass(frozen=True, kw_only=True)
class TransformerCnnRecipe(TransformerRecipe):
    """Any encoder, such as XLNet, RoBERTa, ELECTRA, DeBERTa or T5, under parallel convolutions."""

    name: ClassVar[str] = "transformer-cnn"
    switches: ClassVar[tuple[str, ...]] = ("convolutions",)

    convolutions: bool = True
    filters: Width = 128
    drop_stop_words: bool = False

    def front_end(self, inputs: Inputs) -> Subwords:
        return replace(super().front_end(inputs), drop_stop_words=self.drop_stop_words)

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Network":
        from affectra.models.text_networks import ConvolutionNetwork

        if not self.convolutions:
            return super().network(n_outputs)
        return ConvolutionNetwork(self.text_encoder(), n_outputs, self.filters)


@dataclass(frozen=True, kw_only=True)
class TfidfRecipe(Augmenting):
    """Word counts and a linear model. The baseline: seconds to fit, and no download."""

    name: ClassVar[str] = "tfidf"
    modalities: ClassVar[tuple[str, ...]] = ("text",)
    c_grid: ClassVar[tuple[float, ...]] = (0.1, 0.3, 1.0, 3.0)

    c: Positive | None = None
    """The inverse strength of regularisation. By default it is chosen on the validation rows."""
    most_terms: Count = 100_000

    def front_end(self, inputs: Inputs) -> Tfidf:
        return Tfidf.fitted(inputs, self.most_terms)

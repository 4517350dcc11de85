"""Recipes for several modalities: a member model for each, and a way to join them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from msgspec import Meta

from affectra.arrays import Floats
from affectra.data.dialogue import MOST_TURNS
from affectra.data.pieces import Inputs
from affectra.recipes.base import NeuralRecipe, Recipe
from affectra.recipes.contextual import ContextualParts
from affectra.recipes.estimators import LinearRecipe
from affectra.recipes.probes import Frames, FrozenTextRecipe, VideoRecipe
from affectra.recipes.schedule import Count, Dropout, Fraction, Positive, Width
from affectra.recipes.signals import SIGNALS, Sensing
from affectra.recipes.speech import AudioTransformerRecipe, Hearing
from affectra.recipes.text import TfidfRecipe

if TYPE_CHECKING:
    from affectra.models.fusion import FusionNetwork, Stream


@dataclass(frozen=True, kw_only=True)
class FusionRecipe(Hearing, Sensing, NeuralRecipe):
    modalities: ClassVar[tuple[str, ...]] = ("text", "audio", "video", *SIGNALS)
    presets: ClassVar[dict[str, dict[str, Any]]] = {"fast": {}, "best": {"tuning_epochs": 3}}
    joins: ClassVar[bool] = True
    """Whether a network reads the members' tokens."""
    recurrent: ClassVar[bool] = False
    weighted: ClassVar[bool] = False

    text_encoder: str = "FacebookAI/roberta-base"
    audio_encoder: str = AudioTransformerRecipe.encoder
    video_encoder: str = VideoRecipe.encoder
    audio_layers: Count | None = None
    frames: Frames = VideoRecipe.frames
    context: Annotated[int, Meta(ge=0, le=MOST_TURNS)] | None = None
    pretrained: bool = True
    """If not, text is word counts and audio is spectral statistics, with no download."""
    blend: bool = False
    """Whether each modality's own model has a say, as far as held-out rows bear it out."""
    cross_attention: bool = False
    modality_dropout: Fraction = 0.2
    width: Width = 64
    dropout: Dropout = 0.2
    epochs: Count | None = 30
    patience: Count = 4
    batch_size: Count = 16
    learning_rate: Positive | None = 1e-3
    head_learning_rate: Positive | None = 1e-2
    tuning_epochs: Annotated[int, Meta(ge=0)] = 0
    """After those, in which the upper half of the text and speech encoders learns too."""
    tuning_rate: Positive = 5e-5

    def settled(self, inputs: Inputs) -> Self:
        turns = FrozenTextRecipe(context=self.context).settled(inputs).context
        return replace(super().settled(inputs), context=turns)

    def members(self, modality: str) -> list[Recipe]:
        """The first gives the modality's tokens."""
        if modality == "video":
            return [self._member(VideoRecipe, encoder=self.video_encoder)]
        if modality == "text":
            frozen = self._member(
                FrozenTextRecipe, encoder=self.text_encoder, frozen=0.5, idioms=self._idioms()
            )
            if not self.pretrained and not self.joins:
                return [TfidfRecipe()]
            return [frozen, TfidfRecipe()] if self.blend else [frozen]
        if modality == "audio" and self.pretrained:
            return [
                self._member(
                    AudioTransformerRecipe, encoder=self.audio_encoder, layers=self.audio_layers
                )
            ]
        return [self._member(LinearRecipe)]

    def fusion(self, samples: Mapping[str, Floats], n_outputs: int) -> "FusionNetwork":
        """`samples` has some of each modality's tokens."""
        from affectra.models.fusion import FusionNetwork

        streams = {name: self._stream(name, sample) for name, sample in samples.items()}
        return FusionNetwork(streams, n_outputs, self, self.weighted)

    def _stream(self, modality: str, sample: Floats) -> "Stream":
        from affectra.models.fusion import Stream

        return Stream(sample, self.width, self.dropout, self.recurrent)

    def _idioms(self) -> Mapping[str, float] | None:
        return None

    def _member(self, kind: type[Recipe], **own: Any) -> Recipe:
        names = (field.name for field in fields(kind))
        return kind(**{name: getattr(self, name) for name in names if hasattr(self, name)} | own)


@dataclass(frozen=True, kw_only=True)
class CrossModalRecipe(FusionRecipe):
    """Each modality attends to the others. Blended with each one's own model, so as not to lose."""

    name = "cross-modal"
    switches: ClassVar[tuple[str, ...]] = ("cross_attention", "blend", "modality_dropout")

    blend: bool = True
    cross_attention: bool = True


@dataclass(frozen=True, kw_only=True)
class EmotionFusionRecipe(ContextualParts, CrossModalRecipe):
    """`cross-modal` with the Contextual Sentiment Transformer over each modality, or over one."""

    name, switches = "emotion-fusion", (*ContextualParts.switches, "cross_attention", "blend")

    def _stream(self, modality: str, sample: Floats) -> "Stream":
        from affectra.models.fusion import ContextualStream

        return ContextualStream(sample, self.width, self.dropout, self, modality == "text")

    def _idioms(self) -> Mapping[str, float]:
        return self.idiom_scores()


class EarlyFusionRecipe(FusionRecipe):
    """A convolution and an LSTM over each modality, concatenated."""

    name, recurrent = "early-fusion", True


class AttentionFusionRecipe(FusionRecipe):
    """The modalities' vectors, summed with a learned weight for each."""

    name, weighted = "attention-fusion", True


@dataclass(frozen=True, kw_only=True)
class LateFusionRecipe(FusionRecipe):
    """A model for each modality, and a weighted sum of their answers."""

    name, joins = "late-fusion", False
    presets: ClassVar[dict[str, dict[str, Any]]] = {"fast": {}, "best": {}}

    blend: bool = True


FUSIONS = (
    CrossModalRecipe,
    EmotionFusionRecipe,
    EarlyFusionRecipe,
    LateFusionRecipe,
    AttentionFusionRecipe,
)

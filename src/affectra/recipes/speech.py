"""Recipes for speech. Torch is imported only when a network is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from affectra.data.pieces import Inputs, Pieces
from affectra.recipes.base import NeuralRecipe, Recipe
from affectra.recipes.schedule import Count, Fraction, Positive
from affectra.speech.front_end import Form, Speech
from affectra.speech.survey import mostly_speech

if TYPE_CHECKING:
    from affectra.models.speech_encoder import SpeechNetwork


@dataclass(frozen=True, kw_only=True)
class Hearing(Recipe):
    """The settings of every recipe that reads audio."""

    denoise: bool = False
    haze: bool = False
    """Hide the room and its noise under the same ones for every clip, to hold in other rooms."""
    speech_only: bool | None = None
    """Whether a clip needs a voice in it. By default, if nine in ten of the table's have one."""

    def settled(self, inputs: Inputs) -> Self:
        recipe = super().settled(inputs)
        if "audio" not in inputs or self.speech_only is not None:
            return recipe
        return replace(recipe, speech_only=mostly_speech(inputs["audio"]))

    def speech(self, form: Form, n_mels: int = 40) -> Speech:
        return Speech(form, n_mels, self.denoise, bool(self.speech_only), self.haze)


@dataclass(frozen=True, kw_only=True)
class AudioNetworkRecipe(Hearing, NeuralRecipe):
    modalities: ClassVar[tuple[str, ...]] = ("audio",)

    augment: bool = True
    """Vary each clip's speed, room, microphone, gain and noise anew in every epoch."""
    batch_size: Count = 16

    def front_end(self, inputs: Inputs) -> Speech:
        raise NotImplementedError

    def varied(self, inputs: Inputs, seed: Sequence[int]) -> Pieces | None:
        from affectra.speech.augmentation import varied_pieces

        return varied_pieces(self.front_end(inputs), inputs, seed) if self.augment else None


@dataclass(frozen=True, kw_only=True)
class AudioTransformerRecipe(AudioNetworkRecipe):
    """A pretrained speech encoder's lower layers: frozen under a light head, or fine-tuned."""

    name: ClassVar[str] = "audio-transformer"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {},
        "best": {"frozen": 0.0, "epochs": 6},
    }
    probes: ClassVar[bool] = True

    encoder: str = "openai/whisper-small"
    """A Whisper, wav2vec 2.0, HuBERT or WavLM model: a Hugging Face name or a folder."""
    layers: Count | None = None
    """How many of its layers to keep. By default a little under half."""
    frozen: Fraction = 1.0
    """The share of those, from the bottom, left untouched. At 1 only the head is fitted."""
    learning_rate: Positive | None = 1e-4
    head_learning_rate: Positive | None = 1e-2

    @property
    def tunes(self) -> bool:
        return self.frozen < 1

    def front_end(self, inputs: Inputs) -> Speech:
        from affectra.models.speech_encoder import mel_bands

        n_mels = mel_bands(self.encoder)
        return self.speech("log-mel", n_mels) if n_mels else self.speech("waveform")

    def network(self, n_outputs: int, example: Pieces | None = None) -> "SpeechNetwork":
        from affectra.models.speech_encoder import SpeechNetwork, speech_encoder

        encoder = speech_encoder(self.encoder, self.layers)
        encoder.freeze(self.frozen)
        return SpeechNetwork(encoder)

"""Recipes for small networks that learn from scratch, each a choice of shared blocks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from affectra.data.pieces import VALUES, Inputs, Pieces
from affectra.recipes.schedule import Count, Dropout, Positive, Width
from affectra.recipes.speech import AudioNetworkRecipe
from affectra.speech.front_end import Speech
from affectra.steps.base import Fitter
from affectra.steps.scaling import Standardiser

if TYPE_CHECKING:
    from affectra.models.network import Network


@dataclass(frozen=True, kw_only=True)
class AudioCnnRecipe(AudioNetworkRecipe):
    """Log-mel and MFCC under convolutions and a small Transformer. No download."""

    name: ClassVar[str] = "audio-cnn"

    denoise: bool = True
    width: Width = 128
    dropout: Dropout = 0.1
    epochs: Count | None = 30
    patience: Count = 8
    learning_rate: Positive | None = 1e-3
    head_learning_rate: Positive | None = 3e-3

    def front_end(self, inputs: Inputs) -> Speech:
        return self.speech("log-mel+mfcc")

    def steps(self, modality: str, n_outputs: int, seed: int) -> list[Fitter]:
        return [Standardiser.fitted]

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Network":
        from affectra.models import mixers, stems
        from affectra.models.signal_network import SignalEncoder, SignalNetwork

        assert example
        stem = stems.cnn(example.steps[VALUES].shape[1], self.width, 4, self.dropout)
        encoder = SignalEncoder(stem, mixers.Transformer(self.width, self.dropout))
        return SignalNetwork(encoder, self.width, n_outputs, self.dropout)

"""Small networks that learn from scratch: a stem, a mixer, pooling and a dense layer."""

from torch import Tensor, nn

from affectra.models.network import Network, masked_mean, resized


class SignalEncoder(nn.Module):
    def __init__(self, stem: nn.Module, mixer: nn.Module | None) -> None:
        super().__init__()
        self.stem, self.mixer = stem, mixer

    def forward(self, values: Tensor, mask: Tensor | None = None) -> Tensor:
        """(batch, n_steps, ...) -> (batch, fewer steps, width)."""
        states: Tensor = self.stem(values)
        return self.mixer(states, resized(mask, states)) if self.mixer else states


class SignalNetwork(Network):
    def __init__(self, encoder: SignalEncoder, width: int, n_outputs: int, dropout: float) -> None:
        super().__init__(encoder, width, n_outputs)
        self.dense = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Dropout(dropout))

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        vectors: Tensor = self.dense(masked_mean(self.encoder(mask=mask, **inputs), mask))
        return vectors

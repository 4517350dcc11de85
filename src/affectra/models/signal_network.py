"""Small networks that learn from scratch: a stem, a mixer, pooling and a dense layer."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from affectra.models import mixers, stems
from affectra.models.contextual import Contextual, Resolutions, Switches
from affectra.models.network import AttentionPooling, Network, masked_mean, resized

_STEMS: dict[str, Callable[[int, int, int, float], nn.Module]] = {
    "patches": stems.patches,
    "cnn": stems.cnn,
    "vgg": stems.vgg,
    "resnet": stems.resnet,
    "cnn-3d": stems.Cnn3d,
}


def stem(
    kind: str,
    channels: int,
    width: int,
    reduction: int,
    dropout: float,
    is_vector: bool = False,
    groups: Sequence[Sequence[int]] | None = None,
) -> nn.Module:
    if is_vector:
        unrolled = stems.Unrolled(channels, width // 2)
        return nn.Sequential(
            unrolled, _STEMS[kind](width // 2, width, 1 + (kind != "patches"), dropout)
        )
    if groups:
        return stems.Branches(groups, width, reduction, dropout)
    return _STEMS[kind](channels, width, reduction, dropout)


def mixer(kind: str | None, width: int, dropout: float) -> nn.Module | None:
    if kind == "transformer":
        return mixers.Transformer(width, dropout)
    cell = nn.GRU if kind == "gru" else nn.LSTM
    return mixers.Recurrent(width, cell, both_ways=kind == "bilstm") if kind else None


class SignalEncoder(nn.Module):
    def __init__(self, stem: nn.Module, mixer: nn.Module | None) -> None:
        super().__init__()
        self.stem, self.mixer = stem, mixer

    def forward(self, values: Tensor, mask: Tensor | None = None) -> Tensor:
        """(batch, n_steps, ...) -> (batch, fewer steps, width)."""
        states: Tensor = self.stem(values)
        return self.mixer(states, resized(mask, states)) if self.mixer else states


class SignalNetwork(Network):
    def __init__(
        self,
        encoder: SignalEncoder,
        width: int,
        n_outputs: int,
        dropout: float,
        attend: bool = False,
    ) -> None:
        super().__init__(encoder, width, n_outputs)
        self.pool = AttentionPooling(width) if attend else masked_mean
        self.dense = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Dropout(dropout))

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        vectors: Tensor = self.dense(self.pool(self.encoder(mask=mask, **inputs), mask))
        return vectors


class ContextualSignalNetwork(Network):
    """The Contextual Sentiment Transformer over a stem's steps."""

    def __init__(
        self, stem: nn.Module, width: int, n_outputs: int, dropout: float, on: Switches
    ) -> None:
        super().__init__(stem, width, n_outputs)
        self.resolutions = Resolutions(width)
        self.contextual = Contextual(Resolutions.n_layers, width, width, dropout, on)

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        states = self.encoder(inputs["values"])
        own = resized(mask, states)
        own = torch.ones_like(states[..., 0], dtype=torch.bool) if own is None else own
        return self.contextual.pooled(self.contextual(self.resolutions(states, own), own), own)


class Embedding(Network):
    """A network without its head, for another model to read."""

    def __init__(self, network: Network) -> None:
        super().__init__(network, network.head.in_features, network.head.in_features)

    def forward(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        assert isinstance(self.encoder, Network)
        return self.encoder.embed(mask, **inputs)

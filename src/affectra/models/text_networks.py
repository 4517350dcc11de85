"""A text encoder under each of its heads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from affectra.models.contextual import Contextual, Switches
from affectra.models.network import Network, masked_mean
from affectra.models.text_encoder import TextEncoder, own_tokens


class MeanNetwork(Network):
    encoder: TextEncoder

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        return masked_mean(self.encoder(inputs["ids"], mask), own_tokens(mask, inputs))


class FirstTokenNetwork(Network):
    """Reads `[CLS]`."""

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        states: Tensor = self.encoder(inputs["ids"], mask)
        return states[:, 0]


class ConvolutionNetwork(Network):
    """Parallel convolutions over three, four and five tokens, each max-pooled."""

    def __init__(self, encoder: TextEncoder, n_outputs: int, filters: int) -> None:
        super().__init__(encoder, 3 * filters, n_outputs)
        self.added = nn.ModuleList(nn.Conv1d(encoder.width, filters, size) for size in (3, 4, 5))

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        states, own = self.encoder(inputs["ids"], mask).transpose(1, 2), own_tokens(mask, inputs)
        kept = 1 if own is None else own[:, None]
        found = (
            functional.relu(convolution(functional.pad(states * kept, (0, 2 + wider)))) * kept
            for wider, convolution in enumerate(self.added)
        )
        return torch.cat([each.amax(dim=2) for each in found], dim=1)


class SentimentNetwork(Network):
    """The Contextual Sentiment Transformer, over every layer of the encoder."""

    encoder: TextEncoder

    def __init__(self, encoder: TextEncoder, n_outputs: int, width: int, on: Switches) -> None:
        super().__init__(encoder, width, n_outputs)
        depth = encoder.transformer.config.num_hidden_layers
        self.added = Contextual(depth + 1, encoder.width, width, 0.1, on)

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        layers = torch.stack(self.encoder.each_layer(inputs["ids"], mask), dim=2)
        own = own_tokens(mask, inputs)
        own = torch.ones_like(inputs["ids"], dtype=torch.bool) if own is None else own
        layers = functional.layer_norm(layers, layers.shape[-1:])
        return self.added.pooled(
            self.added(layers, own, inputs["strength"], inputs["modifier"]), own
        )

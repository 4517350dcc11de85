"""Pretrained encoders as they are used frozen: a wide summary for a head, and tokens for fusion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from affectra.arrays import Floats
from affectra.models.network import Network, masked_mean
from affectra.models.pretrained import pretrained_config, pretrained_model
from affectra.models.text_encoder import TextEncoder, own_tokens

_LEAST_SPREAD = 0.002  # Neurons that hardly ever fire would otherwise be all noise.
LAYERS_KEPT = 3


class Probe(Network):
    centre: Tensor
    scale: Tensor

    def __init__(self, encoder: nn.Module, block_widths: Sequence[int]) -> None:
        super().__init__(encoder, sum(block_widths), n_outputs=1)
        self.block_widths = block_widths
        """The summary comes in blocks, one for each layer and kind."""
        self.register_buffer("centre", torch.zeros(self.head.in_features))
        self.register_buffer("scale", torch.ones(self.head.in_features))

    def read(self, mask: Tensor | None = None, **inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The unscaled summary, (batch, width), and the tokens, (batch, n_tokens, their width)."""
        raise NotImplementedError

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        return (self.read(mask, **inputs)[0] - self.centre) / self.scale

    def fit_scaling(self, vectors: Floats) -> None:
        """From unscaled vectors, (n, width). Each block then weighs the same, however wide."""
        widths = np.repeat(self.block_widths, self.block_widths) * len(self.block_widths)
        scale = (vectors.std(axis=0) + _LEAST_SPREAD) * np.sqrt(widths)
        self.centre, self.scale = map(self.centre.new_tensor, (vectors.mean(axis=0), scale))

    def scaled(self, vectors: Floats) -> Floats:
        return np.asarray((vectors - self.centre.cpu().numpy()) / self.scale.cpu().numpy())


class WithTokens(Network):
    """A probe that gives its tokens after its outputs, for the export of a fused model."""

    encoder: Probe

    def __init__(self, probe: Probe) -> None:
        super().__init__(probe, 1, 1)

    def forward(self, mask: Tensor | None = None, **inputs: Tensor) -> Any:
        probe = self.encoder
        summary, tokens = probe.read(mask, **inputs)
        return probe.head((summary - probe.centre) / probe.scale), tokens


class TextProbe(Probe):
    """With the lexicon's inputs, a token is three layers' states, its strength and its modifier."""

    encoder: TextEncoder

    def __init__(self, encoder: TextEncoder) -> None:
        super().__init__(encoder, [encoder.width] * 2 * LAYERS_KEPT)

    def read(self, mask: Tensor | None = None, **inputs: Tensor) -> tuple[Tensor, Tensor]:
        every = self.encoder.each_layer(inputs["ids"], mask)
        places = [-(-(len(every) - 1) * share // 4) for share in (2, 3, 4)]
        layers, own = [every[at].float() for at in places], own_tokens(mask, inputs)
        blocks = []
        for states in layers:
            kept = states if own is None else states.masked_fill(~own[..., None], -1e4)
            blocks += [masked_mean(states, own), kept.amax(dim=1)]
        if "strength" not in inputs:
            return torch.cat(blocks, dim=1), layers[1]
        cues = [inputs[name][..., None] for name in ("strength", "modifier")]
        return torch.cat(blocks, dim=1), torch.cat([*layers, *cues], dim=2)


class ImageProbe(Probe):
    def __init__(self, name: str) -> None:
        config = pretrained_config(name)
        width = getattr(config, "hidden_size", None) or config.hidden_sizes[-1]
        super().__init__(pretrained_model(name, config).requires_grad_(False), [width])

    def read(self, mask: Tensor | None = None, **inputs: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch, n_frames, 3, height, width)."""
        frames = inputs["values"]
        states = self.encoder(pixel_values=frames.flatten(0, 1)).last_hidden_state.float()
        vectors = states.mean(dim=(2, 3)) if states.ndim == 4 else states.mean(dim=1)
        tokens = vectors.unflatten(0, (frames.shape[0], -1))
        return tokens.mean(dim=1), tokens

"""The one fusion network, over any modalities: an encoder for each, cross-attention, a head."""

from collections.abc import Mapping
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from affectra.arrays import Floats
from affectra.models import mixers
from affectra.models.contextual import Context, Contextual, Resolutions, Switches
from affectra.models.network import Network, masked_mean, masked_softmax, resized
from affectra.models.probes import LAYERS_KEPT, Probe


class Design(Protocol):
    @property
    def width(self) -> int: ...
    @property
    def dropout(self) -> float: ...
    @property
    def modality_dropout(self) -> float: ...
    @property
    def cross_attention(self) -> bool: ...


class Stream(nn.Module):
    """One modality's tokens, standardised, and each informed by the others."""

    centre: Tensor
    scale: Tensor

    def __init__(self, sample: Floats, width: int, dropout: float, recurrent: bool) -> None:
        """`sample` is some of its tokens: (n, given)."""
        super().__init__()
        self.register_buffer("centre", torch.tensor(sample.mean(axis=0)))
        self.register_buffer("scale", torch.tensor(sample.std(axis=0) + 1e-2))
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(sample.shape[1], width))
        self.convolution = nn.Conv1d(width, width, 3, padding=1) if recurrent else None
        self.mixer: nn.Module = (
            mixers.Recurrent(width, nn.LSTM) if recurrent else mixers.Transformer(width, dropout, 1)
        )

    def forward(self, tokens: Tensor, mask: Tensor) -> Context:
        states = self.project((tokens - self.centre) / self.scale) * mask[..., None]
        if self.convolution:
            states = functional.relu(self.convolution(states.transpose(1, 2))).transpose(1, 2)
        return Context(self.mixer(states, mask), states, states)

    def pooled(self, context: Context, mask: Tensor) -> Tensor:
        return masked_mean(context.states, mask)


class ContextualStream(Stream):
    """With the Contextual Sentiment Transformer as its mixer. Text brings layers and a lexicon."""

    mixer: Contextual

    def __init__(
        self, sample: Floats, width: int, dropout: float, on: Switches, is_text: bool
    ) -> None:
        super().__init__(sample, width, dropout, recurrent=False)
        self.resolutions = None if is_text else Resolutions(width)
        if is_text:
            self.project[1] = nn.Linear((sample.shape[1] - 2) // LAYERS_KEPT, width)
        self.mixer = Contextual(
            LAYERS_KEPT if is_text else Resolutions.n_layers, width, width, dropout, on
        )

    def forward(self, tokens: Tensor, mask: Tensor) -> Context:
        scaled = (tokens - self.centre) / self.scale
        if self.resolutions:
            context: Context = self.mixer(self.resolutions(self.project(scaled), mask), mask)
        else:
            layers = self.project(scaled[..., :-2].unflatten(2, (LAYERS_KEPT, -1)))
            context = self.mixer(layers, mask, tokens[..., -2], tokens[..., -1])
        return context

    def pooled(self, context: Context, mask: Tensor) -> Tensor:
        return self.mixer.pooled(context, mask)


class FusionNetwork(Network):
    """Reads `Streams.batch`. A missing modality is all masked, and adds nothing."""

    encoder: nn.ModuleDict

    def __init__(
        self, streams: Mapping[str, Stream], n_outputs: int, design: Design, weighted: bool
    ) -> None:
        """`weighted` sums the modalities by learned weights, in place of concatenating them."""
        width, dropout = design.width, design.dropout
        super().__init__(nn.ModuleDict(streams), 2 * width, n_outputs)
        self.modality_dropout = design.modality_dropout
        crossing = streams if design.cross_attention and len(streams) > 1 else {}
        self.across = nn.ModuleDict({name: mixers.Attention(width, dropout) for name in crossing})
        self.norms = nn.ModuleDict({name: nn.LayerNorm(width) for name in streams})
        self.weigh = nn.Linear(width, 1) if weighted else None
        joined = width if weighted else width * (len(streams) + bool(crossing))
        self.dense = nn.Sequential(nn.Dropout(dropout), nn.Linear(joined, 2 * width), nn.GELU())

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        masks = self._dropped({name: inputs[f"{name}_mask"] for name in self.encoder})
        contexts = {name: own(inputs[name], masks[name]) for name, own in self.encoder.items()}
        present = torch.stack([own.any(dim=1) for own in masks.values()], dim=1)
        pooled = []
        stream: Any
        for name, stream in self.encoder.items():
            context = contexts[name]
            if name in self.across:
                others = [other for other in contexts if other != name]
                asked = torch.cat([contexts[other].states for other in others], dim=1)
                visible = torch.cat([masks[other] for other in others], dim=1)[:, None]
                answers = self.across[name](context.states, asked, visible)
                context = context._replace(states=context.states + answers * visible.any(2, True))
            pooled.append(self.norms[name](stream.pooled(context, masks[name])))
        vectors = torch.stack(pooled, dim=1) * present[..., None]
        if self.weigh:
            vectors = masked_softmax(self.weigh(vectors)[..., 0], present)[:, None] @ vectors
        elif self.across:  # Agreement, feature by feature, which a sum would take long to learn.
            products = vectors.sum(dim=1, keepdim=True).square() - vectors.square().sum(1, True)
            vectors = torch.cat([vectors, products / 2], dim=1)
        embedded: Tensor = self.dense(vectors.flatten(1))
        return embedded

    def _dropped(self, masks: dict[str, Tensor]) -> dict[str, Tensor]:
        """In training, some rows lose one modality, if they have another."""
        if not self.training:
            return masks
        present = torch.stack([mask.any(dim=1) for mask in masks.values()], dim=1)
        draws = torch.rand(present.shape, device=present.device)
        loses = (torch.rand_like(draws[:, 0]) < self.modality_dropout) & (present.sum(dim=1) > 1)
        lost = (
            functional.one_hot((draws * present).argmax(dim=1), len(masks)).bool() & loses[:, None]
        )
        return {name: mask & ~lost[:, at, None] for at, (name, mask) in enumerate(masks.items())}


class TunedFusion(Network):
    """A fusion network with some of its encoders in front, so that they learn with it."""

    def __init__(self, fusion: FusionNetwork, probes: Mapping[str, Probe]) -> None:
        super().__init__(nn.ModuleDict(probes), 1, 1)
        self.head, self.probes, self.fusion = fusion.head, probes, fusion

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        for name, probe in self.probes.items():
            own = {
                key.partition("_")[2]: x for key, x in inputs.items() if key.startswith(f"{name}_")
            }
            known = own.pop("mask")
            tokens = probe.read(known | ~known.any(dim=1, keepdim=True), **own)[1]
            kept = resized(known, tokens)
            assert kept is not None
            inputs |= {name: tokens, f"{name}_mask": kept}
        return self.fusion.embed(**inputs)

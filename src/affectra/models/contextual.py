"""The Contextual Sentiment Transformer, with its Adaptive Contextualization Strategy.

Numbers in brackets are the paper's equations; docs/methods.md says where this departs from them.
Strengths, modifiers and masks are (batch, n_steps).
"""

import math
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from affectra.models.mixers import Attention, feed_forward
from affectra.models.network import AttentionPooling, masked_mean

REACH, REACH_OF_ATTENTION, REACH_OF_A_SHIFT = 2, 4, 5
"""Steps to either side."""


class Switches(Protocol):
    @property
    def multi_resolution(self) -> bool: ...
    @property
    def hierarchical(self) -> bool: ...
    @property
    def adaptive_heads(self) -> bool: ...
    @property
    def context_windows(self) -> bool: ...
    @property
    def attention_bias(self) -> bool: ...
    @property
    def shift_index(self) -> bool: ...
    @property
    def passage_scores(self) -> bool: ...


class Context(NamedTuple):
    states: Tensor
    bias: Tensor
    """For each step, what is added to any attention score that it gets."""
    scores: Tensor
    """Of the passage: (batch, 3)."""


def window_sums(values: Tensor, reach: int) -> Tensor:
    ones = values.new_ones(1, 1, 2 * reach + 1)
    return functional.conv1d(values[:, None], ones, padding=reach)[:, 0]


def window_weights(strength: Tensor, modifier: Tensor, mask: Tensor, reach: int = REACH) -> Tensor:
    """Omega (16, 17, 20, 21): a window's mean modified strength, scaled by how strong it is."""
    scale = window_sums(strength.abs(), reach) / reach
    sizes = window_sums(mask.to(strength.dtype), reach).clamp(min=1)
    return scale * window_sums(strength * modifier, reach) / sizes * mask


def attention_bias(omega: Tensor) -> Tensor:
    """(19, 22, 23) Added before a softmax, it weights by 1 + |omega| and renormalises."""
    return omega.abs().log1p()


def shift_indices(scores: Tensor, reach: int = REACH_OF_A_SHIFT) -> Tensor:
    """(24) How much of each window's sentiment cancels out."""
    return window_sums(scores.abs(), reach) - window_sums(scores, reach).abs()


def passage_scores(omega: Tensor, scores: Tensor, mask: Tensor, reach: int = REACH) -> Tensor:
    """S (18) and psi (25): (batch, 2)."""
    overall = (omega * window_sums(scores, reach)).sum(dim=1)
    return torch.stack([overall, scores.sum(dim=1) / mask.sum(dim=1).clamp(min=1)], dim=1)


class LayerMix(nn.Module):
    """(5, 6) A softmax-weighted sum of layers, whose weights shift with a token's strength."""

    def __init__(self, n_layers: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.linspace(-1, 1, n_layers))
        self.shifts = nn.Parameter(torch.zeros(n_layers))

    def forward(self, layers: Tensor, strength: Tensor) -> Tensor:
        """(batch, n_steps, n_layers, width) -> (batch, n_steps, width)."""
        shares = (self.weights + strength.abs()[..., None] * self.shifts).softmax(dim=2)
        return (layers * shares[..., None]).sum(dim=2)


class Resolutions(nn.Module):
    """Layers for a signal, which has no pretrained ones: itself, and two ever wider views."""

    n_layers = 3

    def __init__(self, width: int) -> None:
        super().__init__()
        self.views = nn.ModuleList(
            nn.Conv1d(width, width, 3, padding=step, dilation=step, groups=width) for step in (1, 3)
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        layers = [states]
        for view in self.views:
            seen = view((layers[-1] * mask[..., None]).transpose(1, 2)).transpose(1, 2)
            layers.append(layers[-1] + functional.gelu(seen))
        return torch.stack(layers, dim=2)


class Contextual(nn.Module):
    """Over any sequence. Without a lexicon's strengths it uses only those that it learns."""

    def __init__(self, n_layers: int, given: int, width: int, dropout: float, on: Switches) -> None:
        super().__init__()
        self.on, self.mix = on, LayerMix(n_layers)
        self.learned_strength = nn.Linear(given, 1)
        self.learned_strength.weight.data *= 0.1
        self.project = nn.Linear(given, width) if given != width else nn.Identity()
        self.attentions = nn.ModuleList(Attention(width, dropout, on.adaptive_heads) for _ in "ab")
        self.feed_forwards = nn.ModuleList(feed_forward(width, dropout) for _ in "ab")
        self.norm, self.pooling = nn.LayerNorm(width), AttentionPooling(width)
        self.scores = nn.Linear(3, width, bias=False)

    def forward(
        self,
        layers: Tensor,
        mask: Tensor,
        lexical: Tensor | float = 0.0,
        modifier: Tensor | None = None,
    ) -> Context:
        """`layers` is (batch, n_steps, n_layers, given)."""
        on, top = self.on, layers[:, :, -1]
        learned = self.learned_strength(top)[..., 0].float().tanh()
        strength = (lexical + learned) * mask
        if modifier is None or not on.context_windows:
            modifier = torch.ones_like(strength)
        modified = strength * modifier
        omega = window_weights(strength, modifier, mask) if on.context_windows else strength
        bias = attention_bias(omega) * on.attention_bias

        states = self.project(self.mix(layers, strength) if on.multi_resolution else top)
        places = torch.arange(states.shape[1], device=states.device)
        near = (places - places[:, None]).abs() <= (
            REACH_OF_ATTENTION if on.hierarchical else math.inf
        )
        seen = mask[:, None] & near, mask[:, None]  # (7-11) A windowed layer, then a global one.
        for attention, forward, visible in zip(
            self.attentions, self.feed_forwards, seen, strict=True
        ):
            states = states + attention(states, states, visible, bias)
            states = states + forward(states)

        shift = (shift_indices(modified) * mask).amax(dim=1, keepdim=True) * on.shift_index
        scores = torch.cat(
            [passage_scores(omega, modified, mask) * on.passage_scores, shift], dim=1
        )
        return Context(self.norm(states), bias, scores / (1 + scores.abs()))

    def pooled(self, context: Context, mask: Tensor) -> Tensor:
        """(3, 23), joined by the passage's scores: (batch, width)."""
        states, bias, scores = context
        pooled = (
            self.pooling(states, mask, bias)
            if self.on.adaptive_heads
            else masked_mean(states, mask)
        )
        joined: Tensor = pooled + self.scores(scores)
        return joined

"""Layers that let the steps of a sequence inform each other: (batch, n, width) -> the same."""

import math

from torch import Tensor, nn
from torch.nn import functional

_WIDTH_OF_A_HEAD = 32


def attend(query: Tensor, key: Tensor, value: Tensor, n_heads: int, mask: Tensor | None) -> Tensor:
    """Multi-head attention over the keys where `mask`, (batch, n_keys), is true."""
    query, key, value = (x.unflatten(2, (n_heads, -1)).transpose(1, 2) for x in (query, key, value))
    kept = None if mask is None else mask[:, None, None]
    return (
        functional.scaled_dot_product_attention(query, key, value, kept).transpose(1, 2).flatten(2)
    )


class Transformer(nn.Module):
    """Order comes from a convolution, which unlike a table of positions takes any length."""

    def __init__(self, width: int, dropout: float, n_layers: int = 2) -> None:
        super().__init__()
        self.order = nn.Conv1d(width, width, 9, padding=4, groups=width)
        self.layers = nn.ModuleList(_TransformerLayer(width, dropout) for _ in range(n_layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        states = states + self.order(states.transpose(1, 2)).transpose(1, 2)
        for layer in self.layers:
            states = layer(states, mask)
        normed: Tensor = self.norm(states)
        return normed


class _TransformerLayer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.n_heads = math.gcd(width, max(width // _WIDTH_OF_A_HEAD, 1))
        self.before = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.after = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            *(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU()),
            *(nn.Linear(2 * width, width), nn.Dropout(dropout)),
        )

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = self.before(states).chunk(3, dim=2)
        states = states + self.after(attend(query, key, value, self.n_heads, mask))
        mixed: Tensor = states + self.feed_forward(states)
        return mixed

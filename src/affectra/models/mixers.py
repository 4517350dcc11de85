"""Layers that let the steps of a sequence inform each other: (batch, n, width) -> the same."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTH_OF_A_HEAD = 32
_GATES_IN_ONNX = {"LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2)}


def attend(query: Tensor, key: Tensor, value: Tensor, n_heads: int, mask: Tensor | None) -> Tensor:
    """Multi-head attention over the keys where `mask`, (batch, n_keys), is true."""
    query, key, value = (x.unflatten(2, (n_heads, -1)).transpose(1, 2) for x in (query, key, value))
    kept = None if mask is None else mask[:, None, None].expand(-1, 1, query.shape[2], -1)
    return (
        functional.scaled_dot_product_attention(query, key, value, kept).transpose(1, 2).flatten(2)
    )


def heads_for(width: int) -> int:
    return math.gcd(width, max(width // _WIDTH_OF_A_HEAD, 1))


def feed_forward(width: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        *(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU()),
        *(nn.Linear(2 * width, width), nn.Dropout(dropout)),
    )


class Attention(nn.Module):
    """Written out, so that it can take a bias for each key and a gate on each head (12-14)."""

    def __init__(self, width: int, dropout: float, gated: bool = False) -> None:
        super().__init__()
        self.n_heads = max(heads_for(width), 2)
        self.queries = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.pairs = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.gates = nn.Parameter(torch.zeros(self.n_heads, 1, 1), requires_grad=gated)
        self.weights = nn.Softmax(dim=3)  # A module, so that a report can look at its maps.
        self.after = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))

    def forward(
        self, asking: Tensor, asked: Tensor, visible: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        """`visible` is (batch, n_queries or 1, n_keys), and `bias` is (batch, n_keys)."""
        parts = self.queries(asking), *self.pairs(asked).chunk(2, dim=2)
        query, key, value = (x.unflatten(2, (self.n_heads, -1)).transpose(1, 2) for x in parts)
        scores = query @ key.transpose(2, 3) / math.sqrt(query.shape[3])
        scores = scores if bias is None else scores + bias[:, None, None]
        heads = self.weights(scores.masked_fill(~visible[:, None], -1e4)) @ value
        outputs: Tensor = self.after((heads * 2 * self.gates.sigmoid()).transpose(1, 2).flatten(2))
        return outputs


class Recurrent(nn.Module):
    def __init__(self, width: int, cell: type[nn.LSTM | nn.GRU], both_ways: bool = False) -> None:
        super().__init__()
        self.ways = nn.ModuleList(
            cell(width, width // (1 + both_ways), batch_first=True) for _ in range(1 + both_ways)
        )

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        found = [_recur(self.ways[0], states)]
        for backwards in self.ways[1:]:
            found.append(_reversed(_recur(backwards, _reversed(states, mask)), mask))
        return torch.cat(found, dim=2)


def _recur(cell: Any, states: Tensor) -> Tensor:
    if not torch.onnx.is_in_onnx_export():
        with torch.autocast(states.device.type, enabled=False):  # Errors would pile up by the step.
            outputs: Tensor = cell(states.float())[0]
        return outputs
    # The exporter would unroll the loop for one length. ONNX has the operator, in its own order.
    order = _GATES_IN_ONNX[cell.mode]
    w, r, *biases = (
        torch.cat([p.chunk(len(order))[at] for at in order]) for p in cell.parameters()
    )
    attributes = {"hidden_size": cell.hidden_size} | (
        {"linear_before_reset": 1} if cell.mode == "GRU" else {}
    )
    return torch.onnx.ops.symbolic(
        f"::{cell.mode}",
        [states.transpose(0, 1), w[None], r[None], torch.cat(biases)[None]],
        attributes,
        dtype=states.dtype,
        shape=(states.shape[1], 1, states.shape[0], cell.hidden_size),
    )[:, 0].transpose(0, 1)


def _reversed(states: Tensor, mask: Tensor | None) -> Tensor:
    """Each sequence back to front, with its padding still at the end."""
    if mask is None:
        return states.flip(1)
    order = mask.sum(dim=1, keepdim=True) - 1 - torch.arange(mask.shape[1], device=mask.device)
    return states.take_along_dim(order.remainder(mask.shape[1])[..., None], dim=1)


class Transformer(nn.Module):
    """Order comes from a convolution, which unlike a table of positions takes any length."""

    def __init__(self, width: int, dropout: float, n_layers: int = 2) -> None:
        super().__init__()
        self.order = nn.Conv1d(width, width, 9, padding=4, groups=width)
        self.layers = nn.ModuleList(_TransformerLayer(width, dropout) for _ in range(n_layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        states = states if mask is None else states * mask[..., None]
        states = states + self.order(states.transpose(1, 2)).transpose(1, 2)
        for layer in self.layers:
            states = layer(states, mask)
        normed: Tensor = self.norm(states)
        return normed


class _TransformerLayer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.n_heads = heads_for(width)
        self.before = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.after = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed_forward = feed_forward(width, dropout)

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = self.before(states).chunk(3, dim=2)
        states = states + self.after(attend(query, key, value, self.n_heads, mask))
        mixed: Tensor = states + self.feed_forward(states)
        return mixed

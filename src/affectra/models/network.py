"""A whole network: an encoder's sequence, pooled, then a linear head."""

import torch
from torch import Tensor, nn

from affectra.arrays import Floats


class Network(nn.Module):
    def __init__(self, encoder: nn.Module, width: int, n_outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(width, n_outputs)
        nn.init.zeros_(self.head.weight)  # A random head would push the encoder off course.
        nn.init.zeros_(self.head.bias)
        _use_byte_dropout(self)

    def forward(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        """A batch from `Pieces.batch` -> (batch, n_outputs)."""
        outputs: Tensor = self.head(self.embed(mask, **inputs))
        return outputs

    def embed(self, mask: Tensor | None = None, **inputs: Tensor) -> Tensor:
        """What the head reads: (batch, width)."""
        return masked_mean(self.encoder(mask=mask, **inputs), mask)

    def set_head(self, weights: Floats, bias: Floats) -> None:
        """Replace the head with one fitted elsewhere: (width, n_outputs) and (n_outputs,)."""
        self.head.out_features = len(bias)
        self.head.weight = nn.Parameter(self.head.weight.new_tensor(weights.T.copy()))
        self.head.bias = nn.Parameter(self.head.bias.new_tensor(bias))


def masked_mean(sequence: Tensor, mask: Tensor | None) -> Tensor:
    """(batch, n_steps, width) -> (batch, width), over the steps where `mask` is true."""
    mask = resized(mask, sequence)
    if mask is None and torch.compiler.is_exporting():
        # ONNX Runtime runs this product ten times as fast as a mean along the middle axis.
        ones = torch.ones_like(sequence[:, None, :, 0])
        return (ones @ sequence)[:, 0] / ones.sum(dim=2)
    if mask is None:
        return sequence.mean(dim=1)
    return (sequence * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)


class AttentionPooling(nn.Module):
    """A mean in which each step weighs by its match with a learned vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.zeros(width))

    def forward(self, states: Tensor, mask: Tensor | None, bias: Tensor | float = 0.0) -> Tensor:
        """(batch, n_steps, width) -> (batch, width). `bias` is added to each step's match."""
        weights = masked_softmax((states * self.query).sum(dim=2) + bias, resized(mask, states))
        return (weights[:, None].to(states.dtype) @ states)[:, 0]


def masked_softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Over the last axis. With nothing unmasked it is even, where minus infinity would give NaN."""
    return (scores if mask is None else scores.masked_fill(~mask, -1e4)).softmax(dim=-1)


def resized(mask: Tensor | None, sequence: Tensor) -> Tensor | None:
    """The mask of an input, for a sequence that an encoder has made shorter."""
    if mask is None or mask.shape[1] == (length := sequence.shape[1]):
        return mask
    return mask[:, torch.arange(length, device=mask.device) * mask.shape[1] // length]


class ByteDropout(nn.Dropout):
    """Dropout that gets eight decisions from each random number.

    On a CPU, drawing one number for each value takes a tenth of a small encoder's step.
    """

    def forward(self, input: Tensor) -> Tensor:
        dropped = round(self.p * 256)
        if not (self.training and input.is_cpu and 0 < dropped < 256):
            return super().forward(input)
        count = input.numel()
        words = torch.empty(-(-count // 8), dtype=torch.int64).random_(-(2**63), None)
        kept = words.view(torch.uint8)[:count].view(input.shape) >= dropped
        return input * kept.to(input.dtype).mul_(256 / (256 - dropped))


def _use_byte_dropout(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, ByteDropout(child.p))

"""A whole network: an encoder's sequence, pooled, then a linear head."""

import torch
from torch import Tensor, nn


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
        outputs: Tensor = self.head(masked_mean(self.encoder(mask=mask, **inputs), mask))
        return outputs


def masked_mean(sequence: Tensor, mask: Tensor | None) -> Tensor:
    """(batch, n_steps, width) -> (batch, width), over the steps where `mask` is true."""
    if mask is None:
        return sequence.mean(dim=1)
    return (sequence * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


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

"""Convolutions that turn a signal into a shorter, wider sequence.

Each maps (batch, n_steps, n_channels) -> (batch, about n_steps / reduction, width).
"""

import math

from torch import Tensor, nn

_KERNEL = 5


class Convolutions(nn.Sequential):
    """Layers that want channels before time."""

    def forward(self, input: Tensor) -> Tensor:
        outputs: Tensor = super().forward(input.transpose(1, 2))  # type: ignore[no-untyped-call]
        return outputs.transpose(1, 2)


def cnn(channels: int, width: int, reduction: int, dropout: float) -> nn.Module:
    """Two blocks of convolution, max-pooling and dropout."""
    return Convolutions(
        *(*_convolution(channels, width // 2), *_pooling(reduction, 2, dropout)),
        *(*_convolution(width // 2, width), *_pooling(reduction, 2, dropout)),
    )


def _convolution(channels: int, width: int, kernel: int = _KERNEL) -> list[nn.Module]:
    convolution = nn.Conv1d(channels, width, kernel, padding=kernel // 2, bias=False)
    return [convolution, nn.BatchNorm1d(width), nn.ReLU()]


def _pooling(reduction: int, n_blocks: int, dropout: float) -> list[nn.Module]:
    """One block's share of the reduction. The padding lets a sequence of any length through."""
    size = math.ceil(reduction ** (1 / n_blocks) - 1e-9)
    # In two dimensions, since torch exports the one-dimensional form for one length only.
    pool = nn.Unflatten(1, (-1, 1)), nn.MaxPool2d((1, size)), nn.Flatten(1, 2)
    return [nn.ZeroPad1d((0, size - 1)), *pool, nn.Dropout(dropout)]

"""Convolutions that turn a signal into a shorter, wider sequence.

Each maps (batch, n_steps, n_channels) -> (batch, about n_steps / reduction, width).
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

_KERNEL = 5


class Convolutions(nn.Sequential):
    """Layers that want channels before time."""

    def forward(self, input: Tensor) -> Tensor:
        outputs: Tensor = super().forward(input.transpose(1, 2))  # type: ignore[no-untyped-call]
        return outputs.transpose(1, 2)


def patches(channels: int, width: int, reduction: int, dropout: float) -> nn.Module:
    """The least there can be: a linear map of each few steps."""
    linear = nn.Conv1d(channels, width, reduction, stride=reduction)
    return Convolutions(nn.ZeroPad1d((0, reduction - 1)), linear, nn.Dropout(dropout))


def cnn(channels: int, width: int, reduction: int, dropout: float) -> nn.Module:
    """Two blocks of convolution, max-pooling and dropout."""
    return Convolutions(
        *(*_convolution(channels, width // 2), *_pooling(reduction, 2, dropout)),
        *(*_convolution(width // 2, width), *_pooling(reduction, 2, dropout)),
    )


def vgg(channels: int, width: int, reduction: int, dropout: float) -> nn.Module:
    """Two blocks, each of two small convolutions before it pools."""
    layers: list[nn.Module] = []
    for before, after in ((channels, width // 2), (width // 2, width)):
        layers += _convolution(before, after, 3) + _convolution(after, after, 3)
        layers += _pooling(reduction, 2, dropout)
    return Convolutions(*layers)


def resnet(channels: int, width: int, reduction: int, dropout: float) -> nn.Module:
    """A convolution, then two residual blocks."""
    return Convolutions(
        *(*_convolution(channels, width, 7), *_pooling(reduction, 2, dropout), Residual(width)),
        *(*_pooling(reduction, 2, dropout), Residual(width)),
    )


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *_convolution(width, width, 3), *_convolution(width, width, 3)[:2]
        )

    def forward(self, states: Tensor) -> Tensor:
        return functional.relu(states + self.body(states))


class Cnn3d(nn.Module):
    """Convolves a spectrogram over channel, frequency and time."""

    waves: Tensor

    def __init__(self, channels: int, width: int, reduction: int, dropout: float) -> None:
        super().__init__()
        self.hop, size, n_bins = reduction, 64, 24
        angles = 2 * math.pi * torch.outer(torch.arange(n_bins), torch.arange(size)) / size
        waves = torch.cat([angles.cos(), angles.sin()]) * torch.hann_window(size)
        self.register_buffer("waves", waves[:, None])
        self.volume = nn.Sequential(
            *(nn.Conv3d(1, 8, 3, (1, 2, 1), 1, bias=False), nn.BatchNorm3d(8), nn.ReLU()),
            *(nn.Conv3d(8, 16, 3, 2, 1, bias=False), nn.BatchNorm3d(16), nn.ReLU()),
        )
        flat = 16 * math.ceil(channels / 2) * n_bins // 4
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(flat, width), nn.ReLU())

    def forward(self, values: Tensor) -> Tensor:
        each = values.transpose(1, 2).flatten(0, 1)[:, None]
        parts = functional.conv1d(each, self.waves, stride=self.hop, padding=32).square()
        power = parts.unflatten(1, (2, -1)).sum(dim=1).unflatten(0, (-1, values.shape[2]))
        states: Tensor = self.volume((power + 1e-3).log()[:, None]).flatten(1, 3).transpose(1, 2)
        projected: Tensor = self.project(states)
        return projected


class Branches(nn.Module):
    """A `cnn` for each group of channels, and then one layer over all."""

    def __init__(
        self, groups: Sequence[Sequence[int]], width: int, reduction: int, dropout: float
    ) -> None:
        super().__init__()
        self.groups = [list(group) for group in groups]
        self.branches = nn.ModuleList(cnn(len(g), width // 2, reduction, dropout) for g in groups)
        self.join = nn.Sequential(nn.Linear(len(groups) * (width // 2), width), nn.ReLU())

    def forward(self, values: Tensor) -> Tensor:
        pairs = zip(self.branches, self.groups, strict=True)
        joined: Tensor = self.join(torch.cat([net(values[..., own]) for net, own in pairs], dim=2))
        return joined


class Unrolled(nn.Module):
    """A vector of features as a sequence: (batch, 1, n_features) -> (batch, n_steps, width).

    Each step has weights of its own, since features, unlike moments, can't trade places.
    """

    def __init__(self, n_features: int, width: int, most_steps: int = 16) -> None:
        super().__init__()
        size = math.ceil(n_features / most_steps)
        n_steps = math.ceil(n_features / size)
        self.padding = n_steps * size - n_features
        self.weight = nn.Parameter(torch.randn(n_steps, size, width) / math.sqrt(size))

    def forward(self, values: Tensor) -> Tensor:
        steps = functional.pad(values.mean(dim=1), (0, self.padding))
        return torch.einsum("bsk,skw->bsw", steps.unflatten(1, self.weight.shape[:2]), self.weight)


def _convolution(channels: int, width: int, kernel: int = _KERNEL) -> list[nn.Module]:
    convolution = nn.Conv1d(channels, width, kernel, padding=kernel // 2, bias=False)
    return [convolution, nn.BatchNorm1d(width), nn.ReLU()]


def _pooling(reduction: int, n_blocks: int, dropout: float) -> list[nn.Module]:
    """One block's share of the reduction. The padding lets a sequence of any length through."""
    size = math.ceil(reduction ** (1 / n_blocks) - 1e-9)
    # In two dimensions, since torch exports the one-dimensional form for one length only.
    pool = nn.Unflatten(1, (-1, 1)), nn.MaxPool2d((1, size)), nn.Flatten(1, 2)
    return [nn.ZeroPad1d((0, size - 1)), *pool, nn.Dropout(dropout)]

"""Bringing features to one scale."""

import warnings
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from affectra.arrays import Floats
from affectra.steps.base import IMAGINED_EXAMPLES, Step

_NARROWEST = 0.01  # Of everyone's deviation, for one person's.
_FURTHEST = 10  # Deviations. One wild value shouldn't outvote every other feature.


@dataclass(frozen=True)
class Standardiser(Step):
    """Each feature less its mean, over its deviation. A missing value becomes the mean."""

    kind: ClassVar[str] = "standardise"
    personal: ClassVar[bool] = True

    mean: Floats
    deviation: Floats

    @classmethod
    def fitted(cls, values: Floats) -> Self:
        _, mean, variance = _moments(values)
        # A feature that never varied has taught nothing, and stays silent if it varies later.
        varies = variance > 1e-12 * mean**2
        return cls(mean, np.where(varies, np.sqrt(variance), np.inf))

    def __call__(self, values: Floats) -> Floats:
        scaled = values - self.mean.astype(np.float32)
        scaled /= self.deviation.astype(np.float32)
        return np.nan_to_num(scaled.clip(-_FURTHEST, _FURTHEST, out=scaled), copy=False)

    def adapted_to(self, values: Floats) -> Self:
        count, mean, variance = _moments(values)
        # A few rows move it only part of the way, and one says nothing about a deviation.
        own, sure = 1 - np.exp(
            -np.array([count, (count - 1).clip(min=0)]) / (1 + IMAGINED_EXAMPLES)
        )
        ratio = (np.sqrt(variance) / self.deviation).clip(min=_NARROWEST)
        return type(self)(own * mean + (1 - own) * self.mean, self.deviation * ratio**sure)


def _moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each feature's count, mean and variance, over the values that aren't missing."""
    known = ~np.isnan(values)
    count = known.sum(axis=0, dtype=np.float64)
    mean = values.sum(axis=0, dtype=np.float64, where=known) / count.clip(min=1)
    blocks = np.array_split(values, values.size // 2**22 + 1)
    squares = sum(np.nansum((block - mean) ** 2, axis=0) for block in blocks)
    return count, mean, np.asarray(squares / count.clip(min=1))


@dataclass(frozen=True)
class Compressor(Step):
    """Draws in long tails: like a logarithm for a power, and hardly at all near a median."""

    kind: ClassVar[str] = "compress"

    shift: Floats
    scale: Floats

    @classmethod
    def fitted(cls, values: Floats) -> Self:
        with warnings.catch_warnings(action="ignore"):  # A column may be all missing.
            quantile = np.nanquantile if np.isnan(values).any() else np.quantile
            least, low, median, high = np.nan_to_num(quantile(values, (0, 0.1, 0.5, 0.9), axis=0))
        is_power = (
            (least >= 0) & (low > 0) & (high > 3 * low) & (high - median > 1.5 * (median - low))
        )
        spread = np.where(high > low, high - low, np.abs(median) + (median == 0))
        return cls(np.where(is_power, 0, median), np.where(is_power, low / 100, spread))

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(np.arcsinh((values - self.shift) / self.scale), np.float32)

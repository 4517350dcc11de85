"""Covariance matrices as vectors, in the tangent space at their Riemannian mean."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from affectra.arrays import Floats
from affectra.steps.base import Step

_MOST_AVERAGED, _WINDOWS_AT_ONCE = 2000, 1024


@dataclass(frozen=True)
class TangentSpace(Step):
    """Takes each band's upper triangle, one after the other, and gives as many values.

    Adapting moves the mean to a person's own, which is re-centring (Zanini et al. 2018).
    """

    kind: ClassVar[str] = "tangent-space"
    personal: ClassVar[bool] = True

    means: Floats
    """(n_bands, n_channels, n_channels)."""

    @classmethod
    def fitted(cls, values: Floats, n_channels: int) -> Self:
        n_bands = values.shape[1] // math.comb(n_channels + 1, 2)
        return cls(np.tile(np.eye(n_channels), (n_bands, 1, 1))).adapted_to(values)

    def adapted_to(self, values: Floats) -> Self:
        from pyriemann.geometry.mean import mean_riemann

        sample = values[:: len(values) // _MOST_AVERAGED + 1]
        with warnings.catch_warnings(action="ignore"):  # Of all-missing columns, and convergence.
            usual = self._matrices(np.nanmedian(sample, axis=0, keepdims=True), self.means)[0]
            by_band = self._matrices(sample, usual).swapaxes(0, 1)
            return type(self)(np.stack([mean_riemann(each, tol=1e-5) for each in by_band]))

    def __call__(self, values: Floats) -> Floats:
        """As pyRiemann's `tangent_space`, whose import would cost each prediction seconds."""
        whitening = _of_eigenvalues(self.means, lambda x: x**-0.5)
        rows, columns = np.triu_indices(self.means.shape[1])
        weights = np.where(rows == columns, 1, math.sqrt(2))
        vectors = np.empty(values.shape, np.float32)
        for at in range(0, len(values), _WINDOWS_AT_ONCE):
            part = slice(at, at + _WINDOWS_AT_ONCE)
            whitened = whitening @ self._matrices(values[part], self.means) @ whitening
            halves = _of_eigenvalues(whitened, np.log)[..., rows, columns] * weights
            vectors[part] = halves.reshape(len(halves), -1)
        return vectors

    @staticmethod
    def _matrices(values: Floats, usual: Floats) -> Floats:
        """(n, n_bands, size, size). A missing channel gets its usual power, and no correlation."""
        n_bands, size, _ = usual.shape
        rows, columns = np.triu_indices(size)
        matrices = np.empty((len(values), n_bands, size, size))
        halves = values.reshape(len(values), n_bands, -1)
        matrices[..., rows, columns] = matrices[..., columns, rows] = halves
        return np.where(np.isnan(matrices), usual * np.eye(size), matrices)


def _of_eigenvalues(matrices: Floats, function: Callable[[Floats], Floats]) -> Floats:
    values, vectors = np.linalg.eigh(matrices)
    scaled = vectors * function(values.clip(min=1e-12))[..., None, :]
    return np.asarray(scaled @ vectors.swapaxes(-1, -2))

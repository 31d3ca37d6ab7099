"""A Gaussian process conditioned on data, at a cost per step that does not grow with the data.

x, y   inputs (n, d) and outputs (n, k); the k outputs share one kernel
W      the rows' weights, as a diagonal matrix
z      centres (m, d): the inducing points, chosen among the inputs
L      the Cholesky factor of k(z, z)
Φ      features (n, m), k(x, z) L⁻ᵀ, whose coefficients have a standard normal prior
B      the coefficients' posterior precision, I + ΦᵀWΦ / noise

While every distinct input is a centre this is the exact posterior. Later it is the projected process.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.data import Data
from ondemand_agent.model.gp.kernels import Covariances, Kernel

EXACT_UP_TO = 64
MOST_CENTRES = 256
_CHUNK = 256
_REDUNDANT = 0.05  # An input is no centre if the centres explain it to within this share of the noise.
_RESELECT_GROWTH = 1.02  # New centres mean a pass over all the data, so they wait for this much more of it.


@dataclass(frozen=True, eq=False)
class Posterior:
    kernel: Kernel
    data: Data
    centres: Array
    whitener: Array  # L⁻ᵀ
    gram: Array  # ΦᵀWΦ
    moments: Array  # ΦᵀWy
    selected_at: int  # How many inputs there were when the centres were chosen.

    @classmethod
    def condition(cls, kernel: Kernel, data: Data, candidates: Array | None = None) -> Self:
        """The posterior, with centres from among `candidates`, or from all the inputs."""
        centres, factor = select_centres(kernel, data.x if candidates is None else candidates, len(data))
        m = len(centres)
        whitener = solve_triangular(factor, np.eye(m), lower=True).T
        empty = cls(kernel, data[:0], centres, whitener, np.zeros((m, m)), np.zeros((m, data.y.shape[1])), len(data))
        return empty._absorb(data)

    def updated(self, data: Data) -> Self:
        """The posterior for new data, which is quick where that only adds rows to the old."""
        if not data.extends(self.data):
            return self.condition(self.kernel, data)
        if len(data) >= self.selected_at * _RESELECT_GROWTH:
            recent = data.x[self.selected_at :]
            unexplained = self.kernel.diagonal(recent) - (self._features(recent) ** 2).sum(axis=1)
            if (unexplained > _tolerance(self.kernel, len(data))).any():
                return self.condition(self.kernel, data, np.vstack([self.centres, recent]))
        return self._absorb(data)

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Means (n, k), and the variance (n,) of each output without its noise."""
        similarity = self._covariances(x)
        explained = similarity @ self._variance_factor
        variance = self.kernel.diagonal(x) - np.einsum("ij,ij->i", explained, explained)
        return similarity @ self._mean_factor, np.maximum(variance, 1e-14)

    def correlation(self, x: Array) -> Array:
        """The posterior correlation (n,) of the function at each input with its value at the first."""
        explained = self._covariances(x) @ self._variance_factor
        covariance = self.kernel(x, x[:1])[:, 0] - explained @ explained[0]
        variance = self.predict(x)[1]
        return (covariance / np.sqrt(variance * variance[0])).clip(-1, 1)

    def leave_one_out(self, rows: slice) -> tuple[Array, Array]:
        """For those rows of the data, the errors (n, k) and variances (n,) of predicting each from the rest."""
        data = self.data[rows]
        similarity, noise = self._covariances(data.x), self.kernel.noise / data.weights
        features = similarity @ self.whitener
        leverage = np.einsum("ij,ij->i", features @ self._coefficient_covariance, features) / noise
        kept = np.maximum(1 - leverage, 1e-9)
        return (data.y - similarity @ self._mean_factor) / kept[:, None], noise / kept

    def _features(self, x: Array) -> Array:
        return self._covariances(x) @ self.whitener

    def _absorb(self, data: Data) -> Self:
        gram, moments = self.gram, self.moments
        for start in range(len(self.data), len(data), _CHUNK):
            chunk = data[start : start + _CHUNK]
            root = np.sqrt(chunk.weights)[:, None]
            features = root * self._features(chunk.x)
            gram = gram + features.T @ features
            moments = moments + features.T @ (root * chunk.y)
        return replace(self, data=data, gram=gram, moments=moments)

    @cached_property
    def _covariances(self) -> Covariances:
        return Covariances(self.kernel, self.centres)

    @cached_property
    def _coefficient_covariance(self) -> Array:
        identity = np.eye(len(self.centres))
        return cho_solve(cho_factor(identity + self.gram / self.kernel.noise), identity)

    @cached_property
    def _mean_factor(self) -> Array:
        return self.whitener @ (self._coefficient_covariance @ self.moments) / self.kernel.noise

    @cached_property
    def _variance_factor(self) -> Array:
        """R, such that the data explains ‖k(x, z) R‖² of the prior variance at x."""
        factor, order = _pivoted_cholesky(np.eye(len(self.centres)) - self._coefficient_covariance, 1e-12)
        return self.whitener[:, order] @ factor


def select_centres(kernel: Kernel, candidates: Array, rows: int) -> tuple[Array, Array]:
    """Centres for a data set of `rows` rows, most informative first, and their Cholesky factor."""
    centres, factor = candidates[:0], np.zeros((0, 0))
    for chunk in np.array_split(candidates, max(1, len(candidates) // _CHUNK)):
        pool = np.vstack([centres, chunk])
        factor, order = _pivoted_cholesky(kernel(pool, pool), _tolerance(kernel, rows))
        kept = min(factor.shape[1], MOST_CENTRES)
        centres, factor = pool[order[:kept]], factor[:kept, :kept]
    return centres, factor


def _tolerance(kernel: Kernel, rows: int) -> float:
    return 1e-9 if rows <= EXACT_UP_TO else _REDUNDANT * max(kernel.noise, 1e-3)


def _pivoted_cholesky(matrix: Array, tolerance: float) -> tuple[Array, Array]:
    """F (n, rank) and an order (n,) such that F Fᵀ is the reordered matrix, to within `tolerance`."""
    if not len(matrix):
        return matrix, np.zeros(0, dtype=int)
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=tolerance, lower=True)
    return np.tril(factor)[:, :rank], order - 1

"""A Gaussian process conditioned on data, at a cost per step that does not grow with the data.

x, y   inputs (n, d) and outputs (n, k); the k outputs share one kernel
z      centres (m, d): the inducing points, chosen among the inputs
L      the Cholesky factor of k(z, z)
Φ      features (n, m), k(x, z) L⁻ᵀ, whose weights have a standard normal prior
B      the weights' posterior precision, I + ΦᵀΦ / noise

While every distinct input is a centre this is the exact posterior. Later it is the projected process.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular

from ondemand_agent.encoding import Array
from ondemand_agent.model.kernel import Covariances, Kernel

EXACT_UP_TO = 64
MOST_CENTRES = 256
_CHUNK = 256
_REDUNDANT = 0.05  # An input is no centre if the centres explain it to within this share of the noise.
_RESELECT_GROWTH = 1.02  # New centres mean a pass over all the data, so they wait for this much more of it.


@dataclass(frozen=True, eq=False)
class Posterior:
    kernel: Kernel
    x: Array
    y: Array
    centres: Array
    whitener: Array  # L⁻ᵀ
    gram: Array  # ΦᵀΦ
    moments: Array  # Φᵀy
    selected_at: int  # How many inputs there were when the centres were chosen.

    @classmethod
    def condition(cls, kernel: Kernel, x: Array, y: Array, candidates: Array | None = None) -> Self:
        """The posterior, with centres from among `candidates`, or from all of `x`."""
        centres, factor = select_centres(kernel, x if candidates is None else candidates, len(x))
        m = len(centres)
        whitener = solve_triangular(factor, np.eye(m), lower=True).T
        empty = cls(kernel, x[:0], y[:0], centres, whitener, np.zeros((m, m)), np.zeros((m, y.shape[1])), len(x))
        return empty._absorb(x, y)

    def updated(self, x: Array, y: Array) -> Self:
        """The posterior for new data, which is quick where that only adds rows to the old."""
        seen = len(self.x)
        if not (np.array_equal(x[:seen], self.x) and np.array_equal(y[:seen], self.y)):
            return self.condition(self.kernel, x, y)
        if len(x) >= self.selected_at * _RESELECT_GROWTH:
            recent = x[self.selected_at :]
            unexplained = self.kernel.diagonal(recent) - (self._features(recent) ** 2).sum(axis=1)
            if (unexplained > _tolerance(self.kernel, len(x))).any():
                return self.condition(self.kernel, x, y, np.vstack([self.centres, recent]))
        return self._absorb(x, y)

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Means (n, k), and the variance (n,) of each output without its noise."""
        similarity = self._covariances(x)
        explained = similarity @ self._variance_factor
        variance = self.kernel.diagonal(x) - np.einsum("ij,ij->i", explained, explained)
        return similarity @ self._weights, np.maximum(variance, 1e-14)

    def correlation(self, x: Array) -> Array:
        """The posterior correlation (n,) of the function at each input with its value at the first."""
        explained = self._covariances(x) @ self._variance_factor
        covariance = self.kernel(x, x[:1])[:, 0] - explained @ explained[0]
        variance = self.predict(x)[1]
        return (covariance / np.sqrt(variance * variance[0])).clip(-1, 1)

    def leave_one_out(self, rows: slice) -> tuple[Array, Array]:
        """For those rows of the data, the errors (n, k) and variances (n,) of predicting each from the rest."""
        similarity = self._covariances(self.x[rows])
        features = similarity @ self.whitener
        leverage = np.einsum("ij,ij->i", features @ self._weight_covariance, features) / self.kernel.noise
        kept = np.maximum(1 - leverage, 1e-9)
        return (self.y[rows] - similarity @ self._weights) / kept[:, None], self.kernel.noise / kept

    def _features(self, x: Array) -> Array:
        return self._covariances(x) @ self.whitener

    def _absorb(self, x: Array, y: Array) -> Self:
        gram, moments = self.gram, self.moments
        for start in range(len(self.x), len(x), _CHUNK):
            features = self._features(x[start : start + _CHUNK])
            gram = gram + features.T @ features
            moments = moments + features.T @ y[start : start + _CHUNK]
        return replace(self, x=x, y=y, gram=gram, moments=moments)

    @cached_property
    def _covariances(self) -> Covariances:
        return Covariances(self.kernel, self.centres)

    @cached_property
    def _weight_covariance(self) -> Array:
        identity = np.eye(len(self.centres))
        return cho_solve(cho_factor(identity + self.gram / self.kernel.noise), identity)

    @cached_property
    def _weights(self) -> Array:
        return self.whitener @ (self._weight_covariance @ self.moments) / self.kernel.noise

    @cached_property
    def _variance_factor(self) -> Array:
        """R, such that the data explains ‖k(x, z) R‖² of the prior variance at x."""
        factor, order = _pivoted_cholesky(np.eye(len(self.centres)) - self._weight_covariance, 1e-12)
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

"""A Gaussian process with a GPy kernel, conditioned on data at a cost per step that does not grow with the data.

x, y   inputs (n, d) and outputs (n, k); the k outputs share one kernel
W      the rows' weights, as a diagonal matrix
z      inducing points (m, d), chosen among the inputs
L      the Cholesky factor of k(z, z)
Φ      features (n, m), k(x, z) L⁻ᵀ, whose coefficients have a standard normal prior
B      the coefficients' posterior precision, I + ΦᵀWΦ / noise

While every distinct input is an inducing point this is the exact posterior. Later it is the projected process.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.protocol import Data

EXACT_UP_TO = 32
MOST_INDUCING_POINTS = 256
_CHUNK = 256
_REDUNDANT = 0.05  # An input is left out if the inducing points explain it to within this share of the noise.
_RESELECT_GROWTH = 1.02  # New inducing points mean a pass over all the data, so they wait for this much more of it.


@dataclass(frozen=True, eq=False)
class GPyKernel:
    """A GPy kernel whose hyperparameters are settled. A white part of it counts as noise."""

    kernel: Any
    white: float
    noise: float

    def covariances(self, x: Array, z: Array) -> Array:
        if not len(x) or not len(z):
            return np.zeros((len(x), len(z)))
        return np.array(self.kernel.K(x.copy(), z.copy()))  # Copies, as GPy caches by an array's identity.

    def diagonal(self, x: Array) -> Array:
        return np.asarray(self.kernel.Kdiag(x.copy())) - self.white


@dataclass(frozen=True, eq=False)
class Posterior:
    kernel: GPyKernel
    data: Data
    points: Array  # z
    whitener: Array  # L⁻ᵀ
    gram: Array  # ΦᵀWΦ
    moments: Array  # ΦᵀWy
    selected_at: int  # How many inputs there were when the inducing points were chosen.

    @classmethod
    def condition(cls, kernel: GPyKernel, data: Data, candidates: Array | None = None) -> Self:
        """The posterior, with inducing points from among `candidates`, or from all the inputs."""
        points, factor = select_inducing_points(kernel, data.x if candidates is None else candidates, len(data))
        m = len(points)
        whitener = solve_triangular(factor, np.eye(m), lower=True).T
        gram, moments = np.zeros((m, m)), np.zeros((m, data.y.shape[1]))
        prior = cls(kernel, data[:0], points, whitener, gram, moments, len(data))
        return cls._absorbed(prior, data)

    def updated(self, data: Data) -> Self:
        """The posterior for data that adds rows to the old."""
        if len(data) >= self.selected_at * _RESELECT_GROWTH:
            recent = data.x[self.selected_at :]
            unexplained = self.kernel.diagonal(recent) - (self._features(recent) ** 2).sum(axis=1)
            if (unexplained > _tolerance(self.kernel, len(data))).any():
                return self.condition(self.kernel, data, np.vstack([self.points, recent]))
        return self._absorbed(data)

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Means (n, k), and their standard deviations (n, k) without noise."""
        covariances = self.kernel.covariances(x, self.points)
        variance = self.kernel.diagonal(x) - ((covariances @ self._variance_factor) ** 2).sum(axis=1)
        mean = covariances @ self._mean_factor
        return mean, np.sqrt(np.maximum(variance, 1e-14))[:, None].repeat(mean.shape[1], axis=1)

    def mean(self, x: Array) -> Array:
        return self.kernel.covariances(x, self.points) @ self._mean_factor

    def correlation(self, x: Array) -> Array:
        """The posterior correlation (n,) of the function at each input with its value at the first."""
        explained = self.kernel.covariances(x, self.points) @ self._variance_factor
        covariance = self.kernel.covariances(x, x[:1])[:, 0] - explained @ explained[0]
        sd = self.predict(x)[1][:, 0]
        return (covariance / (sd * sd[0])).clip(-1, 1)

    def held_out(self, count: int) -> tuple[Array, Array, Array]:
        """For the last `count` rows, each predicted from the rest: means and sds (count, k), and the noise (k,)."""
        data = self.data[len(self.data) - count :]
        similarity, noise = self.kernel.covariances(data.x, self.points), self.kernel.noise / data.weights
        features = similarity @ self.whitener
        leverage = np.einsum("ij,ij->i", features @ self._coefficient_covariance, features) / noise
        kept = np.maximum(1 - leverage, 1e-9)[:, None]
        means = data.y - (data.y - similarity @ self._mean_factor) / kept
        ones = np.ones(data.y.shape[1])
        return means, np.sqrt(noise[:, None] * (1 / kept - 1)) * ones, self.kernel.noise**0.5 * ones

    def _features(self, x: Array) -> Array:
        return self.kernel.covariances(x, self.points) @ self.whitener

    def _absorbed(self, data: Data) -> Self:
        """The posterior for data that adds rows to the old, on the same inducing points."""
        gram, moments = self.gram, self.moments
        for start in range(len(self.data), len(data), _CHUNK):
            chunk = data[start : start + _CHUNK]
            root = np.sqrt(chunk.weights)[:, None]
            features = root * self._features(chunk.x)
            gram = gram + features.T @ features
            moments = moments + features.T @ (root * chunk.y)
        return replace(self, data=data, gram=gram, moments=moments)

    @cached_property
    def _coefficient_covariance(self) -> Array:
        identity = np.eye(len(self.points))
        factor = np.linalg.cholesky(identity + self.gram / self.kernel.noise)
        return lapack.dpotrs(factor, identity, lower=True)[0] if len(identity) else identity

    @cached_property
    def _variance_factor(self) -> Array:
        """R (m, rank), such that the data explains ‖k(x, z) R‖² of the prior variance at x."""
        factor, order = _pivoted_cholesky(np.eye(len(self.points)) - self._coefficient_covariance, 1e-12)
        return self.whitener[:, order] @ factor

    @cached_property
    def _mean_factor(self) -> Array:
        return self.whitener @ (self._coefficient_covariance @ self.moments) / self.kernel.noise


def select_inducing_points(kernel: GPyKernel, candidates: Array, rows: int) -> tuple[Array, Array]:
    """Inducing points for a data set of `rows` rows, most informative first, and their Cholesky factor."""
    points, factor = candidates[:0], np.zeros((0, 0))
    for chunk in np.array_split(candidates, max(1, len(candidates) // _CHUNK)):
        pool = np.vstack([points, chunk])
        factor, order = _pivoted_cholesky(kernel.covariances(pool, pool), _tolerance(kernel, rows))
        kept = min(factor.shape[1], MOST_INDUCING_POINTS)
        points, factor = pool[order[:kept]], factor[:kept, :kept]
    return points, factor


def _tolerance(kernel: GPyKernel, rows: int) -> float:
    return 1e-9 if rows <= EXACT_UP_TO else _REDUNDANT * max(kernel.noise, 1e-3)


def _pivoted_cholesky(matrix: Array, tolerance: float) -> tuple[Array, Array]:
    """F (n, rank) and an order (n,) such that F Fᵀ is the reordered matrix, to within `tolerance`."""
    if not len(matrix):
        return matrix, np.zeros(0, dtype=int)
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=tolerance, lower=True)
    return np.tril(factor)[:, :rank], order - 1

"""A Gaussian process conditioned on data, at a cost per step that does not grow with the data.

x, y   inputs (n, d) and outputs (n, k); the k outputs share one kernel
W      the rows' weights, as a diagonal matrix
z      inducing points (m, d), chosen among the inputs
L      the Cholesky factor of k(z, z)
Φ      features (n, m), k(x, z) L⁻ᵀ, whose coefficients have a standard normal prior
B      the coefficients' posterior precision, I + ΦᵀWΦ / noise

While every distinct input is an inducing point this is the exact posterior. Later it is the projected process.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.kernels import Function
from ondemand_agent.model.protocol import Data

EXACT_UP_TO = 32
MOST_INDUCING_POINTS = 256
_CHUNK = 256
_REDUNDANT = 0.05  # An input is left out if the inducing points explain it to within this share of the noise.
_RESELECT_GROWTH = 1.02  # New inducing points mean a pass over all the data, so they wait for this much more of it.


class Covariance(Protocol):
    """A kernel whose hyperparameters are settled."""

    @property
    def noise(self) -> float: ...

    def prepare(self, x: Array, /) -> Array:
        """The inputs in the form that the functions below take."""

    def against(self, z: Array, /) -> Function: ...

    def diagonal(self) -> Callable[[Array], Array | float]: ...


@dataclass(frozen=True, eq=False)
class Posterior:
    kernel: Covariance
    data: Data
    points: Array  # z
    whitener: Array  # L⁻ᵀ
    gram: Array  # ΦᵀWΦ
    moments: Array  # ΦᵀWy
    selected_at: int  # How many inputs there were when the inducing points were chosen.
    fitted_at: int  # And when the hyperparameters were.

    @classmethod
    def condition(cls, kernel: Covariance, data: Data, fitted_at: int = 0, candidates: Array | None = None) -> Self:
        """The posterior, with inducing points from among `candidates`, or from all the inputs."""
        points, factor = select_inducing_points(kernel, data.x if candidates is None else candidates, len(data))
        m = len(points)
        whitener = solve_triangular(factor, np.eye(m), lower=True).T
        gram, moments = np.zeros((m, m)), np.zeros((m, data.y.shape[1]))
        return cls(kernel, data[:0], points, whitener, gram, moments, len(data), fitted_at).absorbed(data)

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached, some of which cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def updated(self, data: Data) -> Self:
        """The posterior for data that adds rows to the old."""
        if len(data) >= self.selected_at * _RESELECT_GROWTH:
            recent = data.x[self.selected_at :]
            unexplained = self._diagonal(self.kernel.prepare(recent)) - (self._features(recent) ** 2).sum(axis=1)
            if (unexplained > _tolerance(self.kernel, len(data))).any():
                return self.condition(self.kernel, data, self.fitted_at, np.vstack([self.points, recent]))
        return self.absorbed(data)

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Means (n, k), and their standard deviations (n, k) without noise."""
        similarity = self._cross(prepared := self.kernel.prepare(x))
        explained = similarity @ self._variance_factor
        variance = self._diagonal(prepared) - np.einsum("ij,ij->i", explained, explained)
        sd = np.sqrt(np.maximum(variance, 1e-14))[:, None]
        return similarity @ self._mean_factor, sd.repeat(self.data.y.shape[1], axis=1)

    def mean(self, x: Array) -> Array:
        return self._covariances(x) @ self._mean_factor

    def correlation(self, x: Array) -> Array:
        """The posterior correlation (n,) of the function at each input with its value at the first."""
        explained = self._covariances(x) @ self._variance_factor
        covariance = self.kernel.against(x[:1])(self.kernel.prepare(x))[:, 0] - explained @ explained[0]
        sd = self.predict(x)[1][:, 0]
        return (covariance / (sd * sd[0])).clip(-1, 1)

    def held_out(self, count: int) -> tuple[Array, Array, Array]:
        """For the last `count` rows, each predicted from the rest: means and sds (count, k), and the noise (k,)."""
        data = self.data[len(self.data) - count :]
        similarity, noise = self._covariances(data.x), self.kernel.noise / data.weights
        features = similarity @ self.whitener
        leverage = np.einsum("ij,ij->i", features @ self._coefficient_covariance, features) / noise
        kept = np.maximum(1 - leverage, 1e-9)[:, None]
        means = data.y - (data.y - similarity @ self._mean_factor) / kept
        ones = np.ones(data.y.shape[1])
        return means, np.sqrt(noise[:, None] * (1 / kept - 1)) * ones, self.kernel.noise**0.5 * ones

    def log_evidence(self) -> float:
        """The log marginal likelihood of the data."""
        data, noise = self.data, self.kernel.noise
        explained = np.vdot(self.moments, self._coefficient_covariance @ self.moments) / noise
        misfit = (data.weights @ (data.y**2).sum(axis=1) - explained) / noise
        volume = np.log(2 * np.pi * noise / data.weights).sum() - np.linalg.slogdet(self._coefficient_covariance)[1]
        return float(-(misfit + data.y.shape[1] * volume) / 2)

    def _features(self, x: Array) -> Array:
        return self._covariances(x) @ self.whitener

    def absorbed(self, data: Data) -> Self:
        """The posterior for data that adds rows to the old, on the same inducing points."""
        gram, moments = self.gram, self.moments
        for start in range(len(self.data), len(data), _CHUNK):
            chunk = data[start : start + _CHUNK]
            root = np.sqrt(chunk.weights)[:, None]
            features = root * self._features(chunk.x)
            gram = gram + features.T @ features
            moments = moments + features.T @ (root * chunk.y)
        return replace(self, data=data, gram=gram, moments=moments)

    def _covariances(self, x: Array) -> Array:
        return self._cross(self.kernel.prepare(x))

    @cached_property
    def _diagonal(self) -> Callable[[Array], Array | float]:
        return self.kernel.diagonal()

    @cached_property
    def _cross(self) -> Function:
        return self.kernel.against(self.points)

    @cached_property
    def _coefficient_covariance(self) -> Array:
        identity = np.eye(len(self.points))
        return cho_solve(cho_factor(identity + self.gram / self.kernel.noise), identity)

    @cached_property
    def _mean_factor(self) -> Array:
        return self.whitener @ (self._coefficient_covariance @ self.moments) / self.kernel.noise

    @cached_property
    def _variance_factor(self) -> Array:
        """R, such that the data explains ‖k(x, z) R‖² of the prior variance at x."""
        factor, order = _pivoted_cholesky(np.eye(len(self.points)) - self._coefficient_covariance, 1e-12)
        return self.whitener[:, order] @ factor


def select_inducing_points(kernel: Covariance, candidates: Array, rows: int) -> tuple[Array, Array]:
    """Inducing points for a data set of `rows` rows, most informative first, and their Cholesky factor."""
    points, factor = candidates[:0], np.zeros((0, 0))
    for chunk in np.array_split(candidates, max(1, len(candidates) // _CHUNK)):
        pool = np.vstack([points, chunk])
        factor, order = _pivoted_cholesky(kernel.against(pool)(kernel.prepare(pool)), _tolerance(kernel, rows))
        kept = min(factor.shape[1], MOST_INDUCING_POINTS)
        points, factor = pool[order[:kept]], factor[:kept, :kept]
    return points, factor


def _tolerance(kernel: Covariance, rows: int) -> float:
    return 1e-9 if rows <= EXACT_UP_TO else _REDUNDANT * max(kernel.noise, 1e-3)


def _pivoted_cholesky(matrix: Array, tolerance: float) -> tuple[Array, Array]:
    """F (n, rank) and an order (n,) such that F Fᵀ is the reordered matrix, to within `tolerance`."""
    if not len(matrix):
        return matrix, np.zeros(0, dtype=int)
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=tolerance, lower=True)
    return np.tril(factor)[:, :rank], order - 1

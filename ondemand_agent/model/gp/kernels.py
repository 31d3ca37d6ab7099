"""Covariance functions as small terms, joined by `+` and `*`.

x, z   inputs (n, d) and (m, d)
p      the powers [1, x, x²] of x, (n, 1 + 2d). Distances and inner products with z are each one product with them.
θ      a term's hyperparameters, which are positive: (len(term.priors),)
dK     the gradient (n, n) of the log likelihood in the covariances
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array

Function = Callable[[Array], Array]


class Prior(NamedTuple):
    """A log-normal prior with a spread of its own on each side of the mode, and a lower bound."""

    mode: float
    sd_below: float
    sd_above: float
    least: float = 1e-7
    restart: float = 1.0  # A second climb starts at this multiple of the mode.


class Term(ABC):
    priors: Sequence[Prior]

    @abstractmethod
    def against(self, theta: Array, z: Array) -> Function:
        """From p to the covariances (n, m). Planning spends its time there, so the work on z is done before."""

    @abstractmethod
    def diagonal(self, theta: Array) -> Callable[[Array], Array | float]:
        """From p to the variances (n,)."""

    @abstractmethod
    def square(self, theta: Array, x: Array) -> tuple[Array, Function]:
        """The covariances (n, n), and the function from dK to the gradient in log θ."""

    def summands(self, theta: Array) -> list[tuple["Term", Array]]:
        return [(self, theta)]

    def __add__(self, other: "Term") -> "Term":
        return Sum(self, other)

    def __mul__(self, other: "Term") -> "Term":
        return Product(self, other)


@dataclass(frozen=True, eq=False)
class Matern(Term):
    """θ₀ (1 + r + r²/3) exp(-r), where r² = 5 Σ ((xᵢ - zᵢ) / θᵢ)² over the `columns`."""

    columns: Array
    priors: Sequence[Prior]  # The variance, and a length for each column.

    def against(self, theta: Array, z: Array) -> Function:
        distances, variance = distance_matrix(z, self.columns, 5 / theta[1:] ** 2), theta[0]

        def cross(p: Array) -> Array:
            r = p @ distances
            np.sqrt(np.abs(r, out=r), out=r)
            covariance = r * (variance / 3)
            covariance += variance
            covariance *= r
            covariance += variance
            covariance /= np.exp(np.minimum(r, 500, out=r), out=r)
            return covariance

        return cross

    def diagonal(self, theta: Array) -> Callable[[Array], float]:
        return lambda p: theta[0]

    def square(self, theta: Array, x: Array) -> tuple[Array, Function]:
        u = x[:, self.columns] * (5**0.5 / theta[1:])
        norms = (u * u).sum(axis=1)
        squared = np.abs(norms[:, None] + norms - 2 * u @ u.T)
        r = np.sqrt(squared)
        decay = theta[0] * np.exp(-r)
        slope = (1 + r) * decay
        covariance = slope + squared * decay / 3

        def gradient(dk: Array) -> Array:
            pull = dk * slope
            lengths = 2 / 3 * (pull.sum(axis=1) @ u**2 - (u * (pull @ u)).sum(axis=0))
            return np.append(np.vdot(dk, covariance), lengths)

        return covariance, gradient


@dataclass(frozen=True, eq=False)
class Linear(Term):
    """Σ θ[owners[i]] φᵢ(x) φᵢ(z), where φ = p[columns] - zero: a regression whose slopes have those variances."""

    columns: Array
    zero: Array
    owners: Array
    priors: Sequence[Prior]

    def against(self, theta: Array, z: Array) -> Function:
        weighted = (self._features(powers(z)) * theta[self.owners]).T
        matrix = np.zeros((1 + 2 * z.shape[1], len(z)))
        matrix[self.columns] = weighted
        matrix[0] -= self.zero @ weighted
        return lambda p: p @ matrix

    def diagonal(self, theta: Array) -> Function:
        variances = theta[self.owners]
        return lambda p: np.square(self._features(p)) @ variances

    def square(self, theta: Array, x: Array) -> tuple[Array, Function]:
        u = self._features(powers(x)) * np.sqrt(theta[self.owners])
        return u @ u.T.copy(), lambda dk: np.bincount(self.owners, (u * (dk @ u)).sum(axis=0), len(theta))

    def _features(self, p: Array) -> Array:
        return p.take(self.columns, axis=1) - self.zero


@dataclass(frozen=True, eq=False)
class Equal(Term):
    """θ₀ where all the `columns` are equal, and else 0: each cell of a table has a value of its own."""

    columns: Array
    priors: Sequence[Prior]

    def against(self, theta: Array, z: Array) -> Function:
        distances = distance_matrix(z, self.columns, 1.0)
        return lambda p: theta[0] * (p @ distances < 1e-6)

    def diagonal(self, theta: Array) -> Callable[[Array], float]:
        return lambda p: theta[0]

    def square(self, theta: Array, x: Array) -> tuple[Array, Function]:
        covariance = self.against(theta, x)(powers(x))
        return covariance, lambda dk: np.array([np.vdot(dk, covariance)])


@dataclass(frozen=True, eq=False)
class _Pair(Term):
    left: Term
    right: Term

    combine: ClassVar[np.ufunc] = np.add

    @cached_property
    def priors(self) -> Sequence[Prior]:  # type: ignore[override]
        return [*self.left.priors, *self.right.priors]

    def against(self, theta: Array, z: Array) -> Function:
        left, right = (term.against(own, z) for term, own in self._sides(theta))
        return lambda p: self.combine(first := left(p), right(p), out=first)

    def diagonal(self, theta: Array) -> Function:
        left, right = (term.diagonal(own) for term, own in self._sides(theta))
        return lambda p: self.combine(left(p), right(p))

    def _sides(self, theta: Array) -> list[tuple[Term, Array]]:
        return [(self.left, theta[: len(self.left.priors)]), (self.right, theta[len(self.left.priors) :])]


class Sum(_Pair):
    def square(self, theta: Array, x: Array) -> tuple[Array, Function]:
        (left, of_left), (right, of_right) = (term.square(own, x) for term, own in self._sides(theta))
        return left + right, lambda dk: np.concatenate([of_left(dk), of_right(dk)])

    def summands(self, theta: Array) -> list[tuple[Term, Array]]:
        return [summand for term, own in self._sides(theta) for summand in term.summands(own)]


class Product(_Pair):
    combine = np.multiply

    def square(self, theta: Array, x: Array) -> tuple[Array, Function]:
        (left, of_left), (right, of_right) = (term.square(own, x) for term, own in self._sides(theta))
        return left * right, lambda dk: np.concatenate([of_left(dk * right), of_right(dk * left)])


@dataclass(frozen=True, eq=False)
class Kernel:
    """A term with values for its hyperparameters, and the noise. It is blind to the inputs that are not `used`."""

    term: Term
    theta: Array
    noise: float
    used: Array  # (d,)
    fitted: Array  # The hyperparameters before anything was dropped, with the noise last. The next fit starts there.

    def prepare(self, x: Array) -> Array:
        return powers(x * self.used)

    def against(self, z: Array) -> Function:
        return self.term.against(self.theta, z * self.used)

    def diagonal(self) -> Callable[[Array], Array | float]:
        return self.term.diagonal(self.theta)


def powers(x: Array) -> Array:
    return np.concatenate([np.ones((len(x), 1)), x, x * x], axis=1)


def distance_matrix(z: Array, columns: Array, precisions: Array | float) -> Array:
    """The matrix that takes p to the weighted squared distances (n, m) from z, over the `columns`."""
    matrix, weighted = np.zeros((1 + 2 * z.shape[1], len(z))), z[:, columns] * precisions
    matrix[0], matrix[1 + columns] = (weighted * z[:, columns]).sum(axis=1), -2 * weighted.T
    matrix[1 + z.shape[1] + columns] = np.reshape(precisions, (-1, 1))
    return matrix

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
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.expansion import Expansion, Factor, Summand, powers

Function = Callable[[Array], Array]
_APART = 1e5  # A precision at which unequal categories have no covariance to speak of.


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
    def expand(self, theta: Array, z: Array) -> list[Summand]:
        """The covariances with z, as functions of p."""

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

    def expand(self, theta: Array, z: Array) -> list[Summand]:
        return [Summand(distance_matrix(z, self.columns, 5 / theta[1:] ** 2), theta[0])]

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

    def expand(self, theta: Array, z: Array) -> list[Summand]:
        variances, (matrix, diagonal) = theta[self.owners], Factor.constant(0, z)
        weighted = (self._features(powers(z)) * variances).T
        matrix[self.columns], diagonal[self.columns] = weighted, -2 * self.zero * variances
        matrix[0] -= self.zero @ weighted
        diagonal[0] += self.zero**2 @ variances
        diagonal[len(matrix) + self.columns] = variances
        return [Summand(None, factors=(Factor(matrix, diagonal),))]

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

    def expand(self, theta: Array, z: Array) -> list[Summand]:
        return [Summand(distance_matrix(z, self.columns, _APART), theta[0])]

    def square(self, theta: Array, x: Array) -> tuple[Array, Function]:
        covariance = theta[0] * (powers(x) @ distance_matrix(x, self.columns, 1.0) < 1e-6)
        return covariance, lambda dk: np.array([np.vdot(dk, covariance)])


@dataclass(frozen=True, eq=False)
class _Pair(Term):
    left: Term
    right: Term

    @cached_property
    def priors(self) -> Sequence[Prior]:  # type: ignore[override]
        return [*self.left.priors, *self.right.priors]

    def _sides(self, theta: Array) -> list[tuple[Term, Array]]:
        return [(self.left, theta[: len(self.left.priors)]), (self.right, theta[len(self.left.priors) :])]


class Sum(_Pair):
    def expand(self, theta: Array, z: Array) -> list[Summand]:
        return [summand for term, own in self._sides(theta) for summand in term.expand(own, z)]

    def square(self, theta: Array, x: Array) -> tuple[Array, Function]:
        (left, of_left), (right, of_right) = (term.square(own, x) for term, own in self._sides(theta))
        return left + right, lambda dk: np.concatenate([of_left(dk), of_right(dk)])

    def summands(self, theta: Array) -> list[tuple[Term, Array]]:
        return [summand for term, own in self._sides(theta) for summand in term.summands(own)]


class Product(_Pair):
    def expand(self, theta: Array, z: Array) -> list[Summand]:
        lefts, rights = (term.expand(own, z) for term, own in self._sides(theta))
        return [left.times(right) for left in lefts for right in rights]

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

    def against(self, z: Array) -> Expansion:
        return Expansion.of(self.term.expand(self.theta, z * self.used), z, self.used)


def distance_matrix(z: Array, columns: Array, precisions: Array | float) -> Array:
    """The matrix that takes p to the weighted squared distances (n, m) from z, over the `columns`."""
    matrix, weighted = np.zeros((1 + 2 * z.shape[1], len(z))), z[:, columns] * precisions
    matrix[0], matrix[1 + columns] = (weighted * z[:, columns]).sum(axis=1), -2 * weighted.T
    matrix[1 + z.shape[1] + columns] = np.reshape(precisions, (-1, 1))
    return matrix

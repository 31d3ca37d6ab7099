"""The covariance function and its priors, on inputs scaled to a span of about 1.

    k(x, x') = smooth · Matérn(x, x'; lengths)
             + Σ_i slopes_i · x_i x'_i
             + Matérn(context, context'; drift lengths) · Σ_i drifts_i · amounts_i amounts'_i

The last term is linear in some inputs (`amounts`), with coefficients that move smoothly with others
(`context`), as a revenue is in sales and the date. It is left out where either group is empty.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.encoding import Array


class Roles(NamedTuple):
    """Which of the d inputs play which part: (d,) each."""

    action: Array
    context: Array
    groups: Array  # Amounts of one group, numbered from 1, share a drift; 0 is no amount.

    @property
    def amounts(self) -> Array:
        return self.groups > 0

    @property
    def drifts(self) -> bool:
        return bool(self.context.any() and self.groups.any())

    def matches(self, other: "Roles") -> bool:
        return all(map(np.array_equal, self, other))


class Prior(NamedTuple):
    """Log-normal priors, with a spread of their own on each side of the mode, and hard bounds: (parameters,)."""

    mode: Array
    sd_below: Array
    sd_above: Array
    low: Array
    high: Array


def prior(roles: Roles) -> Prior:
    """The priors of `Kernel.parameters`, for outputs of unit variance.

    Lengths grow with the number of inputs, as distances do. The action is expected to matter more than the rest.
    A short length needs good evidence, since it can mimic noise; a long one, which drops its input, needs little.
    """
    inputs, actions = len(roles.action), int(roles.action.sum())
    variance = (0.5, 2.5, 1.5, 1e-3, 1e3)
    action_length = (0.5 * actions**0.5, 0.7, 2.5, 0.02, 1e3)
    other_length = (2.0 * inputs**0.5, 1.0, 2.5, 0.02, 1e3)
    slope = (0.3 / inputs, 2.5, 2.5, 1e-6, 1e3)
    drift = [(0.5, 1.0, 1.5, 0.02, 1e3)] * int(roles.context.sum()) + [(1.0, 3.0, 2.0, 1e-6, 1e3)] * roles.groups.max()
    noise = (0.1, 2.5, 2.0, 1e-5, 10.0)
    lengths = [action_length if is_action else other_length for is_action in roles.action]
    return Prior(*np.array([variance, *lengths, *[slope] * inputs, *drift * roles.drifts, noise]).T)


class Terms(NamedTuple):
    """The parameters by name. All but the first are (d,), and neutral for inputs that take no part."""

    smooth: float
    lengths: Array
    slopes: Array
    drift_lengths: Array
    drifts: Array


@dataclass(frozen=True, eq=False)
class Kernel:
    """The covariance function. `parameters` are in the order of the formula, and then the noise variance."""

    roles: Roles
    parameters: Array
    zero: Array  # (d,): the scaled input at which an amount is nothing

    @classmethod
    def default(cls, roles: Roles, zero: Array) -> Self:
        return cls(roles, prior(roles).mode, zero)

    def with_noise(self, noise: float) -> Self:
        return replace(self, parameters=np.append(self.parameters[:-1], noise))

    @property
    def noise(self) -> float:
        return self.parameters[-1]

    def __call__(self, x: Array, other: Array) -> Array:
        """Covariances (n, m) between inputs (n, d) and (m, d)."""
        return Covariances(self, other)(x)

    def diagonal(self, x: Array) -> Array:
        """Prior variances (n,) at inputs (n, d)."""
        terms = self.terms
        return terms.smooth + x**2 @ terms.slopes + (x - self.zero) ** 2 @ terms.drifts

    @cached_property
    def terms(self) -> Terms:
        values, d = self.parameters, len(self.roles.action)
        drift_lengths, drifts = np.full(d, np.inf), np.zeros(d)
        if self.roles.drifts:
            drift_lengths[self.roles.context], by_group = np.split(values[1 + 2 * d : -1], [self.roles.context.sum()])
            drifts = np.append(0, by_group)[self.roles.groups]
        return Terms(values[0], values[1 : 1 + d], values[1 + d : 1 + 2 * d], drift_lengths, drifts)


class Covariances:
    """A kernel against fixed inputs `other` (m, d). Planning spends its time here, so their part is done once."""

    def __init__(self, kernel: Kernel, other: Array) -> None:
        terms = kernel.terms
        self._smooth, self._drifts, self._zero = terms.smooth, kernel.roles.drifts, kernel.zero
        self._distances = _distance_matrix(other, terms.lengths**-2)
        self._linear = (other * terms.slopes).T.copy()
        if self._drifts:
            self._context_distances = _distance_matrix(other, terms.drift_lengths**-2)
            self._amounts = ((other - kernel.zero) * terms.drifts).T.copy()

    def __call__(self, x: Array) -> Array:
        """Covariances (n, m) of inputs (n, d)."""
        powers = np.concatenate([x, x * x, np.ones((len(x), 1))], axis=1)
        covariance = _matern(powers @ self._distances, self._smooth)
        covariance += x @ self._linear
        if self._drifts:
            covariance += _matern(powers @ self._context_distances, 1.0) * ((x - self._zero) @ self._amounts)
        return covariance


def _distance_matrix(other: Array, precisions: Array) -> Array:
    """The matrix (2d + 1, m) that takes [x, x², 1] to 5 times the squared scaled distances to `other`."""
    weighted = (other * precisions).T
    return 5 * np.vstack([-2 * weighted, np.tile(precisions[:, None], len(other)), (weighted * other.T).sum(axis=0)])


def _matern(squared: Array, variance: float) -> Array:
    """variance · (1 + r + r²/3) · exp(-r), from r², which it overwrites."""
    r = np.sqrt(np.abs(squared, out=squared), out=squared)
    covariance = r * (variance / 3)
    covariance += variance
    covariance *= r
    covariance += variance
    covariance *= np.exp(np.negative(r, out=r), out=r)
    return covariance

"""The covariance function and its priors, on inputs scaled to a span of about 1.

    k(x, x') = smooth · Matérn(x, x'; lengths)
             + Σ_i slopes_i · x_i x'_i
             + curvature · Σ_i action_i² action'_i²
             + Matérn(context, context'; drift lengths) · (level drift + Σ_i drifts_i · amounts_i amounts'_i)

All the action's coordinates share the curvature: a peak along one makes a peak along the others likely.
The last term is the drift, and is left out where there is no context. In a reward it is linear in some inputs
(`amounts`), with coefficients that move smoothly with others (`context`), as a revenue is in sales and the date.
In a transition there are no amounts, and the context is the date and the action.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array

NOTHING = 1e-9  # The variance of a term that is dropped.
# A jump in the outcome would pull the action's length lower, and optimism would then search every gap between actions.
_SHORTEST_ACTION_LENGTH = 0.08


class Roles(NamedTuple):
    """Which of the d inputs play which part: (d,) each."""

    action: Array
    context: Array
    dates: Array  # Clocks that never come round again.
    groups: Array  # Amounts of one group, numbered from 1, share a drift; 0 is no amount.

    @property
    def amounts(self) -> Array:
        return self.groups > 0

    @property
    def curved(self) -> Array:
        """A lone coordinate has none to share a curvature with, and a parabola would only extrapolate too surely."""
        return self.action & (self.action.sum() > 1)

    @property
    def drifts(self) -> bool:
        return bool(self.context.any())

    def matches(self, other: "Roles") -> bool:
        return all(map(np.array_equal, self, other))


class Places(NamedTuple):
    """The indices of each kind of parameter, in the order of the formula. With no drift, its three are empty."""

    smooth: Array
    lengths: Array
    slopes: Array
    curvature: Array
    drift_lengths: Array
    level_drift: Array
    drifts: Array
    noise: Array

    @classmethod
    def of(cls, roles: Roles) -> Self:
        d = len(roles.action)
        drift = [roles.context.sum(), 1, roles.groups.max()] if roles.drifts else [0, 0, 0]
        ends = np.cumsum([1, d, d, 1, *drift, 1])
        return cls(*np.split(np.arange(ends[-1]), ends[:-1]))


class Prior(NamedTuple):
    """Log-normal priors, with a spread of their own on each side of the mode, and hard bounds: (parameters,)."""

    mode: Array
    sd_below: Array
    sd_above: Array
    low: Array
    high: Array


def prior(roles: Roles) -> Prior:
    """The priors of `Kernel.parameters`, in the order of `Places`, for outputs of unit variance.

    The action is expected to matter more than the rest. A short length needs good evidence, since it can mimic noise;
    a long one, which drops its input, needs little.
    """
    variance = (0.5, 2.5, 1.5, 1e-3, 1e3)
    action_length = (0.5, 0.7, 2.5, _SHORTEST_ACTION_LENGTH, 1e3)
    other_length = (2.0, 1.0, 2.5, 0.02, 1e3)
    # A transition leaves the date to its drift. A short length here would make it forget all that its actions did.
    date_length = other_length if roles.amounts.any() else (50.0, 2.0, 2.5, 0.02, 1e3)
    lengths = np.select([roles.action[:, None], roles.dates[:, None]], [action_length, date_length], other_length)
    slopes = [(0.05 / len(lengths), 2.5, 2.5, 1e-6, 1e3)] * len(lengths)
    curvature = (2.0, 2.0, 2.0, 1e-6, 1e3)
    noise = (0.1, 2.5, 2.0, 1e-5, 10.0)
    return Prior(*np.array([variance, *lengths, *slopes, curvature, *_drift_priors(roles), noise]).T)


def _drift_priors(roles: Roles) -> list[tuple[float, ...]]:
    """Of the lengths, the level, and each group. A large drift in the action would make its ends forever tempting."""
    if not roles.drifts:
        return []
    # In a transition, a quick drift would take the blame for a slump that the state caused, and hide the way out.
    date = (0.4, 1.0 if roles.amounts.any() else 0.5, 1.5, 0.02, 1e3)
    action, other = (1.0, 1.0, 1.5, _SHORTEST_ACTION_LENGTH, 1e3), (3.0, 1.0, 1.5, 0.02, 1e3)
    lengths = np.select([roles.dates[:, None], roles.action[:, None]], [date, action], other)[roles.context]
    groups = [0.03 if roles.action[roles.groups == group].any() else 1.0 for group in range(1, roles.groups.max() + 1)]
    variances = [(mode, 3.0, 2.0, 1e-6, 1e3) for mode in (0.03, *groups)]
    return [*lengths, *variances]


class Terms(NamedTuple):
    """The parameters by name. Arrays are (d,), and neutral for inputs that take no part."""

    smooth: float
    lengths: Array
    slopes: Array
    curvatures: Array
    drift_lengths: Array
    level_drift: float
    drifts: Array


@dataclass(frozen=True, eq=False)
class Kernel:
    """The covariance function. `Places` says which of the `parameters` is which."""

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
        terms, squares = self.terms, x * x
        variance = terms.smooth + squares @ terms.slopes + (squares * squares) @ terms.curvatures
        return variance + terms.level_drift + (x - self.zero) ** 2 @ terms.drifts if self.roles.drifts else variance

    @cached_property
    def terms(self) -> Terms:
        roles, places, values = self.roles, Places.of(self.roles), self.parameters
        drift_lengths = np.full(len(roles.action), np.inf)
        drift_lengths[roles.context] = values[places.drift_lengths]
        return Terms(
            smooth=values[places.smooth].item(),
            lengths=values[places.lengths],
            slopes=values[places.slopes],
            curvatures=values[places.curvature] * roles.curved,
            drift_lengths=drift_lengths,
            level_drift=values[places.level_drift].sum(),
            drifts=np.append(0, values[places.drifts])[roles.groups * roles.drifts],
        )


class Covariances:
    """A kernel against fixed inputs `other` (m, d). Planning spends its time here, so their part is done once."""

    def __init__(self, kernel: Kernel, other: Array) -> None:
        terms = kernel.terms
        self._smooth, self._drifts = terms.smooth, terms.level_drift > NOTHING or terms.drifts.any()
        # Each matrix is (2d + 1, m), and applies to the powers [x, x², 1].
        self._distances = _distance_matrix(other, terms.lengths**-2)
        self._polynomial = np.vstack([(other * terms.slopes).T, (other**2 * terms.curvatures).T, np.zeros(len(other))])
        if self._drifts:
            self._context_distances = _distance_matrix(other, terms.drift_lengths**-2)
            amounts = ((other - kernel.zero) * terms.drifts).T
            self._amounts = np.vstack([amounts, np.zeros_like(amounts), terms.level_drift - kernel.zero @ amounts])

    def __call__(self, x: Array) -> Array:
        """Covariances (n, m) of inputs (n, d)."""
        powers = np.concatenate([x, x * x, np.ones((len(x), 1))], axis=1)
        covariance = _matern(powers @ self._distances, self._smooth)
        covariance += powers @ self._polynomial
        if self._drifts:
            covariance += _matern(powers @ self._context_distances, 1.0) * (powers @ self._amounts)
        return covariance


def _distance_matrix(other: Array, precisions: Array) -> Array:
    """The matrix that takes the powers to 5 times the squared scaled distances to `other`."""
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

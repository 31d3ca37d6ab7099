"""The covariance function and its priors, on inputs scaled to a span of about 1.

    k(x, x') = smooth · Matérn(x, x'; lengths)
             + Σ_i slopes_i · x_i x'_i
             + drift · Matérn(context, context'; drift lengths) · (amounts · amounts')

The last term is linear in some inputs (`amounts`), with coefficients that move smoothly with others
(`context`), as a revenue is in sales and the date. It is left out where either group is empty.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.encoding import Array


class Roles(NamedTuple):
    """Which of the d inputs play which part, as masks (d,)."""

    action: Array
    context: Array
    amounts: Array

    @property
    def drifts(self) -> bool:
        return bool(self.context.any() and self.amounts.any())


class Prior(NamedTuple):
    """Log-normal priors and hard bounds, each (parameters,)."""

    median: Array
    log_sd: Array
    low: Array
    high: Array


def prior(roles: Roles) -> Prior:
    """The priors of `Kernel.parameters`, for outputs of unit variance."""
    inputs = len(roles.action)
    typical_length = np.sqrt(inputs)
    rows = [(1.0, 1.0, 1e-3, 1e3)]
    rows += [(0.5 if action else 1.0 * typical_length, 1.0 if action else 1.5, 0.02, 1e3) for action in roles.action]
    rows += [(0.3 / inputs, 2.5, 1e-6, 1e3)] * inputs
    if roles.drifts:
        rows += [(1.0, 2.0, 1e-6, 1e3)] + [(0.5, 1.0, 0.02, 1e3)] * int(roles.context.sum())
    rows += [(0.05, 2.0, 1e-5, 10.0)]
    return Prior(*np.array(rows).T)


@dataclass(frozen=True, eq=False)
class Kernel:
    """The covariance function. `parameters` are in the order of the formula, and then the noise variance."""

    roles: Roles
    parameters: Array

    @classmethod
    def default(cls, roles: Roles) -> Self:
        return cls(roles, prior(roles).median)

    def with_noise(self, noise: float) -> Self:
        return replace(self, parameters=np.append(self.parameters[:-1], noise))

    @property
    def noise(self) -> float:
        return self.parameters[-1]

    def __call__(self, x: Array, other: Array) -> Array:
        """Covariances (n, m) between inputs (n, d) and (m, d)."""
        smooth, lengths, slopes, drift = self._terms()
        covariance = _matern(x / lengths, other / lengths, smooth)
        covariance += (x * slopes) @ other.T
        if len(drift):
            context, amounts = self.roles.context, self.roles.amounts
            coefficients = _matern(x[:, context] / drift[1:], other[:, context] / drift[1:], drift[0])
            coefficients *= x[:, amounts] @ other[:, amounts].T
            covariance += coefficients
        return covariance

    def diagonal(self, x: Array) -> Array:
        """Prior variances (n,) at inputs (n, d)."""
        smooth, _, slopes, drift = self._terms()
        return smooth + x**2 @ (slopes + drift[0] * self.roles.amounts if len(drift) else slopes)

    def _terms(self) -> tuple[float, Array, Array, Array]:
        values, d = self.parameters, len(self.roles.action)
        return values[0], values[1 : 1 + d], values[1 + d : 1 + 2 * d], values[1 + 2 * d : -1]


def _matern(x: Array, other: Array, variance: float) -> Array:
    """variance · (1 + r + r²/3) · exp(-r), with r = √5 · distance; in place, as this is the hot spot."""
    r = x @ (-10 * other.T)
    r += 5 * np.einsum("ij,ij->i", x, x)[:, None]
    r += 5 * np.einsum("ij,ij->i", other, other)
    np.sqrt(np.abs(r, out=r), out=r)
    covariance = r * (variance / 3)
    covariance += variance
    covariance *= r
    covariance += variance
    covariance *= np.exp(np.negative(r, out=r), out=r)
    return covariance

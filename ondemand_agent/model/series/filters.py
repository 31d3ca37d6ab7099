"""A bank of Kalman filters for one number, each with its own rates of drift.

y = level + transient + coefficients · features + noise

The level and some coefficients are random walks, and the transient is an AR(1) process. Time is counted in usual gaps
between rows. The variance of each drift is a multiple of the noise's, which is itself followed as it changes.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.numerics import inverse_mills
from ondemand_agent.model.series.rows import LEAST_NOISE, LEVEL_VARIANCE

LEVEL, TRANSIENT = 0, 1
PERSISTENCE = 0.8  # Of the transient.
# For the level, the transient and the drifting coefficients. The last two are for no drift, and for little else.
_RATES = np.array([*itertools.product((1e-4, 1e-2), (0.02, 0.4), (1e-4, 3e-3)), (0, 0, 0), (1, 0.02, 1e-4)])
# Rows within a day share its luck: a transient that lasts longer, and may dwarf the noise.
_HOURLY_PERSISTENCE, _HOURLY_RATES = 0.9, np.vstack([_RATES, (1e-4, 4, 1e-4)])
_NOISE_ROWS = 8, 100  # How many rows the noise stands for: at first, and at most.


@dataclass(eq=False)
class Filters:
    """What each of the b filters believes at a `time`. `advance` and `update` change it in place."""

    drift: Array  # (b, m): what each part's variance gains in a unit of time; for the transient, its variance in all
    means: Array  # (b, m)
    covariances: Array  # (b, m, m)
    noise: Array  # (b,): variances
    time: float
    persistence: float
    seen: int = 0

    @classmethod
    def start(
        cls, means: Array, variances: Array, drifts: Array, noise: float, time: float, hourly: bool = False
    ) -> Self:
        """For coefficients with these prior `means` and `variances` (m - 2,), of which some `drifts`."""
        persistence, rates = (_HOURLY_PERSISTENCE, _HOURLY_RATES) if hourly else (PERSISTENCE, _RATES)
        drift = np.hstack([rates[:, :2], rates[:, 2:] * drifts])
        prior = np.tile(np.append([LEVEL_VARIANCE, 0], variances), (len(drift), 1))
        prior[:, TRANSIENT] = noise * drift[:, TRANSIENT]
        covariances = prior[:, :, None] * np.eye(prior.shape[1])
        means = np.tile(np.pad(means, (2, 0)), (len(drift), 1))
        return cls(drift, means, covariances, np.full(len(drift), noise), time, persistence)

    def copy(self) -> Self:
        return replace(self, means=self.means.copy(), covariances=self.covariances.copy(), noise=self.noise.copy())

    def advance(self, time: float) -> None:
        gap, (count, size), covariances = time - self.time, self.means.shape, self.covariances
        kept = self.persistence**gap
        self.means[:, TRANSIENT] *= kept
        covariances[:, TRANSIENT] *= kept
        covariances[:, :, TRANSIENT] *= kept
        gained = self.drift * (gap * self.noise)[:, None]
        gained[:, TRANSIENT] *= (1 - kept * kept) / (gap or 1)
        covariances.reshape(count, -1)[:, :: size + 1] += gained
        self.time = time

    def forecast(self, loading: Array) -> tuple[Array, Array, Array]:
        """The covariances (b, m) of the state with a row's value, and that value's means and variances (b,)."""
        links = self.covariances.reshape(-1, len(loading)).dot(loading).reshape(self.means.shape)
        return links, self.means.dot(loading), np.abs(links.dot(loading)) + self.noise

    def update(self, links: Array, variances: Array, z: Array, side: float, wild: float) -> None:
        """Take in a value that lay `z` (b,) sds from its forecast. Past `wild` sds, a larger error counts for less."""
        z, reduction, square = _moments(z, side)
        weights = wild * wild / np.maximum(z * z, wild * wild)  # As under Student's t, it falls with the square.
        links = links / np.sqrt(variances)[:, None]
        self.means += links * (weights * z)[:, None]
        self.covariances -= np.einsum("bi,bj->bij", links * (weights * reduction)[:, None], links)
        rate, self.seen = 1 / min(_NOISE_ROWS[0] + self.seen, _NOISE_ROWS[1]), self.seen + 1
        self.noise = np.maximum(self.noise * (1 + rate * self.noise / variances * (weights * square - 1)), LEAST_NOISE)


def _moments(z: Array, side: float) -> tuple[Array, Array | float, Array]:
    """The expected error in sds, the share of its variance that the value removes, and its expected square.

    Past a cap these are the moments of a truncated normal.
    """
    if not side:
        return z, 1.0, z * z
    bound = np.minimum(side * z, 1e3)
    hazard = inverse_mills(bound)
    return side * hazard, np.minimum(hazard * (hazard - bound), 1), 1 + bound * hazard

"""Three ways to treat chance in a simulated step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ondemand_agent.encoding import Array

Sampler = Callable[[tuple[Array, ...], np.random.Generator], Array]

_DRAWS_PER_MEAN = 16


class Average:
    """No chance: every outcome is its mean."""

    def call(self, sampler: Sampler, rows: tuple[Array, ...]) -> Array:
        """Several draws (n, draws, ...) for each row, for the caller to average."""
        repeated = tuple(np.repeat(values, _DRAWS_PER_MEAN, axis=0) for values in rows)
        draws = sampler(repeated, np.random.default_rng(0))
        return draws.reshape(len(rows[0]), _DRAWS_PER_MEAN, *draws.shape[1:])


@dataclass(frozen=True)
class Independent:
    """Every row has luck of its own, and its outcome is an element of the space."""

    rng: np.random.Generator

    def normals(self, rows: int, outputs: int) -> Array:
        return self.rng.standard_normal((rows, outputs))

    def call(self, sampler: Sampler, rows: tuple[Array, ...]) -> Array:
        return sampler(rows, self.rng)[:, None]


@dataclass(frozen=True)
class Scenarios:
    """Each run of `count` rows meets the same `count` scenarios, so that luck cancels between runs.

    With `fan_out`, each row given becomes such a run. Outcomes keep their fractions.
    """

    seed: int
    count: int
    fan_out: bool = True

    def normals(self, rows: int, outputs: int) -> Array:
        """Each output's `count` draws are evenly spaced quantiles, in an order of its own."""
        quantiles = ndtri((np.arange(self.count) + 0.5) / self.count)
        return np.random.default_rng(self.seed).permuted(np.tile(quantiles[:, None], outputs), axis=0)

    def call(self, sampler: Sampler, rows: tuple[Array, ...]) -> Array:
        runs = zip(*(np.split(values, len(values) // self.count) for values in rows), strict=True)
        return np.concatenate([sampler(run, np.random.default_rng(self.seed)) for run in runs])[:, None]


Chance = Average | Independent | Scenarios
AVERAGE = Average()

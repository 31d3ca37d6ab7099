"""Three ways to treat chance in a simulated step."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from ondemand_agent.data.encoding import Array

_DRAWS_PER_MEAN = 32
_SHUFFLES = 256

# From rows, a generator and a run's length to an answer for each row. Every run gets the same random numbers.
Sampler = Callable[[tuple[Array, ...], np.random.Generator, int], Array]


@dataclass(frozen=True)
class Average:
    """No chance: every outcome is its mean. Each `step` has its own draws, so that their errors do not add up."""

    step: int = 0

    def call(self, sampler: Sampler, rows: tuple[Array, ...], name: str) -> Array:
        """The same few draws (n, draws, ...) for each row, for the caller to average."""
        repeated = tuple(values.repeat(_DRAWS_PER_MEAN, axis=0) for values in rows)
        draws = sampler(repeated, _stream(self.step, name), _DRAWS_PER_MEAN)
        return draws.reshape(len(rows[0]), _DRAWS_PER_MEAN, *draws.shape[1:])


@dataclass(frozen=True)
class Independent:
    """Every row has luck of its own, and its outcome is an element of the space."""

    rng: np.random.Generator

    def normals(self, rows: int, outputs: int) -> Array:
        return self.rng.standard_normal((rows, outputs))

    def call(self, sampler: Sampler, rows: tuple[Array, ...], name: str) -> Array:
        return sampler(rows, self.rng, len(rows[0]))[:, None]


@dataclass(frozen=True)
class Scenarios:
    """Each run of `count` rows meets the same `count` scenarios, so that luck cancels between runs.

    With `fan_out`, each row given becomes such a run. Learned outcomes keep their fractions, and their
    scatter is widened by `stretch`. After a rollout's first `step`, each scenario is also a drawn world.
    """

    seed: int
    count: int
    fan_out: bool = True
    stretch: float = 1.0
    step: int = 0

    def normals(self, rows: int, outputs: int) -> Array:
        """Each output's `count` draws are evenly spaced quantiles, in an order of its own."""
        return self.stretch * _stratified_normals(self.seed, self.count, outputs)

    def orders(self, steps: int) -> Array:
        """Which of those draws each scenario gets, at so many steps from this one: (steps, count)."""
        return _shuffles(self.count).take((self.seed + self.step + np.arange(steps)) % _SHUFFLES, axis=0)

    def call(self, sampler: Sampler, rows: tuple[Array, ...], name: str) -> Array:
        return sampler(rows, _stream(self.seed + self.step, name), self.count)[:, None]


@lru_cache(maxsize=64)
def _stratified_normals(seed: int, count: int, outputs: int) -> Array:
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    return np.random.default_rng(seed).permuted(np.tile(quantiles[:, None], outputs), axis=0)


@lru_cache(maxsize=8)
def _shuffles(count: int) -> Array:
    return np.random.default_rng(0).permuted(np.tile(np.arange(count), (_SHUFFLES, 1)), axis=1)


def _stream(seed: int, name: str) -> np.random.Generator:
    """No function of another name shares it."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


Chance = Average | Independent | Scenarios
AVERAGE = Average()

"""Three ways to treat chance in a simulated step."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ondemand_agent.data.encoding import Array

Rows = tuple[Array, ...]
Sampler = Callable[[Rows, np.random.Generator], Array]

_DRAWS_PER_MEAN = 32


class Average:
    """No chance: every outcome is its mean."""

    def call(self, sampler: Sampler, rows: Rows, name: str) -> Array:
        """The same few draws (n, draws, ...) for each row, for the caller to average."""
        runs = zip(*(np.repeat(values[:, None], _DRAWS_PER_MEAN, axis=1) for values in rows), strict=True)
        return np.stack(_with_equal_luck(sampler, runs, 0, name))


@dataclass(frozen=True)
class Independent:
    """Every row has luck of its own, and its outcome is an element of the space."""

    rng: np.random.Generator

    def normals(self, rows: int, outputs: int) -> Array:
        return self.rng.standard_normal((rows, outputs))

    def call(self, sampler: Sampler, rows: Rows, name: str) -> Array:
        return sampler(rows, self.rng)[:, None]


@dataclass(frozen=True)
class Scenarios:
    """Each run of `count` rows meets the same `count` scenarios, so that luck cancels between runs.

    With `fan_out`, each row given becomes such a run. Learned outcomes keep their fractions, and their
    scatter is widened by `stretch`.
    """

    seed: int
    count: int
    fan_out: bool = True
    stretch: float = 1.0

    def normals(self, rows: int, outputs: int) -> Array:
        """Each output's `count` draws are evenly spaced quantiles, in an order of its own."""
        quantiles = self.stretch * ndtri((np.arange(self.count) + 0.5) / self.count)
        return np.random.default_rng(self.seed).permuted(np.tile(quantiles[:, None], outputs), axis=0)

    def call(self, sampler: Sampler, rows: Rows, name: str) -> Array:
        runs = zip(*(np.split(values, len(values) // self.count) for values in rows), strict=True)
        return np.concatenate(_with_equal_luck(sampler, runs, self.seed, name))[:, None]


def _with_equal_luck(sampler: Sampler, runs: Iterable[Rows], seed: int, name: str) -> list[Array]:
    """Sample each run from the same stream, which no function of another name shares."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    start, draws = rng.bit_generator.state, []
    for run in runs:
        rng.bit_generator.state = start
        draws.append(sampler(run, rng))
    return draws


Chance = Average | Independent | Scenarios
AVERAGE = Average()

"""The rows of a series, and how a forecast of one is scored."""

from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.protocol import Data
from ondemand_agent.model.series.basis import Basis

LEVEL_VARIANCE, LEAST_NOISE = 4.0, 1e-7


class SeriesRows(NamedTuple):
    features: Array  # (n, m)
    times: Array  # (n,)
    values: Array  # (n, k)
    sides: Array  # (n, k): 1 where the value means "at least", -1 where "at most", and else 0

    @classmethod
    def of(cls, data: Data, basis: Basis) -> Self:
        sides = np.zeros(data.y.shape) if data.capped is None else data.capped
        return cls(basis(data.x), basis.calendar.times(data.x), data.y, sides)


def log_density(z: Array, sds: Array, sides: Array) -> Array:
    """Of errors of `z` sds under Student's t of 6 degrees; at a cap, the log of the chance of passing it."""
    densities = -3.5 * np.log1p(z * z / 6) - np.log(16 / 15 * 6**0.5 * sds)
    if (capped := np.broadcast_to(sides != 0, z.shape)).any():
        share = (1 - (past := (sides * z)[capped]) / np.sqrt(6 + past * past)) / 2  # It has the law Beta(3, 3).
        densities[capped] = np.log(share * share * share * (10 - 15 * share + 6 * share * share) + 1e-300)
    return densities

"""The rows of a series, and how a forecast of one is scored."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import beta, stdtr

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.protocol import Data
from ondemand_agent.model.series.basis import Basis

LEVEL_VARIANCE, LEAST_NOISE = 4.0, 1e-7
_FREEDOM = 6.0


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
    """Of errors of `z` sds under Student's t; at a cap, the log of the chance of passing it."""
    constant = _FREEDOM**0.5 * beta(0.5, _FREEDOM / 2)
    densities = -(_FREEDOM + 1) / 2 * np.log1p(z * z / _FREEDOM) - np.log(constant * sds)
    if (capped := np.broadcast_to(sides != 0, z.shape)).any():
        densities[capped] = np.log(stdtr(_FREEDOM, -(sides * z)[capped]) + 1e-300)
    return densities

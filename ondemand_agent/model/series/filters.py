"""A bank of Kalman filters for one number, each with its own rates of drift.

y = level + transient + coefficients · features + noise

The level and some coefficients are random walks, and the transient is an AR(1) process. Time is counted in usual gaps
between rows. The variance of each drift is a multiple of the noise's, which is itself followed as it changes.

A bank of b filters with m parts is an array (b, m + 3, m). Each filter has its covariance, and then three rows: the
means; what each part's variance gains in a unit of time, or for the transient its variance in all; and the noise.
"""

import itertools
import math

import numpy as np

from ondemand_agent.compiled import inlined
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.series.rows import LEAST_NOISE, LEVEL_VARIANCE

LEVEL, TRANSIENT = 0, 1
MEANS, DRIFT, NOISE = -3, -2, -1  # The last has the noise's variance, and for how many rows that stands.
PERSISTENCE, HOURLY_PERSISTENCE = 0.8, 0.9  # Of the transient.
# For the level, the transient and the drifting coefficients. The last two are for no drift, and for little else.
_RATES = np.array([*itertools.product((1e-4, 1e-2), (0.02, 0.4), (1e-4, 3e-3)), (0, 0, 0), (1, 0.02, 1e-4)])
# Rows within a day share its luck: a transient that lasts longer, and may dwarf the noise.
_HOURLY_RATES = np.vstack([_RATES, (1e-3, 4, 1e-4), (1e-2, 4, 1e-4)])
_FIRST_NOISE_ROWS, _MOST_NOISE_ROWS = 8, 100
_LOG_ROOT = math.log(2 * math.pi) / 2


def bank(means: Array, variances: Array, drifts: Array, noise: float, hourly: bool = False) -> Array:
    """For coefficients with these prior `means` and `variances` (m - 2,), of which some `drifts`."""
    rates = _HOURLY_RATES if hourly else _RATES
    filters = np.zeros((len(rates), len(means) + 5, len(means) + 2))
    filters[:, :MEANS] = np.diag(np.append([LEVEL_VARIANCE, 0], variances))
    filters[:, TRANSIENT, TRANSIENT] = noise * rates[:, TRANSIENT]
    filters[:, MEANS, 2:], filters[:, NOISE, :2] = means, (noise, _FIRST_NOISE_ROWS)
    filters[:, DRIFT] = np.hstack([rates[:, :2], rates[:, 2:] * drifts])
    return filters


@inlined
def advance(filters: Array, gap: float, persistence: float) -> None:
    kept = persistence**gap
    for own in filters:
        own[MEANS, TRANSIENT] *= kept
        for part in range(own.shape[1]):
            own[part, TRANSIENT] *= kept
            own[TRANSIENT, part] *= kept
            own[part, part] += own[DRIFT, part] * own[NOISE, 0] * (1 - kept * kept if part == TRANSIENT else gap)


@inlined
def forecast(filters: Array, loading: Array, value: float, links: Array, out: Array) -> float:
    """How many sds a row's `value` lies above its forecast, on average over the filters.

    It writes the covariances (b, m) of the state with the value in `links`, and in `out` (4, b) the forecast's mean
    and variance, the noise's variance, and the error in sds.
    """
    total = 0.0
    for index in range(len(filters)):
        own, mean, variance = filters[index], 0.0, 0.0
        for part in range(len(loading)):
            link = 0.0
            for other in range(len(loading)):
                link += own[part, other] * loading[other]
            links[index, part] = link
            mean, variance = mean + own[MEANS, part] * loading[part], variance + link * loading[part]
        out[0, index], out[1, index], out[2, index] = mean, abs(variance) + own[NOISE, 0], own[NOISE, 0]
        out[3, index] = (value - mean) / math.sqrt(out[1, index])
        total += out[3, index]
    return total / len(filters)


@inlined
def update(filters: Array, links: Array, forecasts: Array, side: float, wild: float) -> None:
    """Take in the value of the last `forecast`. Past `wild` sds, a larger error counts for less."""
    for index in range(len(filters)):
        own, link, variance, z = filters[index], links[index], forecasts[1, index], forecasts[3, index]
        # The expected error, the share of its variance that the value removes, and its expected square.
        reduction, square = 1.0, z * z
        if side:  # The moments of a truncated normal.
            bound = min(side * z, 1e3)
            hazard = math.exp(surprise(bound, 1.0) - bound * bound / 2 - _LOG_ROOT)
            z, reduction, square = side * hazard, min(hazard * (hazard - bound), 1.0), 1 + bound * hazard
        weight = wild * wild / max(z * z, wild * wild)  # As under Student's t, it falls with the square.
        for part in range(len(link)):
            own[MEANS, part] += link[part] * weight * z / math.sqrt(variance)
            share = link[part] * weight * reduction / variance
            for other in range(len(link)):
                own[part, other] -= share * link[other]
        noise, rows = own[NOISE, 0], own[NOISE, 1]
        own[NOISE, 0] = max(noise * (1 + noise / variance * (weight * square - 1) / rows), LEAST_NOISE)
        own[NOISE, 1] = min(rows + 1, _MOST_NOISE_ROWS)


@inlined
def surprise(z: float, side: float) -> float:
    """Less the log density of an error of `z` sds, but for a constant; or at a cap, of the chance of passing it."""
    if not side:
        return z * z / 2
    if side * z < 30:
        return -math.log(math.erfc(side * z / math.sqrt(2)) / 2)
    return z * z / 2 + _LOG_ROOT + math.log(side * z + side / z)

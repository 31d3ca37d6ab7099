"""Following one number through its rows, and through sudden jumps in its level.

Filters discount a wild error, and so would be slow to believe a jump. Page's cumulative sums tell the two apart. At
their alarm the level is forgotten, and what was believed before is kept aside, since a closure or a rush may end.
A jump to one repeated value, such as 0, is taken for a closure, which the first sign of life ends.

A weekday that is always at its cap has no upper bound, which a normal belief soon forgets. So a long run of caps keeps
the coefficient that they share as uncertain as a jump.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.series.filters import LEVEL, Filters

_JUMP = 2.0  # In sds: the shift that the sums look for.
_ALARM = 9.0  # The log likelihood ratio that it takes.
_MOST_EVIDENCE = 4.0  # From one row, so that no one or two sound the alarm.
_LONG_RUN = 6  # Of caps.
_ON = 0.5  # A larger loading is an indicator that is on.
_RECALL = 90  # For how many usual gaps a jump may be taken back.


class Track(NamedTuple):
    """Each filter's forecasts of n rows, from the rows before them and any jump that they show: (n, b) each."""

    means: Array
    variances: Array
    noise: Array


@dataclass(frozen=True, eq=False)
class Tracker:
    filters: Filters
    wild: float  # In sds.
    runs: Array  # (m,): for each part of the state, the caps in a row among the rows that it was on for
    rise: float = 0.0  # The log likelihood ratios for a jump.
    fall: float = 0.0
    calm: Filters | None = None  # As they were before the last jump.
    last: float = math.nan  # The last value below its cap.
    stuck: bool = False  # Whether it has not changed since before the last jump.

    def run(self, loadings: Array, times: Array, values: Array, sides: Array) -> tuple[Self, Track]:
        """The tracker after n more rows, in order of time. `loadings` (n, m) are 1, 1 and the features."""
        filters, rise, fall, calm = self.filters.copy(), self.rise, self.fall, self.calm
        runs, watching = self.runs.copy(), self.runs.any() or sides.any()
        last, stuck = self.last, self.stuck
        track = Track(*np.empty((3, len(times), len(filters.noise))))
        rows = zip(loadings, times.tolist(), values.tolist(), sides.tolist(), strict=True)
        for index, (loading, time, value, side) in enumerate(rows):
            filters.advance(time)
            links, means, variances = filters.forecast(loading)
            z = (value - means) / np.sqrt(variances)
            typical = sum(z.tolist()) / len(z)
            rise, fall = max(rise + _evidence(typical, side), 0), max(fall + _evidence(-typical, -side), 0)
            if calm is not None and time - calm.time > _RECALL:
                calm = None
            moved = side * (value - last) > 0 if side else value != last
            recalled = calm and _recalled(calm, loading, time, value, side, typical, _ALARM * (not (stuck and moved)))
            stuck, last = not moved and (stuck or fall > _ALARM), last if side else value
            if recalled or max(rise, fall) > _ALARM:
                if recalled:
                    filters, calm = recalled, None
                else:
                    calm = calm or filters.copy()
                    filters.covariances[:, LEVEL, LEVEL] += (_JUMP**2 + z * z) * variances
                links, means, variances = filters.forecast(loading)
                z, rise, fall = (value - means) / np.sqrt(variances), 0, 0
            track.means[index], track.variances[index], track.noise[index] = means, variances, filters.noise
            filters.update(links, variances, z, side, self.wild)
            if watching:
                on = loading > _ON
                runs[on] = runs[on] + 1 if side else 0
                if side and runs[part := (runs * on).argmax()] >= _LONG_RUN:
                    lacking = (1 + _JUMP**2) * filters.noise - filters.forecast(loading)[2]
                    filters.covariances[:, part, part] += np.maximum(lacking, 0)
        return replace(self, filters=filters, runs=runs, rise=rise, fall=fall, calm=calm, last=last, stuck=stuck), track


def _evidence(z: float, side: float) -> float:
    """The log likelihood ratio for a rise, from a value `z` sds above its forecast."""
    ratio = float(log_ndtr(side * (_JUMP - z)) - log_ndtr(-side * z)) if side else _JUMP * (z - _JUMP / 2)
    return min(ratio, _MOST_EVIDENCE)


def _recalled(
    calm: Filters, loading: Array, time: float, value: float, side: float, z: float, margin: float
) -> Filters | None:
    """The `calm` filters, if they explain a value that is `z` sds from the present forecast better by a `margin`."""
    if _surprise(z, side) < margin:
        return None
    calm = calm.copy()
    calm.advance(time)
    _, means, variances = calm.forecast(loading)
    surprise = _surprise(float(np.mean((value - means) / np.sqrt(variances))), side)
    return calm if surprise < min(_surprise(z, side) - margin, math.inf if side else _ALARM) else None


def _surprise(z: float, side: float) -> float:
    return -float(log_ndtr(-side * z)) if side else z * z / 2

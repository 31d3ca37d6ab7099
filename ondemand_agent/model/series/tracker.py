"""Following one number through its rows, and through sudden jumps in its level.

Filters discount a wild error, and so would be slow to believe a jump. Page's cumulative sums tell the two apart. At
their alarm the level is forgotten, and what was believed before is kept aside, since a closure or a rush may end.
A jump to one repeated value, such as 0, is taken for a closure, which the first sign of life ends. Where a day
has several rows, the first alarms are taken for a rush, and only the transient is forgotten.

A weekday that is always at its cap has no upper bound, which a normal belief soon forgets. So a long run of caps keeps
the coefficient that they share as uncertain as a jump.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.compiled import compiled, inlined
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.series.filters import LEVEL, NOISE, TRANSIENT, advance, forecast, surprise, update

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


class _Watch(NamedTuple):
    time: float
    calm_time: float = -math.inf
    rise: float = 0.0  # The log likelihood ratios for a jump.
    fall: float = 0.0
    last: float = math.nan  # The last value below its cap.
    stuck: bool = False  # Whether it has not changed since before the last jump.


class Tracker(NamedTuple):
    filters: Array
    calm: Array  # As they were before the last jump.
    runs: Array  # (m,): for each part of the state, the caps in a row among the rows that it was on for
    watch: _Watch
    persistence: float
    wild: float  # In sds.
    rush: float  # For how many usual gaps alarms are taken for one.

    @classmethod
    def start(cls, filters: Array, time: float, persistence: float, wild: float, rush: float) -> Self:
        return cls(filters, filters, np.zeros(filters.shape[2]), _Watch(float(time)), persistence, float(wild), rush)

    def run(self, loadings: Array, times: Array, values: Array, sides: Array) -> tuple[Self, Track]:
        """The tracker after n more rows, in order of time. `loadings` (n, m) are 1, 1 and the features."""
        rows, runs = np.column_stack([times, values, sides]), self.runs.copy()
        out, links = np.empty((len(rows), 4, len(self.filters))), np.empty(self.filters.shape[::2])
        state = self.filters.copy(), self.calm, runs, tuple(self.watch), self.persistence, self.wild, self.rush
        filters, calm, watch = _run(*state, np.ascontiguousarray(loadings), rows, links, out, out[0].copy())
        tracker = self._replace(filters=filters, calm=calm, runs=runs, watch=_Watch(*watch))
        return tracker, Track(*out.swapaxes(0, 1)[:3])


@compiled
def _run(
    filters: Array,
    calm: Array,
    runs: Array,
    watch: tuple,
    persistence: float,
    wild: float,
    rush: float,
    loadings: Array,
    rows: Array,
    links: Array,
    out: Array,
    spare: Array,
) -> tuple[Array, Array, tuple]:
    now, calm_time, rise, fall, last, stuck = watch
    for row in range(len(rows)):
        loading, time, value, side = loadings[row], rows[row, 0], rows[row, 1], rows[row, 2]
        advance(filters, time - now, persistence)
        z, now = forecast(filters, loading, value, links, out[row]), time
        rise, fall = max(rise + _evidence(z, side), 0.0), max(fall + _evidence(-z, -side), 0.0)
        moved = side * (value - last) > 0 if side else value != last
        # The calm filters come back if they explain the value better by a margin.
        bar, recalled = surprise(z, side) - (0 if stuck and moved else _ALARM), False
        if time - calm_time <= _RECALL and bar >= 0:
            old = calm.copy()
            advance(old, time - calm_time, persistence)
            if surprise(forecast(old, loading, value, links, spare), side) < (bar if side else min(bar, _ALARM)):
                filters, calm_time, recalled = old, -math.inf, True
        stuck, last = not moved and (stuck or fall > _ALARM), last if side else value
        if jumped := max(rise, fall) > _ALARM and not recalled:
            if time - calm_time > _RECALL:
                calm, calm_time = filters.copy(), time
            lost = TRANSIENT if time - calm_time < rush else LEVEL
            for index in range(len(filters)):
                filters[index, lost, lost] += (_JUMP**2 + out[row, 3, index] ** 2) * out[row, 1, index]
        if jumped or recalled:
            rise = fall = 0.0
        if jumped or bar >= 0:
            forecast(filters, loading, value, links, out[row])
        update(filters, links, out[row], side, wild)
        longest = 0
        for part in range(len(runs)):
            if loading[part] > _ON:
                runs[part] = runs[part] + 1 if side else 0
                longest = part if runs[part] > runs[longest] else longest
        if runs[longest] >= _LONG_RUN:
            forecast(filters, loading, value, links, spare)
            for index in range(len(filters)):
                filters[index, longest, longest] += max((1 + _JUMP**2) * filters[index, NOISE, 0] - spare[1, index], 0)
    return filters, calm, (now, calm_time, rise, fall, last, stuck)


@inlined
def _evidence(z: float, side: float) -> float:
    """The log likelihood ratio for a rise, from a value `z` sds above its forecast."""
    return min(surprise(z, side) - surprise(z - _JUMP, side), _MOST_EVIDENCE)

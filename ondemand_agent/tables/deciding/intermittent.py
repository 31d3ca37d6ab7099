"""Demand that is mostly 0. Noise about its mean would make a small order look safe, where it is mostly wasted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ondemand_agent.tables.deciding.situation import Situation

_RECENT = 56  # Periods in which something could have been sold.


def unless_it_loses(situation: Situation, expected: Callable[[str], float]) -> Situation:
    """With an order for one period held at its min, if the first unit more would lose.

    The chance of any demand is its recent share of the periods or, where that is over twice as much, its `expected`
    mean over its usual size.
    """
    record, roles, now = situation.record, situation.record.roles, situation.now
    if (
        situation.plans
        or situation.lacking
        or roles.levers
        or roles.conditions
        or roles.service_levels
        or (len(roles.decisions), len(roles.outcomes)) != (1, 1)
    ):
        return situation
    ((order, bounds),), (outcome,) = situation.bounds.items(), roles.outcomes
    past = np.flatnonzero(
        (~np.isnan(record.recorded[outcome]) & (record.caps[outcome] > 0) & record.open)[: situation.known]
    )
    past = past[-_RECENT:]
    values, alike = record.recorded[outcome][past], (now - past) % record.layout.period.cycle == 0
    if not len(values) or any(2 * np.count_nonzero(own) > len(own) for own in (values, values[alike])):
        return situation
    size = values[values != 0].mean() if values.any() else 1.0

    def objective(position: float, demand: float) -> float:
        track = situation.track.branch()
        track.put(now, {order: float(bounds.grid.value(position)), outcome: demand})
        track.settle(now, counts=False)
        return roles.sign * float(roles.objective(track.at(now)))

    idle, busy = (objective(bounds.low[0] + 1, demand) - objective(bounds.low[0], demand) for demand in (0, size))
    share, forecast = np.count_nonzero(values) / len(values), min(expected(outcome) / size, 1)
    chance = forecast if forecast > 2 * share > 0 else share
    if not (idle < 0 < busy and (1 - chance) * idle + chance * busy < 0):
        return situation
    return replace(situation, bounds={order: bounds.within(bounds.low[0], bounds.low[0])})

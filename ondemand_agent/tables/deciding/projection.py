"""What is expected of each coming period, if the advice and then the rest of its plan are followed."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.adviser import Adviser, Interval
from ondemand_agent.tables.deciding.paths import Paths
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.periods import Array

Forecasts = Mapping[int, Mapping[str, Interval]]


class Projection(NamedTuple):
    """Each array has an entry for each period from the first unrecorded one. Columns go by their folded names."""

    dates: pd.DatetimeIndex
    open: Array
    values: dict[str, Array]  # The decisions, and what is known ahead and varies.
    arrivals: dict[str, Array]  # Of each order that has a lead time.
    bands: dict[str, Array]  # (periods, 3): the mean, low and high of each learned or computed column.
    short: dict[str, Array]  # The chance that a stock holds each outcome back.
    service: dict[str, Array]  # The chance that each service level holds, by its text.


def projection(adviser: Adviser, track: Timeline, paths: Paths, forecasts: Forecasts) -> Projection:
    """It goes on from the `adviser`'s latest advice, along its `track`."""
    situation, roles, forecasts = adviser.situation, track.roles, dict(forecasts)
    record, known = situation.record, situation.known
    # A plan's second half is for a world that ends with it.
    end = max(known + len(situation.periods) // 2, situation.now + max(roles.leads.values(), default=0))
    for now, decisions in adviser.planned():
        if now > end or not roles.has_state:
            break
        if record.open[now]:
            track.put(now, decisions)
            adviser.turn_to(Situation.of(record, track, known, now, keeps=True))
            forecasts[now], _ = paths.follow(adviser, track, *adviser.forecast(track, decisions), True)
            track.put(now, {name: forecasts[now][name].mean for name in roles.outcomes})
        else:
            track.carry_over(now)
            paths.pass_over(track, now)
        track.settle(now)
    periods = np.arange(known, max(forecasts) + 1)
    ahead = [name for name in roles.given if name in roles.known_ahead and np.ptp(track.values[name][periods]) > 0]

    def band(name: str, now: int) -> Interval:
        return forecasts[now][name] if now in forecasts else paths.interval(track, name, now)

    capped = [name for name, outcome in roles.outcomes.items() if outcome.cap and roles.stocks]
    return Projection(
        record.dates[periods],
        record.open[periods],
        {name: track.values[name][periods] for name in [*ahead, *roles.decisions]},
        {name: track.values[name][periods - lead] for name, lead in roles.leads.items()},
        {name: np.array([band(name, now) for now in periods.tolist()]) for name in [*roles.outcomes, *roles.computed]},
        {name: np.array([paths.short.get((name, now), 0) for now in periods.tolist()]) for name in capped},
        {
            own.text: np.array([paths.chance(track, own, now) for now in periods.tolist()])
            for own in roles.service_levels
        },
    )

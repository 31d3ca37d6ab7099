"""What is expected of each coming period, if the advice and then the rest of its plan are followed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.adviser import Adviser, Interval
from ondemand_agent.tables.deciding.paths import Paths
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline

Forecasts = Mapping[int, Mapping[str, Interval]]


def outlook(adviser: Adviser, track: Timeline, paths: Paths, forecasts: Forecasts) -> pd.DataFrame:
    """By date, from the first unrecorded period. It goes on from the `adviser`'s latest advice, along its `track`.

    Each column is a folded name and a part: a decision's `value` and what of it `arrives`, the `value` of what is known
    ahead, the `mean`, `low` and `high` of the other columns, and the chance that a cap holds an outcome `short`.
    """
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
    columns = {(name, "value"): track.values[name][periods] for name in [*ahead, *roles.decisions]}
    columns |= {(name, "arrives"): track.values[name][periods - lead] for name, lead in roles.leads.items()}
    for name in [*roles.outcomes, *roles.computed]:
        bands = [forecasts.get(now, {}).get(name) or paths.interval(track, name, now) for now in periods.tolist()]
        columns |= zip(((name, part) for part in Interval._fields), np.transpose(bands), strict=True)
        if roles.stocks and name in roles.outcomes and roles.outcomes[name].cap:
            columns[name, "short"] = np.array([paths.short.get((name, now), 0.0) for now in periods.tolist()])
    columns["", "open"] = record.open[periods]
    return pd.DataFrame(columns, record.dates[periods])

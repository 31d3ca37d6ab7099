"""How far ahead a decision is planned."""

import numpy as np

from ondemand_agent.tables import limits
from ondemand_agent.tables.deciding.timeline import Timeline

_SHORTEST_PLAN = 12
_RECENT = 28  # The periods that show whether max_change can bind.


def plan_depth(record: Timeline, known: int, now: int) -> int:
    """How many periods a plan covers."""
    roles, cycle, left = record.roles, record.layout.period.cycle, record.periods_left(now)
    left = max(left, 1)
    if not roles.has_state:
        return int(min(left, _SHORTEST_PLAN // 2)) if _ramps(record, known) else 1
    delay = sum(lag for name, lag in roles.lags.items() if name not in roles.outcomes)
    depth = max(cycle + 2 * delay, _SHORTEST_PLAN, delay + 2 * _interval(record, known))
    return int(left if left <= limits.PLAN else min(depth, limits.PLAN))


def _interval(record: Timeline, known: int) -> float:
    """The periods from one order to the next. A pack of a slow seller pays only within a plan that sees it sold."""
    names = (name for name in record.roles.decisions if name not in record.roles.levers)
    orders = [record.recorded[name][record.first : known][-limits.PLAN :] for name in names]
    return max((np.isfinite(own).sum() / (np.sum(own > 0) + 1) for own in orders), default=0)


def _ramps(record: Timeline, known: int) -> bool:
    """Whether decisions have lately ranged further than max_change, so that one must prepare for the next."""
    recent = slice(max(known - _RECENT, 0), known)
    for name, decision in record.roles.decisions.items():
        values = record.recorded[name][recent]
        values = values[~np.isnan(values)]
        if decision.max_change and len(values) and np.ptp(values) > decision.max_change:
            return True
    return False

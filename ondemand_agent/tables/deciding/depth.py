"""How far ahead a decision is planned."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ondemand_agent.tables import limits
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.settings.formulas import Ref

_SHORTEST_PLAN = 12
_INTERVALS = (3, 5, 7, 10, 14, 20, 30, 45, 60)  # Few, since each new depth takes a new agent.
_FIXED_COST = 20  # The interval that is allowed for.
_RECENT = 28  # The periods that show whether max_change can bind.


def plan_depth(record: Timeline, known: int, now: int) -> int:
    """How many periods a plan covers."""
    roles, cycle, left = record.roles, record.layout.period.cycle, record.periods_left(now)
    left = max(left, 1)
    if not roles.has_state:
        return int(min(left, _SHORTEST_PLAN // 2)) if _ramps(record, known) else 1
    delay = sum(lag for name, lag in roles.lags.items() if name not in roles.outcomes)
    depth = max(cycle + 2 * delay, _SHORTEST_PLAN, delay + 2 * _interval(record, known, now))
    return int(left if left <= limits.PLAN else min(depth, limits.PLAN))


def _interval(record: Timeline, known: int, now: int) -> int:
    """The periods from one order to the next. An order pays only within a plan that sees it sold."""
    orders = (name for name in record.roles.stocked if record.roles.outcomes)
    longest = max((own for name in orders for own in _intervals(record, name, known, now)), default=0)
    return _INTERVALS[min(int(np.searchsorted(_INTERVALS, longest)), len(_INTERVALS) - 1)]


def _intervals(record: Timeline, name: str, known: int, now: int) -> Iterator[float]:
    """What the record, the order days, the least order and a fixed cost each ask for."""
    roles, decision, recent = record.roles, record.roles.decisions[name], slice(max(known - limits.PLAN, 0), known)
    if (recorded := record.recorded[name][recent][record.open[recent]] > 0).any():
        yield len(recorded) / (recorded.sum() + 1)
    if decision.high is None:
        return
    periods = now + np.arange(limits.PLAN)
    most = np.nan_to_num(decision.high(lambda ref: record.foreseen(ref, periods, now)) + np.zeros(len(periods)))
    yield np.diff(np.flatnonzero(most > 0)).max(initial=0)
    sales = (
        max(np.mean(np.nan_to_num(record.values[own][recent][record.open[recent]])) for own in roles.outcomes)
        if record.open[recent].any()
        else 0
    )
    step = float(decision.step(record.at(now))) if decision.step else sales / 100
    if not (sales > 0 and step > 0):
        return
    amounts = step * np.append([0, 1, 2], np.ceil(np.geomspace(1, max(limits.PLAN * sales / step, 1), 32)))

    def read(ref: Ref) -> Any:
        """A period with nothing but this order."""
        if ref.name in roles.computed and not ref.lag:
            return roles.computed[ref.name](read)
        return amounts if ref == Ref(name) else 0.0 if ref.name in roles.made else record.at(now)(ref)

    permitted = np.all([amounts > 0, *(np.abs(own(read) + 0 * amounts) > 0 for own in roles.conditions)], axis=0)
    yield min(amounts[permitted], default=0) / sales
    none, one, two = roles.sign * (roles.objective(read) + 0 * amounts)[:3]
    if none - one > one - two + 1e-6 * abs(none - one):
        yield _FIXED_COST


def _ramps(record: Timeline, known: int) -> bool:
    """Whether decisions have lately ranged further than max_change, so that one must prepare for the next."""
    recent = slice(max(known - _RECENT, 0), known)
    for name, decision in record.roles.decisions.items():
        values = record.recorded[name][recent]
        values = values[~np.isnan(values)]
        if decision.max_change and len(values) and np.ptp(values) > decision.max_change:
            return True
    return False

"""Which of the changes that are known ahead a planned decision prepares for."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref

Plans = Mapping[str, Array]  # Each decision's actions: (plans, depth).
_PARTNERS = 8  # The later periods with which a part of today's decision is exchanged.
_LEFT = 0.25  # A column is the reason if, without its change, no more than this share of the advice's lead is left.


class Change(NamedTuple):
    column: str
    period: int
    decision: str | None = None  # The one that it was shown to move.
    is_more: bool = False


def changes(
    situation: Situation, plan: Plans, ranges: Mapping[str, tuple[float, float]], returns: Callable[..., Array]
) -> Iterator[Change]:
    """`returns(plans, situation)` are the plans' worth, and `ranges` are nearly as good as the one `plan`'s start."""
    roles, track, now = situation.record.roles, situation.track, situation.now
    for column in sorted(roles.known_ahead & {ref.name for ref in roles.refs}):
        ahead = track.values[column][situation.periods] - track.values[column][now]
        ahead = np.nan_to_num(ahead) * track.open[situation.periods]
        if not ahead.any():
            continue
        if Ref(column) in roles.needed:
            yield from _tested(situation, column, ahead, plan, ranges, returns)
        elif column in roles.calendar:  # It only sets the bounds.
            continue
        elif roles.leads and (soon := np.flatnonzero(ahead[: max(roles.leads.values()) + 2])).size:
            yield Change(column, now + int(soon[0]))  # It falls in the time that today's order has to cover.


def _tested(
    situation: Situation,
    column: str,
    ahead: Array,
    plan: Plans,
    ranges: Mapping[str, tuple[float, float]],
    returns: Callable[..., Array],
) -> Iterator[Change]:
    """The change of a column in the formulas, if a clearly other decision would do about as well without it."""
    for name in plan:
        if not (others := list(_exchanges(situation, name, plan[name][0], ranges[name]))):
            continue
        plans = {own: actions.repeat(1 + len(others), axis=0) for own, actions in plan.items()}
        plans[name][1:] = [actions for actions, _ in others]
        real, without = (returns(plans, own) for own in (situation, _without(situation, column)))
        lead, left = real[0] - real[1:], without[0] - without[1:]
        explained = np.where((lead > 1e-9 * np.abs(real).max()) & (left <= _LEFT * lead), lead - left, 0)
        if explained.any():
            actions, step = others[best := int(explained.argmax())]
            is_calendar, sign = column in situation.record.roles.calendar, np.sign(ahead[step])
            if not is_calendar and not np.isclose(actions.sum(), plan[name][0].sum()):
                # A step at its bound could not make up for it, so the rises and the falls are tested apart.
                worths = {way: returns(plans, _without(situation, column, way)) for way in (1, -1)}
                _, sign = min((own[0] - own[1 + best], way) for way, own in worths.items())
            cause = alike if (alike := ahead * (sign * ahead > 0)).any() else ahead
            sizes = np.abs(cause[: step + 1] if cause[: step + 1].any() else cause)
            first = step if is_calendar else int(np.argmax(sizes >= sizes.max() / 2))
            yield Change(column, situation.now + first, name, bool(actions[0] < plan[name][0, 0]))


def _without(situation: Situation, column: str, sign: int = 0) -> Situation:
    """With a column held at today's value: always, or only where it is above it (`sign` 1) or below it (-1)."""
    track, values = copy(situation.track), situation.track.values[column].copy()
    later = values[situation.now :]
    later[~(sign * (later - later[0]) < 0)] = later[0]
    track.values = track.values | {column: values}
    return replace(situation, track=track)


def _exchanges(
    situation: Situation, name: str, actions: Array, good: tuple[float, float]
) -> Iterator[tuple[Array, int]]:
    """Plans that begin outside the `good` range, and make up for it in one later step, which each comes with."""
    grid, low, high, fixed, _ = situation.bounds[name]
    free = np.flatnonzero(situation.track.open[situation.periods] & np.isnan(fixed))
    if grid.is_text or not len(free) or free[0]:
        return
    below, above = np.rint(grid.position(np.array(good))) + np.array([-1, 1])
    for position in sorted({below, above, low[0], high[0]}):
        if low[0] <= position <= high[0] and not below < position < above and _is_allowed(situation, name, position):
            for step in free[1 : 1 + _PARTNERS]:
                other = actions.copy()
                other[0] = position * grid.parts
                other[step] = np.clip(other[step] + actions[0] - other[0], *grid.parts * np.r_[low[step], high[step]])
                yield other, int(step)


def _is_allowed(situation: Situation, name: str, position: float) -> bool:
    """By the conditions on this decision alone. A plan that breaks one is repaired, and then shows something else."""
    track, now, roles = situation.track, situation.now, situation.record.roles
    others = dict.fromkeys(roles.decisions, np.nan)
    row = track.certain(now, others | {name: situation.bounds[name].grid.value(position)})
    return all(formula(track.at(now, **row)) != 0 for formula in roles.conditions)

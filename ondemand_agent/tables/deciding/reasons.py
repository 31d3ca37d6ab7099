"""Why a decision is advised, and what moves its forecasts, in the table's own words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent.tables.deciding.bounds import SURE_AFTER
from ondemand_agent.tables.deciding.declarations import block_of
from ondemand_agent.tables.deciding.dynamics import outcome_block
from ondemand_agent.tables.deciding.foresight import Change
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.settings.formulas import Ref
from ondemand_agent.tables.words import WEEKDAYS, alike, counted, exact, shown, together

_NOTICEABLE = 0.03  # The least effect that is named, as a share of the forecast's interval.
_NAMED = 3
_ORDINARY = 364  # The recorded periods against which the agent measures an effect.


class Driver(NamedTuple):
    label: str
    effect: float  # On the forecast, against an ordinary period.
    is_decision: bool = False


class Option(NamedTuple):
    """Some decisions, and what is expected of them in their own period."""

    decisions: Mapping[str, float]
    forecasts: Mapping[str, Any]
    objective: Any


def drivers(situation: Situation, effects: Mapping[str, Mapping[str, Any]], advised: Option) -> dict[str, list[Driver]]:
    """Those of each outcome, the largest first."""
    roles, found = situation.record.roles, {}
    for name, outcome in roles.outcomes.items():
        refs = [*map(Ref, roles.calendar), *outcome.inputs]
        labels = {block_of(ref, roles): _label(situation, ref, advised) for ref in refs} | {"date": "season and trend"}
        if levers := [label for block, label in labels.items() if block.startswith("action.")]:
            labels["action"] = " and ".join(levers)
        least = _NOTICEABLE * (advised.forecasts[name].high - advised.forecasts[name].low)
        found[name] = [
            Driver(labels[block], float(effect), block == "action")
            for block, effect in effects.get(outcome_block(name), {}).items()
            if block in labels and abs(effect) > least
        ]
    return found


def ordinary(situation: Situation, name: str) -> float:
    """The mean of an outcome, from which its drivers count."""
    values = situation.record.recorded[name][situation.record.first : situation.known]
    values = values[~np.isnan(values)][-_ORDINARY:]
    return float(values.mean()) if len(values) else np.nan


def why(
    situation: Situation,
    advised: Option,
    reasons: Mapping[str, Sequence[Driver]],
    changes: Sequence[Change] = (),
    unchanged: Option | None = None,
    better: Mapping[str, float] | None = None,
    alone: Mapping[str, float] | None = None,
) -> str:
    """The decision's own reasons, then the forecast's, and then what held it back.

    `changes` are those ahead that it prepares for, and `unchanged` is the last period's decisions. `better` is what
    the forecast alone would choose, where the usual rule held the advice back. `alone` is what the item
    would get without a shared budget.
    """
    roles, noun, parts = situation.record.roles, situation.record.layout.period.noun, []
    if situation.history < SURE_AFTER:
        parts.append(f"unsure: only {counted(situation.history, noun)} of history")
    elif situation.lacking:
        parts.append("unsure: no decision is recorded to learn from")
    parts += [*_states(situation, advised), *(_change(situation, advised, change) for change in changes)]
    if situation.history >= SURE_AFTER and not situation.lacking:
        parts += [_against(situation, advised, unchanged)] if unchanged else []
        chance = exact(100 * (1 - roles.settings.risk))
        levels = [f"it aims for {own.text}, with a chance of {chance}%" for own in roles.service_levels]
        parts += [] if alone else levels or _margins(situation, advised)
        parts += _effects(situation, reasons)
    parts += filter(None, (_limit(situation, name, value) for name, value in advised.decisions.items()))
    if better:
        parts.append(f"held back by your usual rule, as the gain from {_listed(situation, better)} is not sure")
    if alone:
        parts.insert(0, f"alone it would get {_listed(situation, alone)}, but a total is at its limit")
    return "; ".join(parts) or ("nothing unusual" if roles.outcomes else "the best that your formulas allow")


def _states(situation: Situation, advised: Option) -> Iterator[str]:
    """Where things stand, what is on its way, and where the decision leads."""
    track, roles, now = situation.track, situation.record.roles, situation.now
    for name in roles.states if roles.has_state else ():
        yield f"{roles.spelling[name]} at {shown(track.values[name][now - 1])}"
    for name, lead in roles.leads.items():
        coming = track.values[name][now - lead : now].sum()
        arrives = f"this order arrives {_when(situation, now + lead)}" * bool(advised.decisions[name])
        if text := ", and ".join(filter(None, [f"{shown(coming)} on its way" * bool(coming), arrives])):
            yield text
    for name in roles.levels:
        before, after = alike([track.values[name][now - 1], *advised.forecasts[name]])[:2]
        if before:
            yield (
                f"{roles.spelling[name]} " + (f"goes from {before} to" if before != after else "stays at") + f" {after}"
            )


def _change(situation: Situation, advised: Option, change: Change) -> str:
    layout, name, when = situation.record.layout, change.column, _when(situation, change.period)
    before, after = situation.track.values[name][[situation.now, change.period]]
    spelled = layout.roles.spelling.get(name, name)
    if name in layout.roles.calendar:
        fact = f"your formulas count otherwise {when}"
    elif _is_text(situation, name):
        fact = f"{_label(situation, Ref(name), period=change.period)} {when}"
    else:
        fact = "{} {} from {} to {} {}".format(
            spelled, "rises" if after > before else "falls", *together([before, after]), when
        )
    if change.decision is None:
        return fact
    if not advised.decisions[change.decision]:
        return f"{layout.roles.spelling[change.decision]} is 0 for now, as {fact}"
    return f"{'more' if change.is_more else 'less'} {layout.roles.spelling[change.decision]} now, as {fact}"


def _against(situation: Situation, advised: Option, other: Option) -> str:
    """What a learned effect makes of the advice, and of the last period's decisions."""
    roles = situation.record.roles
    moves = (
        "{} {} rather than {}".format(roles.spelling[name], *_values(situation, name, value, other.decisions[name]))
        for name, value in advised.decisions.items()
        if value != other.decisions[name]
    )
    pairs = {roles.spelling[name]: (advised.forecasts[name], other.forecasts[name]) for name in roles.outcomes}
    effects = (
        "{} goes from {} to {}".format(name, *alike([old.mean, new.mean, new.low, new.high]))
        for name, (new, old) in (pairs | {"the result": (advised.objective, other.objective)}).items()
    )
    return f"at {' and '.join(moves)}, {', and '.join(effects)}"


def _margins(situation: Situation, advised: Option) -> Iterator[str]:
    """What a miss costs each way, where the objective is at its best when an order just meets an outcome."""
    roles, track, now = situation.record.roles, situation.track, situation.now
    pairs = ((own, name) for own in roles.decisions if own not in roles.levers for name in roles.outcomes)
    for decision, name in () if roles.has_state else pairs:
        wanted, cap = np.ceil(advised.forecasts[name].mean) + 1, roles.outcomes[name].cap
        means = {own: advised.forecasts[own].mean for own in roles.outcomes}
        row: dict[str, Any] = {**advised.decisions, **means, decision: wanted + np.arange(-1, 2)}
        row[name] = np.minimum(wanted, cap(track.at(now, **row))) if cap else wanted
        for own, formula in roles.computed.items():
            row[own] = formula(track.at(now, **row))
        short, met, over = roles.sign * roles.objective(track.at(now, **row)) + np.zeros(3)
        if met > max(short, over):
            few, many = together([met - short, met - over], digits=3)
            lean = f"{roles.spelling[decision]} leans {'high' if short < over else 'low'}, as " * (few != many)
            yield f"{lean}one too few costs {few}, and one too many {many}"


def _effects(situation: Situation, reasons: Mapping[str, Sequence[Driver]]) -> Iterator[str]:
    roles, noun = situation.record.roles, situation.record.layout.period.noun
    for name, own in reasons.items():
        others = [f"{label} {shown(effect, '+', 2)}" for label, effect, is_decision in own if not is_decision]
        if others and name not in roles.levels:
            average = f"{shown(ordinary(situation, name), digits=2)} per {noun}"
            yield f"{roles.spelling[name]} averages {average}: {', '.join(others[:_NAMED])}"


def _limit(situation: Situation, name: str, value: float) -> str | None:
    """The setting that holds a decision back, if one does."""
    roles, bounds = situation.record.roles, situation.bounds[name]
    change, last = roles.decisions[name].max_change, situation.track.previous(name, situation.now)
    if bounds.grid.choices or value == bounds.fixed[0]:
        return None
    if change and change - bounds.grid.step / 2 < abs(value - last) <= change * (1 + 1e-9):
        return "{} may move by only {} from {}".format(roles.spelling[name], *_values(situation, name, change, last))
    away, later = situation.record.next_filled(name, situation.now)
    if change and away and situation.keeps and abs(value - later) > away * change - bounds.grid.step / 2:
        return f"{roles.spelling[name]} stays within reach of the {_values(situation, name, later)[0]} filled in later"
    return f"{roles.spelling[name]} is at its max" if value == bounds.limit else None


def _label(situation: Situation, ref: Ref, advised: Option | None = None, period: int | None = None) -> str:
    """A column with its value: now, or in another `period`."""
    layout = situation.record.layout
    value = situation.track.values[ref.name][(period or situation.now) - ref.lag]
    if ref.name in layout.roles.calendar and not ref.lag:
        return WEEKDAYS[int(value)] if ref.name == "weekday" else f"{value:02.0f}:00"
    name = layout.roles.spelling.get(ref.name, ref.name)
    if ref.lag:
        return f"{name} {counted(ref.lag, layout.period.noun)} ago"
    if advised and ref.name in advised.decisions:
        return f"{name} at {_values(situation, ref.name, advised.decisions[ref.name])[0]}"
    if ref.name in layout.words:
        return f"{name} {layout.words[ref.name].get(value, '')}".strip()
    if _is_text(situation, ref.name):
        return name if value else f"no {name}"
    return f"{name} at {exact(value)}" if ref.name in layout.roles.given and np.isfinite(value) else name


def _is_text(situation: Situation, name: str) -> bool:
    """Whether a column holds words, or yes and no."""
    layout, values = situation.record.layout, situation.track.values[name][: situation.periods[-1] + 1]
    is_flag = name in layout.roles.given and np.isin(values[~np.isnan(values)], (0, 1)).all()
    return name in layout.words or bool(is_flag)


def _listed(situation: Situation, decisions: Mapping[str, float]) -> str:
    return " and ".join(_values(situation, name, value)[0] for name, value in decisions.items())


def _values(situation: Situation, name: str, *values: float) -> list[str]:
    roles = situation.record.roles
    if roles.decisions[name].words:
        return [str(roles.decisions[name].choices[value]) for value in values]
    return together(values, is_money=name in dict(roles.prices))


def _when(situation: Situation, period: int) -> str:
    calendar, date = situation.record.layout.period, situation.record.dates[period]
    if calendar.has_hours and date.date() == situation.record.dates[situation.now].date():
        return f"at {date:%H:%M}"
    return f"{'on' if calendar.has_weekdays else 'in'} {calendar.label(date)}"

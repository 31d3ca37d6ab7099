"""The agent's drivers in the table's own words."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ondemand_agent.tables.deciding.bounds import SURE_AFTER
from ondemand_agent.tables.deciding.declarations import block_of
from ondemand_agent.tables.deciding.dynamics import outcome_block
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.settings.formulas import Ref
from ondemand_agent.tables.words import WEEKDAYS, counted, exact, shown

_NOTICEABLE = 0.03  # The least effect that is named, as a share of the forecast's interval.
_NAMED = 3


class Driver(NamedTuple):
    label: str
    effect: float  # On the forecast, against a usual period.


def drivers(
    situation: Situation, effects: Mapping[str, Mapping[str, Any]], forecasts: Mapping[str, Any]
) -> dict[str, list[Driver]]:
    """Those of each outcome, the largest first."""
    roles, found = situation.record.roles, {}
    for name, outcome in roles.outcomes.items():
        refs = [*map(Ref, roles.calendar), *outcome.inputs]
        labels = {block_of(ref, roles): _label(situation, ref) for ref in refs} | {"date": "season and trend"}
        if levers := [label for block, label in labels.items() if block.startswith("action.")]:
            labels["action"] = " and ".join(levers)
        least = _NOTICEABLE * (forecasts[name].high - forecasts[name].low)
        own = effects.get(outcome_block(name), {}).items()
        found[name] = [Driver(labels[b], float(effect)) for b, effect in own if b in labels and abs(effect) > least]
    return found


def why(
    situation: Situation,
    decisions: Mapping[str, float],
    reasons: Mapping[str, Sequence[Driver]],
    better: Mapping[str, float] | None,
) -> str:
    """`better` is what the forecast alone would choose, where the usual rule held the advice back."""
    roles, parts = situation.record.roles, []
    if situation.history < SURE_AFTER:
        parts.append(f"unsure: only {counted(situation.history, situation.record.layout.period.noun)} of history")
    elif situation.lacking:
        parts.append("unsure: no decision is recorded to learn from")
    for name in roles.computed:
        if name in roles.lags and roles.has_state:
            parts.append(f"{roles.spelling[name]} at {shown(situation.track.values[name][situation.now - 1])}")
    for name, own in reasons.items():
        if own and situation.history >= SURE_AFTER:
            listed = ", ".join(f"{label} {shown(effect, '+', 2)}" for label, effect in own[:_NAMED])
            parts.append(f"{roles.spelling[name]}: {listed}" if len(reasons) > 1 else listed)
    parts += filter(None, (_limit(situation, name, value) for name, value in decisions.items()))
    if better:
        values = (roles.decisions[name].choices.get(value, value) for name, value in better.items())
        listed = " and ".join(value if isinstance(value, str) else exact(value) for value in values)
        parts.append(f"held back by your usual rule, as the gain from {listed} is not sure")
    return "; ".join(parts) or "nothing unusual"


def _limit(situation: Situation, name: str, value: float) -> str | None:
    """The setting that holds a decision back, if one does."""
    roles, bounds = situation.record.roles, situation.bounds[name]
    change, last = roles.decisions[name].max_change, situation.track.previous(name, situation.now)
    if bounds.grid.choices or value == bounds.fixed[0]:
        return None
    if change and change - bounds.grid.step / 2 < abs(value - last) <= change * (1 + 1e-9):
        return f"{roles.spelling[name]} may move by only {exact(change)} from {exact(last)}"
    return f"{roles.spelling[name]} is at its max" if value == bounds.limit else None


def _label(situation: Situation, ref: Ref) -> str:
    layout, column = situation.record.layout, situation.track.values[ref.name]
    value = column[situation.now - ref.lag]
    if ref.name in layout.roles.calendar and not ref.lag:
        return WEEKDAYS[int(value)] if ref.name == "weekday" else f"{value:02.0f}:00"
    name = layout.roles.spelling.get(ref.name, ref.name)
    if ref.lag:
        return f"{name} {counted(ref.lag, layout.period.noun)} ago"
    if ref.name in layout.words:
        return f"{name} {layout.words[ref.name].get(value, '')}".strip()
    is_off = ref.name in layout.roles.given and value == 0 and not (column[: situation.now] > 1).any()
    return f"no {name}" if is_off else name

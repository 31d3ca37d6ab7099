"""The reasons to check one row of advice before acting on it."""

from collections.abc import Iterator, Mapping

import numpy as np

from ondemand_agent.tables.deciding.bounds import SURE_AFTER
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Odd, Timeline
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref
from ondemand_agent.tables.words import counted, exact, shown

_RECENT = 7  # Periods, in which a mistake still sways the forecast.
_LASTING = 90  # And for which a wild cell asks to be corrected.
_CHANCE = 0.002  # A run of zeros that is less likely than this is no chance.
_FAR = 0.1  # Further beyond the record than a trial goes.
_FEW = 5  # So few values show no range.


class Unnoted(str):
    """A reason that the notes on the data do not give already."""


def attention(situation: Situation, decisions: Mapping[str, float]) -> Iterator[str]:
    record = situation.record
    if situation.history < SURE_AFTER:
        yield f"it has only {counted(situation.history, record.layout.period.noun)} of history"
    for name, value in decisions.items():
        if np.isnan(situation.bounds[name].fixed[0]):
            yield from _limits(situation, name, value)
    yield from _cells(situation)
    yield from _state(situation)
    for name in record.roles.outcomes:
        yield from _zeros(situation, name)


def odd_text(record: Timeline, odd: Odd) -> str:
    expected = f", where about {shown(odd.expected, digits=2)} was expected" * (odd.name not in record.roles.decisions)
    return f"{record.roles.spelling[odd.name]} is {exact(odd.value)}{expected or ', unlike any other'}"


def _limits(situation: Situation, name: str, value: float) -> Iterator[str]:
    roles = situation.record.roles
    spelled, change = roles.spelling[name], roles.decisions[name].max_change
    if change and abs(value - (last := situation.track.previous(name, situation.now))) > change * (1 + 1e-9):
        yield Unnoted(
            f"{spelled} moves by more than its max_change, as its other limits leave no value within "
            f"{exact(change)} of {exact(last)}"
        )
    if name in situation.unproven:
        yield Unnoted(
            f"the record cannot show the effect of {spelled}, which changed only once, as the sales moved the same "
            "way. It stays as it is until you try another"
        )
    elif name in roles.levers and len(np.unique(_past(situation, name))) < 2:
        yield f"{spelled} has never varied, so its effect is unknown"
    elif name in roles.levers and not roles.decisions[name].choices:
        nearest = np.clip(value, (past := _past(situation, name)).min(), past.max())
        if nearest and abs(value - nearest) > _FAR * abs(nearest) + situation.bounds[name].grid.step:
            yield Unnoted(f"your settings put {spelled} far from any recorded, where the forecast is a guess")


def _cells(situation: Situation) -> Iterator[str]:
    """Likely typos, where they are recent or feed a state that has not been counted since."""
    record, roles, now = situation.record, situation.record.roles, situation.now
    since = dict.fromkeys(record.recorded, situation.known - _RECENT)
    for state in (name for name in roles.computed if name in roles.lags):
        count = np.flatnonzero(~np.isnan(record.recorded[state][: situation.known])).max(initial=0)
        for ref in roles.behind([Ref(state)], learned=False):
            since[ref.name] = min(since[ref.name], count + 1 - ref.lag)
    listed = {(odd.name, odd.period) for odd in record.odd}
    for odd in record.odd:
        if min(since[odd.name], situation.known - _LASTING * (odd in record.wild)) <= odd.period < situation.known:
            yield f"{_on(record, odd.period)} {odd_text(record, odd)}"
    for name, outcome in roles.outcomes.items():
        start = max(since[name], 0)
        above = (record.impossible & (record.recorded[name] > record.caps[name]))[start : situation.known]
        if outcome.cap and above.any():
            yield f"{_on(record, start + above.argmax())} {roles.spelling[name]} is more than {outcome.cap.text}"
    used = {ref.name for ref in roles.refs} - {*record.layout.words, *roles.computed, *roles.calendar}
    for name in sorted(used):
        end = now + 1 if name in roles.given else now if name in roles.decisions else situation.known
        start = situation.known if name in roles.given else record.first if name in roles.outcomes else since[name]
        column = record.recorded[name][record.first : end]
        # Outcomes have their rushes, which the model judges. Here only a lone negative one counts.
        for index in _far(column):
            period, value = record.first + index, column[index]
            if (
                period >= start
                and (name, period) not in listed
                and (name not in roles.outcomes or value < 0 < np.sort(column)[1])
            ):
                text = f"{roles.spelling[name]} is {exact(value)}, unlike any other"
                yield Unnoted(f"{_on(record, period)} {text}")


def _state(situation: Situation) -> Iterator[str]:
    record, roles, known = situation.record, situation.record.roles, situation.known
    for name, formula in roles.computed.items():
        counts = np.flatnonzero(~np.isnan(record.recorded[name][record.first : known])) + record.first
        if name in roles.lags and len(counts) and counts[-1] >= known - _RECENT:
            expected = formula(record.at(counts)) + np.zeros(len(counts))
            misses = np.abs(record.recorded[name][counts] - expected)
            moves = np.abs(np.diff(record.values[name][record.first : counts[-1]]))
            if misses[-1] > 2 * np.fmax.reduce([0, *misses[:-1], *moves]) > 0:
                yield Unnoted(
                    f"{_on(record, counts[-1])} {roles.spelling[name]} is {exact(record.recorded[name][counts[-1]])}, "
                    f"where the rows before give {shown(expected[-1])}"
                )


def _zeros(situation: Situation, name: str) -> Iterator[str]:
    values, record = _past(situation, name), situation.record
    before = values[: np.flatnonzero(values).max(initial=-1) + 1]
    run, chance = len(values) - len(before), (np.sum(before == 0) + 1) / (len(before) + 2)
    if run > 1 and chance**run < _CHANCE and name not in record.roles.levels:
        yield Unnoted(
            f"{record.roles.spelling[name]} has been 0 for {counted(run, record.layout.period.noun)}: "
            "it may be closed, out of stock or discontinued"
        )


def _far(column: Array) -> Iterator[int]:
    """The place of a value that is over twice the next largest, or under half the next smallest, and out of range."""
    order = np.argsort(column)[: np.isfinite(column).sum()]
    if len(order) > _FEW and not np.isin(column[order], (0, 1)).all():
        least, low, high, most = column[order[[0, 1, -2, -1]]]
        if most > high + max(abs(high), high - least) and high != 0:
            yield int(order[-1])
        if least < (low / 2 if 0 < most < 4 * low else min(low, 0) - (most - low) * (low <= 0)):
            yield int(order[0])


def _past(situation: Situation, name: str) -> Array:
    values = situation.record.recorded[name][situation.record.first : situation.known]
    return values[~np.isnan(values)]


def _on(record: Timeline, period: int) -> str:
    return f"on {record.layout.period.text(record.dates[period])}"

"""One judgement of which cells are mistakes, for the stock, the limits, the scores and the charts alike.

The agent lists what its model discounts. Such an odd number may still be true, as a rush is. It is wild, and counts as
blank everywhere, if it could not have happened or is out of all proportion to the rest of its column.
"""

from collections.abc import Iterator

import numpy as np

from ondemand_agent.tables.deciding.adviser import Adviser
from ondemand_agent.tables.deciding.bounds import SURE_AFTER
from ondemand_agent.tables.deciding.declarations import block_of
from ondemand_agent.tables.deciding.dynamics import outcome_block
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Odd, Timeline
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref

_OUTCOME, _ORDER = 2, 5  # Multiples of the largest other value. Orders come in lumps.


def credible(record: Timeline, known: int, seed: int) -> tuple[Timeline, Adviser]:
    """The record with its mistakes before `known` found, and an adviser for it."""
    adviser = Adviser(record, seed)
    if not record.roles.outcomes:
        return record, adviser
    try:
        adviser.turn_to(Situation.of(record, record, known, int(np.flatnonzero(record.seen[:known])[-1]), keeps=True))
    except (IndexError, TableError):  # Too little is recorded to judge. The advice says what it lacks.
        return record, Adviser(record, seed)
    record.odd = list({odd[:2]: odd for odd in [*_spikes(record, known), *_odd(record, adviser)]}.values())
    wild = [odd for odd in record.odd if _is_wild(record, odd) and not _was_advisable(record, odd, seed)]
    record.odd = [
        odd for odd in record.odd if odd in wild or odd.name not in record.roles.decisions or _is_tiny(record, odd)
    ]
    # An order was real if the sales could not have been made without it.
    for cells in (wild, [odd for odd in wild if odd.name not in record.roles.decisions]):
        if cells and (cleaned := record.without(cells)).impossible.sum() <= record.impossible.sum():
            return cleaned, Adviser(cleaned, seed)
    return record, adviser


def _odd(record: Timeline, adviser: Adviser) -> Iterator[Odd]:
    roles = record.roles
    names = {("next_observation", outcome_block(name)): name for name in roles.outcomes}
    names |= {("observation", block_of(Ref(name), roles)): name for name in roles.given}
    names |= {("action", name): name for name in roles.decisions}
    for odd in adviser.agent.odd_steps():
        now, expected = int(odd.observation["row"][0]), odd.expected
        if (name := names.get((odd.field, odd.block or ""))) and not np.isnan(value := record.recorded[name][now]):
            if name in roles.decisions:
                expected = record.previous(name, now) if now > record.first else record.values[name][now + 1]
            yield Odd(name, now, float(value), float(expected))


def _spikes(record: Timeline, known: int) -> Iterator[Odd]:
    """Outcomes out of all proportion with no new input to show for it. On a log scale the model may miss one."""
    for name, outcome in record.roles.outcomes.items():
        past = np.flatnonzero(~np.isnan(record.recorded[name][:known]) & record.open[:known])
        values = record.recorded[name][past]
        if len(past) >= SURE_AFTER and values.max() > _OUTCOME * np.sort(values)[-2] and np.median(values) > 0:
            top, inputs = values.argmax(), [record.at(past)(ref) for ref in outcome.inputs]
            is_familiar = all(min((own >= own[top]).sum(), (own <= own[top]).sum()) > 1 for own in inputs)
            if is_familiar and np.isclose(values, record.caps[name][past]).mean() < 0.5:
                yield Odd(name, int(past[top]), float(values[top]), float(np.median(values)))


def _is_wild(record: Timeline, odd: Odd) -> bool:
    roles, (name, now, value, _) = record.roles, odd
    if name in roles.given or name in roles.levers:  # The model has left these out altogether.
        return True
    most = np.nanmax(_others(record, odd), initial=0)
    if name not in roles.decisions:
        is_lone_negative = value < 0 and np.sum(record.recorded[name] < 0) == 1
        return bool(record.impossible[now] or abs(value) > most * _OUTCOME > 0 or is_lone_negative)
    # A small order is seldom a mistake, unless more was sold or it broke max_change.
    is_doubted = record.impossible[now] or roles.decisions[name].max_change
    return bool(abs(value) > most * _ORDER or value < 0 or (is_doubted and _is_tiny(record, odd)))


def _was_advisable(record: Timeline, odd: Odd, seed: int) -> bool:
    """Whether that period's own plan had an order of about this size, as under a fixed cost. It is then no typo."""
    name, now, value, _ = odd
    if name not in record.roles.decisions or name in record.roles.levers or value <= 0 or _is_tiny(record, odd):
        return False
    adviser = Adviser(record, seed)
    try:
        first = adviser.advise(record.as_of(now), now, now, keeps=False).decisions
    except TableError:
        return False
    return value <= _OUTCOME * max(first[name], *(later[name] for _, later in adviser.planned()), 0)


def _is_tiny(record: Timeline, odd: Odd) -> bool:
    return bool(odd.value < np.nanmin(_others(record, odd), initial=np.inf) / _ORDER)


def _others(record: Timeline, odd: Odd) -> Array:
    """The sizes of the values in its column that are not odd."""
    values = np.abs(record.recorded[odd.name])
    values[[own.period for own in record.odd if own.name == odd.name]] = np.nan
    return values[record.first : record.future]

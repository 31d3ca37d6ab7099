"""One judgement of which cells are mistakes, for the stock, the limits, the scores and the charts alike.

The agent lists what its model discounts. Such an odd number may still be true, as a rush is. It is wild, and counts as
blank everywhere, if it could not have happened or is out of all proportion to the rest of its column.
"""

from collections.abc import Iterator

import numpy as np

from ondemand_agent.tables.deciding.adviser import Adviser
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
    try:
        adviser.turn_to(Situation.of(record, record, known, int(np.flatnonzero(record.seen[:known])[-1]), keeps=True))
    except (IndexError, TableError):  # Too little is recorded to judge. The advice says what it lacks.
        return record, Adviser(record, seed)
    record.odd = list(_odd(record, adviser))
    wild = [odd for odd in record.odd if _is_wild(record, odd)]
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
        now, expected = int(odd.observation["period"]), odd.expected
        if (name := names.get((odd.field, odd.block or ""))) and not np.isnan(value := record.recorded[name][now]):
            if name in roles.decisions:
                expected = record.previous(name, now) if now > record.first else record.values[name][now + 1]
            yield Odd(name, now, float(value), float(expected))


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


def _is_tiny(record: Timeline, odd: Odd) -> bool:
    return bool(odd.value < np.nanmin(_others(record, odd), initial=np.inf) / _ORDER)


def _others(record: Timeline, odd: Odd) -> Array:
    """The sizes of the values in its column that are not odd."""
    values = np.abs(record.recorded[odd.name])
    values[[own.period for own in record.odd if own.name == odd.name]] = np.nan
    return values[record.first : record.future]

"""One item's rows, spread over every period of its calendar."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError, rows_text
from ondemand_agent.tables.reading.holidays import holiday_columns
from ondemand_agent.tables.reading.opening import mostly_closed, weekly_slots, with_clock_changes
from ondemand_agent.tables.reading.periods import Array, moments
from ondemand_agent.tables.reading.rows import Item, Layout

_FAR_DAYS, _FAR_PERIODS = 730, 20  # A lone last row that is further ahead than both has a mistyped year.


class Spread(NamedTuple):
    """Periods are numbered from before the `first` row, where `[start]` stands, to well after the `last`."""

    dates: pd.DatetimeIndex
    first: int
    last: int
    rows: Array  # As the spreadsheet numbers them, and 0 for none.
    open: Array
    recorded: dict[str, Array]  # What the table says, and NaN elsewhere.


def spread(layout: Layout, item: Item, ahead: int) -> Spread:
    roles, period = layout.roles, layout.period
    _check_span(layout, item)
    slots = layout.slots if (own := weekly_slots(period, item.dates)) is None else own
    before = 1 + max((ref.lag for ref in roles.refs), default=0)
    after = int(ahead / slots.mean()) + 7 * period.cycle + limits.PLAN
    dates, places = with_clock_changes(period, *period.lay_out(item.dates, before, after))
    rows = np.zeros(len(dates), dtype=int)
    np.maximum.at(rows, places, item.rows)
    slot, is_past = (dates.day_of_week, period.slots(dates)), np.arange(len(dates)) < places.max()
    is_closed = np.isin(moments(dates), layout.closed) | (mostly_closed(period, item.dates)[slot] & is_past)
    is_open = (slots[slot] & ~is_closed) | (rows > 0)
    is_open[:before] = False

    calendar = {"hour": dates.hour, "weekday": dates.day_of_week}
    recorded = {name: calendar[name].to_numpy(float) for name in roles.calendar}
    standing: dict[str, Any] = dict(item.constants)  # What holds wherever the table is silent.
    if item.region:
        standing |= {n: own for n, own in holiday_columns(item.region, period, dates).items() if n not in layout.words}
    for name in [*roles.given, *roles.made]:
        column = recorded[name] = np.full(len(dates), np.nan)
        if name in item.values:
            np.fmax.at(column, places, item.values[name])
            _check_agreement(layout, item, name, places, column)
        start = roles.start.get(name, [np.nan])[-before:]
        column[before - len(start) if len(start) > 1 else 0 : before] = start
        if name in standing and name in roles.given:
            recorded[name] = np.where(np.isnan(column), standing[name], column)
    return Spread(dates, before, int(places.max()), rows, is_open, recorded)


def _check_span(layout: Layout, item: Item) -> None:
    period = layout.period
    span = period.count(item.dates.min(), item.dates.max())
    remedy = f"Check the dates of rows {item.rows[0]} and {item.rows[-1]}."
    limits.check(span, limits.PERIODS, layout.source, f"{period.noun}s from first to last", remedy)
    if len(item.dates) > 2 and period.count(*item.dates[-2:]) > max(_FAR_DAYS * 86400 / period.seconds, _FAR_PERIODS):
        date = period.text(item.dates[-1])
        raise TableError(f"{layout.source}, row {item.rows[-1]}: {date} is years after all other rows. Check it.")


def _check_agreement(layout: Layout, item: Item, name: str, places: Array, largest: Array) -> None:
    """Rows of one period may repeat each other, or fill each other's blanks. Otherwise nothing says which is right."""
    if len(differing := np.flatnonzero(item.values[name] < largest[places])):
        rows = rows_text(item.rows[places == places[differing[0]]].tolist())
        others = len(set(places[differing])) - 1
        raise TableError(
            f"{layout.source}, {rows}: the same {layout.period.noun}, {layout.period.text(item.dates[differing[0]])}, "
            f"has different values of {layout.roles.spelling[name]}{f', as do {others:,} more' * bool(others)}. "
            "Keep one row for each: add them up, or remove the wrong one. If a column tells them apart, add it to item."
        )

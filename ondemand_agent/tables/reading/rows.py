"""The table as the settings read it: each item's rows, as dates and numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import Note
from ondemand_agent.tables.reading.catalogue import Catalogue
from ondemand_agent.tables.reading.entries import Entries
from ondemand_agent.tables.reading.opening import daily_slots, weekly_slots
from ondemand_agent.tables.reading.particulars import Particulars
from ondemand_agent.tables.reading.periods import Array, Period, as_dates
from ondemand_agent.tables.reading.series import Series
from ondemand_agent.tables.reading.sheet import Table
from ondemand_agent.tables.reading.values import check_words
from ondemand_agent.tables.settings.roles import Roles

_STALE = 3  # In weeks, for a table of days.


@dataclass(frozen=True)
class Item:
    """One item's rows, in order of date. Blanks are NaN, and text is the numbers that stand for it."""

    key: tuple[Any, ...]
    rows: Array
    dates: pd.DatetimeIndex
    values: dict[str, Array]
    fault: str | None  # Why it can get no advice.
    constants: dict[str, float] = field(default_factory=dict)  # Its row in the table of items, as numbers.
    words: dict[str, str] = field(default_factory=dict)  # Its item columns, and the text in that row.
    region: str | None = None  # Whose holidays it has.
    lags: tuple[float, ...] = ()  # Its values of the columns that stand in brackets.
    priors: Mapping[tuple[pd.Timestamp, str], Any] = field(default_factory=dict)  # From a date on, for each outcome.

    @property
    def name(self) -> str:
        return " / ".join(map(str, self.key))


@dataclass(frozen=True)
class Layout:
    """What all items of a table share."""

    source: str
    roles: Roles
    period: Period
    slots: Array  # The periods of each weekday in which any item is open.
    words: dict[str, dict[float, str]] = field(default_factory=dict)  # Of each column of text.
    closed: Array = field(default_factory=lambda: np.zeros(0, int))  # The moments of periods closed for once.
    flags: tuple[str, ...] = ()  # The outcomes that are yes or no.


class Rows:
    """The rows of a table that have a date. A cell that cannot be read is a fault of its item alone."""

    def __init__(self, roles: Roles, table: Table) -> None:
        catalogue = None if roles.settings.items is None else Catalogue(roles)
        entries = Entries(roles, table, catalogue)
        series = Series(roles, entries)
        self._keys, self._records, self._zeros, self.count = (
            entries.keys,
            series.records,
            series.zeros,
            len(series.records),
        )
        self._ends = np.searchsorted(series.records.groups, np.arange(len(self._keys) + 1))
        self._particulars = Particulars(roles, entries, catalogue)
        self._faults, words = series.faults, self._particulars.words
        self.notes = [*entries.notes, *series.notes, *check_words(roles, words)]
        dates = as_dates(series.records.moments)
        self.dates = dates.unique().sort_values()
        slots = weekly_slots(series.period, dates)
        slots = daily_slots(series.period, dates) if slots is None else slots
        slots = slots if series.zeros is None else series.zeros.slots
        shared, flags = self._particulars.roles(()), _flags(roles, series.records.values)
        self.layout = Layout(entries.source, shared, series.period, slots, words, series.closed, flags)
        if series.zeros is None:
            self._note_early_ends(series.period, dates)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Item]:
        for index, key in enumerate(self._keys):
            own = self._records[self._ends[index] : self._ends[index + 1]]
            traits, region, lags = self._particulars.of(index, own)
            fault = self._faults[index] or traits.fault
            if not fault and not len(own):
                fault = f"In {self.layout.source}, it has no row yet in a whole {self.layout.period.noun}."
            own = own if fault or self._zeros is None else self._zeros.filled(own)
            dates = as_dates(own.moments)
            yield Item(key, own.rows, dates, own.values, fault, traits.constants, traits.words, region, lags)

    def layout_of(self, item: Item) -> Layout:
        """With its own lead times in the formulas."""
        return replace(self.layout, roles=self._particulars.roles(item.lags)) if item.lags else self.layout

    def _note_early_ends(self, period: Period, dates: pd.DatetimeIndex) -> None:
        """Such an item is no longer sold, or is another's name mistyped. Either way its advice is for a past date."""
        lasts = self._ends[1:] - 1
        limit = dates[lasts].to_series().median() - pd.Timedelta(seconds=_STALE * period.cycle * period.seconds)
        for index in np.flatnonzero((dates[lasts] < limit) & (np.diff(self._ends) > 0)):
            name, last = " / ".join(map(str, self._keys[index])), lasts[index]
            text = f"{name} ends on {period.text(dates[last])}, well before the other items."
            self.notes.append(Note(f"{text} Check its spelling, or remove it.", [self._records.rows[last]]))


def _flags(roles: Roles, values: Mapping[str, Array]) -> tuple[str, ...]:
    """What is capped or added up is an amount, even if no item has had more than 1 of it."""
    free = (name for name, outcome in roles.outcomes.items() if not (outcome.cap or roles.settings.transactions))
    return tuple(name for name in free if np.isin(np.nan_to_num(values[name]), (0, 1)).all())

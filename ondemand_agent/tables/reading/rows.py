"""The table as the settings read it: each item's rows, as dates and numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import Note, TableError
from ondemand_agent.tables.reading.blanks import Blanks
from ondemand_agent.tables.reading.entries import Entries
from ondemand_agent.tables.reading.frequency import read_period
from ondemand_agent.tables.reading.opening import daily_slots, weekly_slots
from ondemand_agent.tables.reading.periods import Array, Period, as_dates
from ondemand_agent.tables.reading.sheet import Table
from ondemand_agent.tables.reading.values import check_words
from ondemand_agent.tables.settings.roles import Roles

_MOSTLY_REPEATED = 0.4  # The share of rows that repeat a date, when an item column was forgotten.
_STALE = 3  # In weeks, for a table of days.


@dataclass(frozen=True)
class Item:
    """One item's rows, in order of date. Blanks are NaN, and text is the numbers that stand for it."""

    key: tuple[Any, ...]
    rows: Array
    dates: pd.DatetimeIndex
    values: dict[str, Array]
    fault: str | None  # Why it can get no advice.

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


class Rows:
    """The rows of a table that have a date. A cell that cannot be read is a fault of its item alone."""

    def __init__(self, roles: Roles, table: Table) -> None:
        entries = Entries(roles, table)
        source, groups = entries.source, entries.groups
        self.notes = [*entries.notes, *check_words(roles, entries.words)]
        self._keys, self._faults, self._rows, self.count = entries.keys, entries.faults, entries.rows, len(groups)
        self._ends = np.searchsorted(groups, np.arange(len(self._keys) + 1))
        distances = np.diff(entries.dates.asi8)[np.diff(groups) == 0]
        if len(distances) > 2 and np.mean(distances == 0) > _MOSTLY_REPEATED:
            raise TableError(
                f"In {source}, most dates have several rows. Name the columns that tell them apart, as in "
                'item = ["store", "product"], or add them up to one row for each period.'
            )
        period, moments = read_period(source, entries.dates, groups, roles.settings.period)
        self._dates = as_dates(moments)
        seen = np.any([~np.isnan(entries.values[name]) for name in roles.outcomes], axis=0)
        blanks = Blanks(roles, source, self._rows, groups, seen, self._dates.day_of_week.to_numpy())
        self._values = {
            name: blanks.settled(name, column, name in entries.words, name in entries.ticked)
            for name, column in entries.values.items()
        }
        self.notes += blanks.notes
        self._note_early_ends(period)
        slots = weekly_slots(period, self._dates)
        slots = daily_slots(period, self._dates) if slots is None else slots
        self.layout = Layout(source, roles, period, slots, entries.words)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Item]:
        for key, fault, start, end in zip(self._keys, self._faults, self._ends, self._ends[1:], strict=False):
            values = {name: column[start:end] for name, column in self._values.items()}
            yield Item(key, self._rows[start:end], self._dates[start:end], values, fault)

    def _note_early_ends(self, period: Period) -> None:
        """Such an item is no longer sold, or is another's name mistyped. Either way its advice is for a past date."""
        lasts = self._ends[1:] - 1
        limit = self._dates[lasts].to_series().median() - pd.Timedelta(seconds=_STALE * period.cycle * period.seconds)
        for index in np.flatnonzero((self._dates[lasts] < limit) & (np.diff(self._ends) > 0)):
            name, last = " / ".join(map(str, self._keys[index])), lasts[index]
            text = f"{name} ends on {period.text(self._dates[last])}, well before the other items."
            self.notes.append(Note(f"{text} Check its spelling, or remove it.", [self._rows[last]]))

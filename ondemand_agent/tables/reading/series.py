"""A table's entries as a row for each item and period, whichever shape the export has."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import Note, TableError
from ondemand_agent.tables.reading import sales, zeros
from ondemand_agent.tables.reading.blanks import Blanks
from ondemand_agent.tables.reading.entries import Entries
from ondemand_agent.tables.reading.frequency import read_period, stated_period
from ondemand_agent.tables.reading.periods import DAY, Array, as_dates
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import counted, folded

_MOSTLY_REPEATED = 0.4  # The share of rows that repeat a date, when an item column was forgotten.
_SALES = "If a row is one sale, add transactions = true."


class Series:
    """With `zeros`, the `records` still lack the rows in which nothing was sold."""

    def __init__(self, roles: Roles, entries: Entries) -> None:
        self._roles, self._entries, settings = roles, entries, roles.settings
        self.records, self.faults, self.notes = entries.records, list(entries.faults), list[Note]()
        self.zeros, self.closed = None, np.zeros(0, int)
        volumes = self._gather() if settings.transactions else self._place()
        if settings.missing == "zero" or (settings.transactions and settings.missing is None):
            self.zeros = zeros.Zeros(roles, self.period, entries.source, self.records, volumes)
            if settings.transactions and len(empty := self.zeros.empty):
                self.closed, days = empty, as_dates(np.unique(empty // DAY) * DAY).strftime("%Y-%m-%d")
                listed = ", ".join(days[:5]) + ", …" * (len(days) > 5)
                noun = "day" if self.period.has_hours else self.period.noun
                self.notes.append(Note(f"Taken as closed, with no sale at all: {counted(len(days), noun)} ({listed})."))
        elif settings.missing is None:
            self._check_zeros()

    def _place(self) -> Array:
        """Rows that are periods already. Returns what each sold."""
        roles, records, source = self._roles, self.records, self._entries.source
        distances = np.diff(records.moments)[np.diff(records.groups) == 0]
        if len(distances) > 2 and np.mean(distances == 0) > _MOSTLY_REPEATED:
            raise TableError(
                f"In {source}, most dates have several rows. Name the columns that tell them apart, as in "
                f'item = ["store", "product"]. {_SALES}'
            )
        if not roles.settings.period and sales.look_like_sales(records.moments, records.groups):
            raise TableError(f'In {source}, the times keep to no calendar. {_SALES} Or add period = "hour", say.')
        self.period, moments = read_period(source, self._entries.dates, records.groups, roles.settings.period)
        self.records = replace(records, moments=moments)
        if roles.settings.wide:  # An item begins with its first figure.
            seen = pd.Series(records.have(roles.outcomes)).groupby(records.groups).cummax().to_numpy()
            self.records = self.records[seen] if seen.any() else self.records
        if roles.settings.missing == "zero":
            self._drop_strays()
        self._settle_blanks(records.values)
        return np.nansum([np.abs(self.records.values[name]) for name in roles.outcomes], axis=0)

    def _gather(self) -> Array:
        """Rows that are sales. Returns how many each period's row stands for."""
        roles, self.period = self._roles, stated_period(self._roles.settings.period or "day")
        if self.period.has_hours and not np.ptp(self.records.moments % DAY):
            raise TableError(
                f"{self._entries.source}, column {roles.settings.date} has no times, which periods within a day need. "
                f'If they have a column of their own, write date = ["{roles.settings.date}", "time"].'
            )
        self._drop_strays()
        self._settle_blanks(roles.given)
        kept, left_out = sales.whole_periods(self.period, self.records.moments, self.records.have(roles.outcomes))
        self.notes += [Note(text, self.records.rows[rows].tolist()) for text, rows in left_out]
        self.records, volumes, notes = sales.gathered(roles, self.period, self.records[kept], {*self._entries.words})
        self.notes += notes
        return volumes

    def _settle_blanks(self, names: Collection[str]) -> None:
        records, entries = self.records, self._entries
        weekdays, seen = as_dates(records.moments).day_of_week.to_numpy(), records.have(self._roles.traces)
        blanks = Blanks(self._roles, entries.source, records.rows, records.groups, seen, weekdays)
        settled = {
            name: blanks.settled(name, column, name in entries.words, name in entries.ticked)
            for name, column in records.values.items()
            if name in names
        }
        self.records = replace(records, values=records.values | settled)
        self.notes += blanks.notes

    def _drop_strays(self) -> None:
        records, is_stray = self.records, np.zeros(len(self.records), bool)
        seen = records.have(self._roles.outcomes)
        is_stray[seen] = zeros.strays(self.period, records.moments[seen])
        for place in np.flatnonzero(is_stray):
            date, group = self.period.text(pd.Timestamp(records.moments[place], unit="s")), records.groups[place]
            cell = f"{self._entries.source}, row {records.rows[place]}, column {self._roles.settings.date}"
            self.faults[group] = self.faults[group] or f"{cell}: {date} is far from all other rows. Check it."
        self.records = records[~is_stray] if is_stray.any() else records

    def _check_zeros(self) -> None:
        roles, records = self._roles, self.records
        for name in roles.outcomes:
            own = records[records.have([name]) if folded(roles.settings.wide or "") == name else slice(None)]
            counts = own.values[name]
            if zeros.lacks_zeros(self.period, own.groups, own.moments, np.where(np.isnan(counts), 99, counts)):
                raise TableError(
                    f"In {self._entries.source}, {roles.spelling[name]} is often 1 or 2 but never 0, and items lack "
                    f'{self.period.noun}s that others have. Add missing = "zero" to the settings if nothing was sold '
                    'then, or missing = "unknown" if it was not recorded.'
                )

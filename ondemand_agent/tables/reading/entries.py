"""The rows of a table that have a date, as moments, items and numbers."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import Note, TableError
from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.catalogue import Catalogue
from ondemand_agent.tables.reading.faults import Faults
from ondemand_agent.tables.reading.frequency import stated_period
from ondemand_agent.tables.reading.grid import Sheet
from ondemand_agent.tables.reading.hints import suggests
from ondemand_agent.tables.reading.moments import read_moments, read_times
from ondemand_agent.tables.reading.periods import Array, moments
from ondemand_agent.tables.reading.records import Records
from ondemand_agent.tables.reading.sheet import Table, read_sheet
from ondemand_agent.tables.reading.values import is_ticked, read_values
from ondemand_agent.tables.reading.wide import item_column, stacked
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import folded

_DATE_REMEDY = 'is not a date with a year. Correct it, or give their form, as in date_format = "%d.%m.%Y".'
_SUMMARY = re.compile(r"total|\bsum|gesamt|average|\bavg|\bmean|schnitt|moyenne|^\D*$", re.I)


class Entries:
    """`records` leave out the rows whose date cannot be read. `keys`, `labels` and `faults` go by item."""

    def __init__(self, roles: Roles, table: Table, catalogue: Catalogue | None) -> None:
        self._roles, settings = roles, roles.settings
        sheet = read_sheet(table, settings, roles.spelling)
        self.source, self.notes = sheet.name, list[Note]()
        columns = self._columns(sheet, catalogue)
        dates, offsets = read_moments(sheet.name, columns[roles.date], settings)
        kept = self._periods(columns, dates.notna(), sheet)
        columns = {name: column[kept].cat.remove_unused_categories() for name, column in columns.items()}
        dates, offsets, titles = dates[kept], offsets[kept], {}
        if settings.wide:
            columns, places, titles[folded(settings.wide)], left_out = stacked(roles, sheet, columns)
            dates, offsets = dates[places], offsets[places]
            if left_out:
                self.notes.append(Note(f"These columns are not taken for items: {', '.join(left_out):.300}."))
        rows = columns[roles.date].index.to_numpy()
        faults = Faults(sheet, rows)
        faults.blame(columns[roles.date], dates.isna(), _DATE_REMEDY)
        if settings.time:
            times = read_times(column := sheet.required(settings.time, "date").loc[rows])
            if settings.transactions and not stated_period(settings.period or "day").has_hours:
                times = times.where(~cells.each(column, cells.is_blank, bool), pd.Timedelta(0))
            faults.blame(column, times.isna(), "is not a time such as 14:30. Correct it.")
            dates = dates.normalize() + times
        groups = self._group({name: columns[name] for name in roles.items}, rows, table, faults)
        self.words: dict[str, dict[float, str]] = {}
        valued = {name: column for name, column in columns.items() if name in (*roles.given, *roles.made)}
        self.ticked = {name for name, column in valued.items() if is_ticked(column)}
        values = self._values(sheet, valued, faults, titles)
        values |= {name: np.ones(len(rows)) for name in roles.outcomes if name not in values}  # Each row is a sale.
        zeros = (folded(name) for name, meaning in settings.blank.items() if meaning == "zero")
        values |= {name: np.full(len(rows), np.nan) for name in zeros if name in roles.decisions.keys() - values}

        order = np.lexsort([dates.asi8 // 1000 - offsets, groups])
        self.faults = [faults.of(own) for own in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)]
        if not len(order := order[dates[order].notna()]):
            raise TableError(self.faults[0])
        self.dates = dates[order]
        self.records = Records(groups, rows, moments(dates), values)[order]

    def _columns(self, sheet: Sheet, catalogue: Catalogue | None) -> dict[str, pd.Series]:
        roles, settings = self._roles, self._roles.settings
        keys = {roles.date: "date", **dict.fromkeys(roles.given, "given"), **dict.fromkeys(roles.items, "item")}
        keys |= dict.fromkeys(roles.outcomes, "learn")
        optional = {*roles.holidays, *(name for name in roles.given if catalogue and name in catalogue)} - {
            *roles.items
        }
        # A column that the settings do not list may be one that is known only afterwards.
        unread = {*roles.sought, *roles.holidays} - {*map(folded, settings.given)}
        if settings.wide:
            if folded(settings.wide) not in roles.outcomes:
                raise TableError(f"wide names {settings.wide}, which is not learned. Add [learn.{settings.wide}].")
            unread |= {folded(settings.wide), item_column(roles, sheet)}
        if settings.transactions:
            optional.update(roles.outcomes)
        columns = {
            name: sheet.required(spelled, keys[name]) if name in keys.keys() - optional else sheet.column(spelled)
            for name, spelled in roles.spelling.items()
            if name not in unread
        }
        unused = [title for title in sheet.header if folded(title) not in roles.spelling and not settings.wide]
        for name in (name for name, column in columns.items() if column is None):
            if name in roles.outcomes:
                self._note_counted(sheet, roles.spelling[name], unused)
            elif name in roles.decisions and (guess := suggestion(roles.spelling[name], unused)):
                self.notes.append(Note(f"The table has no column {roles.spelling[name]}. {guess}".strip()))
        return {name: column for name, column in columns.items() if column is not None}

    def _note_counted(self, sheet: Sheet, spelled: str, unused: list[str]) -> None:
        """Rows are counted, which is wrong if each has a quantity."""
        for title in unused:
            if suggests(title, "quantity") or suggestion(spelled, [title]):
                remedy = f"To add up its column {title}, write that in place of {spelled} in the settings."
                self.notes.append(Note(f"{sheet.name} has no column {spelled}, so each row counts as 1. {remedy}"))

    def _periods(self, columns: Mapping[str, pd.Series], read: Array, sheet: Sheet) -> Array:
        """Which rows are periods, and not empty rows, totals, units or a footer."""
        unread = {name: column[~read].cat.remove_unused_categories() for name, column in columns.items()}
        column = unread.pop(self._roles.date)
        is_date = cells.each(column, lambda text: cells.is_error(text) or not _SUMMARY.search(text), bool)
        if not read.any() and is_date.any():
            place = f"row {column.index[is_date][0]}, column {column.name}"
            raise TableError(f"{self.source}, {place}: {column[is_date].iloc[0]:.60} {_DATE_REMEDY}")
        if not read.any():
            raise TableError(f"{self.source} has no row with a date in column {column.name}.")
        if self._roles.settings.wide:
            filled = (sheet.cells[~read] != "").sum(axis=1).to_numpy() > 1
        else:
            filled = np.any([~cells.each(other, cells.is_blank, bool) for other in unread.values()], axis=0)
        kept = read.copy()
        kept[~read] = is_date & (filled | (len(sheet.header) == 1))
        if len(others := column.index[~kept[~read] & (filled | ~cells.each(column, cells.is_blank, bool))]):
            self.notes.append(Note("left out, for want of a date.", others.tolist()))
        return kept

    def _group(self, columns: Mapping[str, pd.Series], rows: Array, table: Table, faults: Faults) -> Array:
        """The number of each row's item, in the order of their names."""
        groups = np.zeros(len(rows), dtype=int)
        for column in columns.values():
            names = pd.Index(map(cells.name, column.cat.categories))
            bad = np.array([not name or cells.is_error(name) for name in names])
            faults.blame(column, bad[column.cat.codes], "is blank or no name. Fill in the item of every row.")
            order = sorted(set(names), key=lambda name: (not name.isdecimal(), name.isdecimal() and len(name), name))
            ranks = pd.Index(order).get_indexer(names)[column.cat.codes]
            groups = pd.factorize(groups * len(order) + ranks, sort=True)[0]
        firsts = np.unique(groups, return_index=True)[1]
        limits.check(len(firsts), limits.ITEMS, self.source, "items", "Check the key item, or split the table.")
        parts = {name: list(map(cells.label, column.iloc[firsts])) for name, column in columns.items()}
        self.labels: list[tuple[str, ...]] = list(zip(*parts.values(), strict=True)) or [()]
        self.first_rows = rows[firsts]
        if isinstance(table, pd.DataFrame):  # Its own values, so that the advice can be merged with it.
            own = {folded(str(title)): values for title, values in table.items()}
            parts |= {name: own[name].iloc[rows[firsts] - 2].tolist() for name in parts if name in own}
        self.keys: list[tuple[Any, ...]] = list(zip(*parts.values(), strict=True)) or [()]
        return groups

    def _values(
        self, sheet: Sheet, columns: Mapping[str, pd.Series], faults: Faults, titles: Mapping[str, pd.Series]
    ) -> dict[str, Array]:
        roles, values = self._roles, {}
        counts = [name for name in roles.made if name not in roles.levers]
        marks = cells.decimal_marks(sheet.name, columns, roles.settings.decimal, sheet.decimal, counts)
        for name, column in columns.items():
            numbers, words, bad, fault = read_values(roles, name, column, marks[name])
            faults.blame(column, bad[column.cat.codes], fault, titles.get(name))
            values[name] = numbers[column.cat.codes]
            if words is not None:
                self.words[name] = {0.0: "none"} | words
        return values

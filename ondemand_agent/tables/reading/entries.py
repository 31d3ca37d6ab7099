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
from ondemand_agent.tables.reading.faults import Faults
from ondemand_agent.tables.reading.grid import Sheet
from ondemand_agent.tables.reading.moments import read_moments
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.reading.sheet import Table, read_sheet
from ondemand_agent.tables.reading.values import is_ticked, read_values
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import folded

_DATE_REMEDY = 'is not a date with a year. Correct it, or give their form, as in date_format = "%d.%m.%Y".'
_SUMMARY = re.compile(r"total|\bsum|gesamt|average|\bavg|\bmean|schnitt|moyenne|^\D*$", re.I)


class Entries:
    """Arrays are in order of item and moment. They leave out the rows whose date cannot be read."""

    def __init__(self, roles: Roles, table: Table) -> None:
        self._roles, settings = roles, roles.settings
        sheet = read_sheet(table, settings, roles.spelling)
        self.source, self.notes = sheet.name, list[Note]()
        columns = self._columns(sheet)
        dates, offsets = read_moments(sheet.name, columns[roles.date], settings)
        kept = self._periods(columns, dates.notna())
        columns = {name: column[kept].cat.remove_unused_categories() for name, column in columns.items()}
        dates, offsets, rows = dates[kept], offsets[kept], columns[roles.date].index.to_numpy()
        faults = Faults(sheet, rows)
        faults.blame(columns[roles.date], dates.isna(), _DATE_REMEDY)
        self.keys, groups = self._group({name: columns[name] for name in roles.items}, rows, table, faults)
        self.words: dict[str, dict[float, str]] = {}
        valued = {name: column for name, column in columns.items() if name in (*roles.given, *roles.made)}
        self.ticked = {name for name, column in valued.items() if is_ticked(column)}
        values = self._values(sheet, valued, faults)

        order = np.lexsort([dates.asi8 // 1000 - offsets, groups])
        self.faults = [faults.of(own) for own in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)]
        order = order[dates[order].notna()]
        self.groups, self.rows, self.dates = groups[order], rows[order], dates[order]
        self.values = {name: column[order] for name, column in values.items()}

    def _columns(self, sheet: Sheet) -> dict[str, pd.Series]:
        roles = self._roles
        keys = {roles.date: "date", **dict.fromkeys(roles.given, "given"), **dict.fromkeys(roles.items, "item")}
        keys |= dict.fromkeys(roles.outcomes, "learn")
        columns = {
            name: sheet.required(spelled, keys[name]) if name in keys else sheet.column(spelled)
            for name, spelled in roles.spelling.items()
        }
        unused = [title for title in sheet.header if folded(title) not in roles.spelling]
        for spelled in (roles.spelling[name] for name in roles.decisions if columns[name] is None):
            if guess := suggestion(spelled, unused):
                self.notes.append(Note(f"The table has no column {spelled}. {guess}".strip()))
        return {name: column for name, column in columns.items() if column is not None}

    def _periods(self, columns: Mapping[str, pd.Series], read: Array) -> Array:
        """Which rows are periods, and not empty rows, totals, units or a footer."""
        unread = {name: column[~read].cat.remove_unused_categories() for name, column in columns.items()}
        column = unread.pop(self._roles.date)
        is_date = cells.each(column, lambda text: cells.is_error(text) or not _SUMMARY.search(text), bool)
        if not read.any() and is_date.any():
            place = f"row {column.index[is_date][0]}, column {column.name}"
            raise TableError(f"{self.source}, {place}: {column[is_date].iloc[0]:.60} {_DATE_REMEDY}")
        if not read.any():
            raise TableError(f"{self.source} has no row with a date in column {column.name}.")
        filled = np.any([~cells.each(other, cells.is_blank, bool) for other in unread.values()], axis=0)
        kept = read.copy()
        kept[~read] = is_date & (filled | (not unread))
        if len(others := column.index[~kept[~read] & (filled | ~cells.each(column, cells.is_blank, bool))]):
            self.notes.append(Note("left out, for want of a date.", others.tolist()))
        return kept

    def _group(
        self, columns: Mapping[str, pd.Series], rows: Array, table: Table, faults: Faults
    ) -> tuple[list[tuple[Any, ...]], Array]:
        """The items in the order of their names, and the number of each row's."""
        groups = np.zeros(len(rows), dtype=int)
        for column in columns.values():
            names = pd.Index([folded(cells.label(text)) for text in column.cat.categories])
            bad = np.array([not name or cells.is_error(name) for name in names])
            faults.blame(column, bad[column.cat.codes], "is blank or no name. Fill in the item of every row.")
            order = sorted(set(names), key=lambda name: (not name.isdecimal(), name.isdecimal() and len(name), name))
            ranks = pd.Index(order).get_indexer(names)[column.cat.codes]
            groups = pd.factorize(groups * len(order) + ranks, sort=True)[0]
        firsts = np.unique(groups, return_index=True)[1]
        limits.check(len(firsts), limits.ITEMS, self.source, "items", "Check the key item, or split the table.")
        parts = {name: list(map(cells.label, column.iloc[firsts])) for name, column in columns.items()}
        if isinstance(table, pd.DataFrame):  # Its own values, so that the advice can be merged with it.
            own = {folded(str(title)): values for title, values in table.items()}
            parts |= {name: own[name].iloc[rows[firsts] - 2].tolist() for name in parts if name in own}
        return list(zip(*parts.values(), strict=True)) or [()], groups

    def _values(self, sheet: Sheet, columns: Mapping[str, pd.Series], faults: Faults) -> dict[str, Array]:
        roles, values = self._roles, {}
        counts = [name for name in roles.made if name not in roles.levers]
        marks = cells.decimal_marks(sheet.name, columns, roles.settings.decimal, sheet.decimal, counts)
        for name, column in columns.items():
            numbers, words, bad, fault = read_values(roles, name, column, marks[name])
            faults.blame(column, bad[column.cat.codes], fault)
            values[name] = numbers[column.cat.codes]
            if words is not None:
                self.words[name] = {0.0: "none"} | words
        return values

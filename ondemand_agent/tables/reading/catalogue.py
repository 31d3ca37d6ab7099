"""The table of items: what is known of each, whatever the period."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.faults import Faults
from ondemand_agent.tables.reading.grid import Sheet
from ondemand_agent.tables.reading.holidays import REGION_REMEDY, is_region
from ondemand_agent.tables.reading.sheet import read_sheet
from ondemand_agent.tables.reading.values import read_values
from ondemand_agent.tables.settings.keys import Reading
from ondemand_agent.tables.settings.lags import lag_names
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import folded

_SUGGESTED = 20  # The missing items for which a similar name is sought, which takes long.


class Traits(NamedTuple):
    """By folded column."""

    constants: dict[str, float]  # Text is the number that stands for it.
    words: dict[str, str]
    fault: str | None = None
    place: str = ""


class Catalogue:
    def __init__(self, roles: Roles) -> None:
        self._roles, settings = roles, roles.settings
        self._lags, self._region = lag_names(settings), folded(settings.holidays or "")
        reading = Reading(encoding=settings.encoding, decimal=settings.decimal)
        assert settings.items is not None
        sheet = read_sheet(settings.items, reading, [*roles.items, *roles.given, *self._lags, self._region])
        self._sheet = sheet = replace(sheet, name="items") if isinstance(settings.items, pd.DataFrame) else sheet
        self.source, self.titles = sheet.name, sheet.unique_titles
        limits.check(len(sheet.cells), limits.CATALOGUE, sheet.name, "rows", "Keep only the items to decide.")
        if sheet.cells.empty:
            raise TableError(f"{sheet.name} has only its header. Add a row for each item.")
        if not roles.items:
            raise TableError('items needs item, the column that it shares with the table, as in item = "product".')
        self._keys = [name for name in roles.items if sheet.column(name) is not None] or roles.items[-1:]
        names = [cells.each(sheet.required(roles.spelling[name], "item"), cells.name, object) for name in self._keys]
        self._places: dict[tuple[str, ...], list[int]] = {}
        for place, key in enumerate(zip(*names, strict=True)):
            self._places.setdefault(key, []).append(place)
        self._unpadded = {_unpadded(key): key for key in self._places}
        self._faults, self._missing = Faults(sheet, sheet.cells.index.to_numpy()), 0
        self.words: dict[str, dict[float, str]] = {}
        self._values: dict[str, np.ndarray] = {}

    def __contains__(self, name: str) -> bool:
        return self._sheet.column(name) is not None

    def read(self, in_table: Collection[str]) -> None:
        """A column that the table has too only fills its blanks. One that no setting names can cost no advice."""
        roles, sheet = self._roles, self._sheet
        for title in self.titles:
            name, column = folded(title), sheet.required(title, "items")
            if name in self._keys or name in roles.made or name == roles.date:
                continue
            is_used = name in (*roles.given, *self._lags, self._region)
            numbers, words, bad, fault = read_values(roles, name, column, self._decimal(sheet, column, is_used))
            if name == self._region:
                bad, fault = np.array([not is_region(text) for text in column.cat.categories]), REGION_REMEDY
                numbers = np.arange(len(bad), dtype=float)
                words = dict(zip(numbers.tolist(), column.cat.categories, strict=True))
            self._values[name] = values = numbers[column.cat.codes]
            if words is not None:
                self.words[name] = words
            if is_used:
                self._faults.blame(column, bad[column.cat.codes], fault)
            if name not in in_table and (name in roles.in_formulas or name in self._lags) and words is None:
                self._faults.blame(column, np.isnan(values), "is blank, and a formula needs it. Fill it in.")
            elif name not in in_table and words is not None:
                self._values[name] = np.nan_to_num(values)
            if name in self._lags:
                whole = (values >= 0) & (values % 1 == 0) & (words is None)
                self._faults.blame(column, ~whole & ~np.isnan(values), "is no whole number of periods. Correct it.")

    def of(self, names: Sequence[str], origin: str) -> Traits:
        """Of the item with these `names`, whose first row is at `origin`."""
        key = tuple(name for column, name in zip(self._roles.items, names, strict=True) if column in self._keys)
        if not (places := self._places.get(key) or self._places.get(self._unpadded.get(_unpadded(key), ()))):
            self._missing += 1
            known = [" / ".join(other) for other in self._places] if self._missing <= _SUGGESTED else []
            columns = " and ".join(self._roles.spelling[name] for name in self._keys)
            guess = suggestion(" / ".join(key), known)
            return Traits({}, {}, f"{origin}, column {columns}: {self.source} has no row for it. {guess}Add one there.")
        rows, first = self._sheet.cells.index[places], places[0]
        constants = {name: float(own[first]) for name, own in self._values.items() if not np.isnan(own[first])}
        words = {name: own[value] for name, own in self.words.items() if (value := constants.get(name)) in own}
        fault = self._faults.of(np.array(places))
        for name in (*self._roles.given, *self._lags, self._region) if len(places) > 1 else ():
            if name in self._values and len(np.unique(self._values[name][places])) > 1:
                place = f"{self.source}, rows {rows[0]} and {rows[-1]}, column {self._roles.spelling.get(name, name)}"
                fault = fault or f"{place}: the same item has different values. Keep one row for it."
        return Traits(constants, words, fault, f"{self.source}, row {rows[0]}")

    def _decimal(self, sheet: Sheet, column: pd.Series, is_used: bool) -> str:
        with suppress(*[TableError] * (not is_used)):
            return cells.decimal_marks(sheet.name, {"": column}, self._roles.settings.decimal, sheet.decimal)[""]
        return "."


def _unpadded(key: tuple[str, ...]) -> tuple[str, ...]:
    """A spreadsheet drops the zeros before an article's number."""
    return tuple(name.lstrip("0") if name.isdecimal() else name for name in key)

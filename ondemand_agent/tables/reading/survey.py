"""What a table's columns hold, when there are no settings yet to say."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from clevercsv.encoding import get_encoding

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.dates import UnclearOrder
from ondemand_agent.tables.reading.delimited import NotText
from ondemand_agent.tables.reading.frequency import read_period
from ondemand_agent.tables.reading.grid import Sheet
from ondemand_agent.tables.reading.moments import read_moments
from ondemand_agent.tables.reading.periods import Array, Period
from ondemand_agent.tables.reading.sheet import read_sheet
from ondemand_agent.tables.settings.keys import Reading
from ondemand_agent.tables.words import folded

_DATE_NAME = r"dat|day|tag|week|month|time|hour|period|fecha|jour"
_ITEM_NAME = r"product|item|sku|article|artikel|store|shop|branch|site|room|name|\bid\b|_id"
_MOST_WORDS = 20


class Survey:
    """`pending` are the columns that are blank in the latest row, as what is not yet decided or seen is."""

    def __init__(self, table: Path) -> None:
        self.encoding = None
        try:
            sheet = read_sheet(table, Reading())
        except NotText:
            self.encoding = (get_encoding(table) or "cp1252").lower()
            sheet = read_sheet(table, Reading(encoding=self.encoding))
        titles = sheet.unique_titles
        columns = {title: sheet.required(title, "init") for title in titles}
        self.sheet, self.columns = sheet.tab, titles
        self.date_formats: list[str] = []  # Those that the user must choose from.
        self.date, dates = self._find_dates(str(table), columns)
        columns = {name: column[dates.notna()].cat.remove_unused_categories() for name, column in columns.items()}
        self._dates = dates.dropna()
        filled = {name: ~cells.each(column, cells.is_blank, bool) for name, column in columns.items()}
        values = pd.DataFrame({name: _numbers(sheet, column) for name, column in columns.items()})
        numeric = [name for name in titles if values[name].notna().sum() > 0.8 * filled[name].sum()]
        names = {name: columns[name].astype(str).map(folded) for name in titles if filled[name].mean() > 0.95}
        self.items = self._find_items(names, numeric)
        rest = [name for name in titles if name not in (self.date, *self.items)]
        self.numbers = values[[name for name in rest if name in numeric]].set_index(self._dates.index)
        texts = {name: sorted(set(columns[name][filled[name]].str.strip())) for name in rest if name not in numeric}
        self.words = {
            name: own for name, own in texts.items() if 1 < len(own) <= _MOST_WORDS and not _repeats_date(name)
        }
        latest = (self._dates == self._dates.max()).to_numpy()
        self.pending = [name for name in rest if not filled[name][latest].any() and filled[name].mean() > 0.5]
        self._first = (pd.DataFrame(names)[self.items].pipe(lambda own: own == own.iloc[0])).all(axis=1)
        days = pd.DatetimeIndex(self._dates.unique()).sort_values()
        try:
            self.period, self.asks_period = read_period(sheet.name, days, np.zeros(len(days), int), None)[0], False
        except TableError:
            self.period, self.asks_period = Period(), True

    def first_item(self, names: list[str]) -> pd.DataFrame:
        """Its numbers, with a row for every period."""
        own = self.numbers[self._first][names].groupby(self._dates[self._first]).last()
        places = self.period.lay_out(own.index, 0, 0)[1]
        return own.groupby(places).last().reindex(range(places[-1] + 1))

    def _find_dates(self, source: str, columns: dict[str, pd.Series]) -> tuple[str, pd.Series]:
        for name in sorted(columns, key=lambda name: not re.search(_DATE_NAME, folded(name))):
            column, named = columns[name], re.search(_DATE_NAME, folded(name))
            if not named and cells.each(column, lambda text: np.isfinite(cells.number(text, ".")), bool).mean() > 0.5:
                continue
            try:
                read, self.date_formats = read_moments(source, column, Reading()), []
            except UnclearOrder as error:
                self.date_formats = error.formats
                read = read_moments(source, column, Reading(date_format=error.formats[0]))
            dates = pd.Series(read.dates, column.index)
            if dates.notna().sum() > 0.5 * (~cells.each(column, cells.is_blank, bool)).sum():
                return name, dates
        raise TableError(f"{source} has no column of dates. Add one, with a date such as 2025-03-31 in each row.")

    def _find_items(self, columns: dict[str, pd.Series], numeric: list[str]) -> list[str]:
        """The columns that tell apart the rows of one date: named as items if possible, and else text."""
        most, keys = self._dates.value_counts().max(), pd.DataFrame({self.date: self._dates})
        for name in sorted(columns, key=lambda name: (not re.search(_ITEM_NAME, folded(name)), name in numeric)):
            if keys.duplicated().mean() < 0.05:
                break
            wider = keys.assign(**{name: columns[name]})
            if (
                name != self.date
                and columns[name].nunique() <= 2 * most
                and wider.duplicated().sum() < keys.duplicated().sum()
            ):
                keys = wider
        return list(keys.columns[1:])


def _numbers(sheet: Sheet, column: pd.Series) -> Array:
    try:
        mark = cells.decimal_marks(sheet.name, {"": column}, None, sheet.decimal)[""]
    except TableError:  # `advise` will ask.
        mark = ","
    return cells.each(column, lambda text: cells.number(text, mark), float)


def _repeats_date(name: str) -> bool:
    return folded(name) in ("weekday", "day", "day of week", "month", "wochentag")

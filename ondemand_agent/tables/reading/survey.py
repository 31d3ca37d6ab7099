"""What a table's columns hold, and which shape it has, when there are no settings yet to say."""

from collections.abc import Iterator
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
from ondemand_agent.tables.reading.hints import is_identifier, named, suggests
from ondemand_agent.tables.reading.item_columns import ItemColumns
from ondemand_agent.tables.reading.moments import read_moments, read_times
from ondemand_agent.tables.reading.periods import Array, Period, moments
from ondemand_agent.tables.reading.sheet import read_sheet
from ondemand_agent.tables.reading.wide import NO_ITEM
from ondemand_agent.tables.reading.zeros import lacks_zeros
from ondemand_agent.tables.settings.keys import Reading
from ondemand_agent.tables.words import folded

_MOST_WORDS = 20
_MANY_COLUMNS = 12
_ROLES = ("sales", "order", "stock", "price", "cost", "control", "level")


class Survey:
    """`pending` are the columns that are blank in the latest row, as what is not yet decided or seen is.

    `sales` names what a till's export or a wide sheet counts. It stands among the `numbers`, as sold in one period.
    """

    def __init__(self, table: Path) -> None:
        self.encoding = None
        try:
            sheet = read_sheet(table, Reading())
        except NotText:
            self.encoding = (get_encoding(table) or "cp1252").lower()
            sheet = read_sheet(table, Reading(encoding=self.encoding))
        self.sheet, self.columns = sheet.tab, sheet.unique_titles
        columns = {title: sheet.required(title, "init") for title in self.columns}
        self.date_formats: list[str] = []  # Those that the user must choose from.
        self.date, dates = self._find_dates(str(table), columns)
        self.time = self._find_time(columns, dates)
        dates = dates + read_times(columns[self.time]) if self.time else dates
        self._dates = dates.dropna()
        columns = {
            name: column[dates.notna()].cat.remove_unused_categories()
            for name, column in columns.items()
            if name not in (self.date, self.time)
        }
        filled = {name: ~cells.each(column, cells.is_blank, bool) for name, column in columns.items()}
        numbers = {name: pd.Series(_numbers(sheet, column), column.index) for name, column in columns.items()}
        numbers = {name: own for name, own in numbers.items() if own.notna().sum() > 0.8 * filled[name].sum()}
        whole = {name: own for name, own in columns.items() if filled[name].mean() > 0.95}
        told = ItemColumns(self._dates, whole, numbers)
        self.items, self.is_till, self._groups = told.names, told.are_sales, told.groups
        rest = [name for name in columns if name not in self.items]
        amounts = {name: numbers[name] for name in rest if name in numbers and not is_identifier(name, numbers[name])}
        self.numbers = pd.DataFrame(amounts, self._dates.index)
        texts = {name: columns[name].cat.categories for name in rest if name not in numbers}
        words = {
            name: sorted({text.strip() for text in own if not cells.is_blank(text)})
            for name, own in texts.items()
            if len(own) < 3 * _MOST_WORDS and not suggests(name, "calendar")
        }
        self.words = {name: own for name, own in words.items() if 1 < len(own) <= _MOST_WORDS}
        latest = (self._dates == self._dates.max()).to_numpy()
        self.pending = [name for name in rest if not filled[name][latest].any() and filled[name].mean() > 0.5]
        self.period, self.asks_period, self.is_wide = Period(), False, False
        self.sales: str | None = None
        if self.is_till:
            self._gather()
        else:
            self._read_period(sheet.name)
            self._stack()

    def by_item(self, names: list[str]) -> Iterator[pd.DataFrame]:
        """Each item's numbers, with a row for every period."""
        for _, rows in self.numbers[names].set_axis(self._dates).groupby(self._groups):
            own = rows.groupby(level=0).last()
            places = self.period.lay_out(own.index, 0, 0)[1]
            yield own.groupby(places).last().reindex(range(places[-1] + 1))

    def lacks_zeros(self, name: str) -> bool:
        """Whether it looks like a pivot table without them."""
        if self.is_till or name not in self.numbers:
            return False
        own = self._cells.stack().dropna() if self.is_wide else self.numbers[name].dropna()
        rows = self._dates.index.get_indexer(own.index.get_level_values(0))
        groups = pd.factorize(own.index.get_level_values(1))[0] if self.is_wide else self._groups[rows]
        return lacks_zeros(self.period, groups, moments(pd.DatetimeIndex(self._dates))[rows], own.to_numpy())

    def _find_dates(self, source: str, columns: dict[str, pd.Series]) -> tuple[str, pd.Series]:
        for name in sorted(columns, key=lambda name: ("dat" not in folded(name), not suggests(name, "date"))):
            column = columns[name]
            if not suggests(name, "date") and np.mean([np.isfinite(cells.number(t, ".")) for t in column[:99]]) > 0.5:
                continue
            try:
                read, self.date_formats = read_moments(source, column, Reading()), []
            except UnclearOrder as error:
                self.date_formats = error.formats
                read = read_moments(source, column, Reading(date_format=error.formats[0]))
            if read.dates.notna().sum() > 0.5 * (~cells.each(column, cells.is_blank, bool)).sum():
                return name, pd.Series(read.dates, column.index)
        raise TableError(f"{source} has no column of dates. Add one, with a date such as 2025-03-31 in each row.")

    def _find_time(self, columns: dict[str, pd.Series], dates: pd.Series) -> str | None:
        """A column that gives the times of dates that have none, and that come more than once."""
        if (dates.dropna() != dates.dropna().dt.normalize()).any() or not dates.dropna().duplicated().any():
            return None
        for name, column in columns.items():
            is_clock = suggests(name, "hour") or any(":" in text for text in column[:20])
            if name != self.date and is_clock and read_times(column)[dates.notna()].notna().mean() > 0.9:
                return name
        return None

    def _read_period(self, source: str) -> None:
        days = pd.DatetimeIndex(self._dates.unique()).sort_values()
        try:
            self.period = read_period(source, days, np.zeros(len(days), int), None)[0]
        except TableError:
            self.asks_period = True

    def _gather(self) -> None:
        """Of a till's columns, only a quantity is an amount, and only a price, a cost or a promotion is given."""
        self.sales = named(self.numbers, "quantity") or self._free_name()
        sold = self.numbers.get(self.sales, pd.Series(1.0, self._dates.index))
        kept = [name for name in self.numbers if suggests(name, "price", "cost", "setting")]
        self.numbers = self.numbers[kept].assign(
            **{self.sales: sold.groupby([self._groups, self._dates.dt.normalize()]).transform("sum")}
        )
        self.words, self.pending = {name: own for name, own in self.words.items() if suggests(name, "setting")}, []

    def _stack(self) -> None:
        """A sheet is wide if it has several columns of counts, and their names give them no different roles."""
        names = [name for name in self.numbers if not NO_ITEM.fullmatch(folded(name))]
        is_large = len(names) >= _MANY_COLUMNS
        flags = [name for name in names if not is_large and self.numbers[name].dropna().isin((0, 1)).all()]
        kept = [name for name in names if name in flags or (suggests(name, "setting") and len(name) < 20)]
        counts = [name for name in names if name not in kept]
        roles = [name for name in counts if suggests(name, *_ROLES)]
        all_sales = all(suggests(name, "sales") for name in counts)
        is_mixed = len(roles) > 0.2 * len(counts) * is_large and not all_sales
        is_partly_pending = 0 < len({*counts} & {*self.pending}) < len(counts) and not is_large
        if len(counts) < 3 or is_mixed or is_partly_pending or (self.items and not is_large):
            return
        self.is_wide, self.sales, self._cells = True, self._free_name(), self.numbers[counts]
        self.columns = [name for name in self.columns if name not in counts]
        self.numbers = self.numbers[kept].assign(**{self.sales: self._cells.max(axis=1)})
        self.items = [*self.items, self._free_name(("product", "item", "series"))]

    def _free_name(self, names: tuple[str, ...] = ("sold", "count", "sales_count")) -> str:
        return next((name for name in names if name not in map(folded, self.columns)), f"{names[0]}_")


def _numbers(sheet: Sheet, column: pd.Series) -> Array:
    try:
        mark = cells.decimal_marks(sheet.name, {"": column}, None, sheet.decimal)[""]
    except TableError:  # `advise` will ask.
        mark = ","
    return cells.each(column, lambda text: cells.number(text, mark), float)

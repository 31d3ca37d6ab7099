"""The table as the settings read it: each item's rows, as dates and numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import Note, TableError, rows_text
from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.periods import Array, Period
from ondemand_agent.tables.reading.sheet import Sheet, Table, read_sheet
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import FLAGS, code, folded

_MOSTLY_REPEATED = 0.4  # The share of rows that repeat a date, when an item column was forgotten.
_STALE = 3  # In weeks, for a table of days.
_DATE_REMEDY = 'is not a date with a year. Correct it, or give their form, as in date_format = "%d.%m.%Y".'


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
    slots: Array  # The hours of the week in which any item is open.
    words: dict[str, dict[float, str]] = field(default_factory=dict)  # Of each column of text.


class Rows:
    """The rows of a table that have a date. A cell that cannot be read is a fault of its item alone."""

    def __init__(self, roles: Roles, table: Table) -> None:
        self._roles, settings = roles, roles.settings
        sheet = read_sheet(table, settings, roles.spelling)
        self._source, self.notes = sheet.name, list[Note]()
        columns = _columns(sheet, roles)
        unused = [title for title in sheet.header if folded(title) not in roles.spelling]
        for spelled in (roles.spelling[name] for name in roles.decisions if name not in columns):
            if guess := suggestion(spelled, unused):
                self.notes.append(Note(f"The table has no column {spelled}. {guess}".strip()))
        dated = self._dated(columns)
        columns = {name: column[dated].cat.remove_unused_categories() for name, column in columns.items()}
        self._rows = columns[roles.date].index.to_numpy()
        self.count = len(self._rows)
        self._faults = np.full(self.count, None)
        self._faults[sheet.overlong[dated].to_numpy()] = (
            ": it has more cells than the header. Put quotes around a cell that holds the separator."
        )
        instants = self._read_dates(columns[roles.date])
        self._keys, groups = self._group([columns[name] for name in roles.items], table)
        self._order = np.lexsort([instants, groups])
        self._ends = np.searchsorted(groups[self._order], np.arange(len(self._keys) + 1))
        valued = {name: column for name, column in columns.items() if name in (*roles.given, *roles.made)}
        decimal = settings.decimal or cells.decimal_mark(sheet.name, valued.values(), sheet.decimal)
        self._words: dict[str, dict[float, str]] = {}
        self._values = {name: self._read_values(name, column, decimal) for name, column in valued.items()}
        roles.check_text(self._words)
        known = self._order[self._dates[self._order].notna()]
        distances = np.diff(self._dates[known].as_unit("s").asi8)[np.diff(groups[known]) == 0]
        if len(distances) > 2 and np.mean(distances == 0) > _MOSTLY_REPEATED:
            raise TableError(
                f"In {sheet.name}, most dates have several rows. Name the columns that tell them apart, as in "
                'item = ["store", "product"], or add them up to one row for each period.'
            )
        period = Period.of(distances)
        self._note_early_ends(period)
        slots = period.slots(self._dates[known])
        slots = period.daily_slots(self._dates[known]) if slots is None else slots
        self.layout = Layout(sheet.name, roles, period, slots, self._words)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Item]:
        for key, start, end in zip(self._keys, self._ends, self._ends[1:], strict=False):
            own = self._order[start:end]
            fault, faulty = None, np.sort(own[self._faults[own].astype(bool)])
            if len(faulty):
                others = f" See also {rows_text(self._rows[faulty[1:]].tolist())}." if len(faulty) > 1 else ""
                fault = f"{self._source}, row {self._rows[faulty[0]]}{self._faults[faulty[0]]}{others}"
            values = {name: column[own] for name, column in self._values.items()}
            yield Item(key, self._rows[own], self._dates[own], values, fault)

    def _note_early_ends(self, period: Period) -> None:
        """Such an item is no longer sold, or is another's name mistyped. Either way its advice is for a past date."""
        lasts = self._order[self._ends[1:] - 1]
        limit = self._dates[lasts].to_series().median() - pd.Timedelta(seconds=_STALE * period.cycle * period.seconds)
        for index in np.flatnonzero(self._dates[lasts] < limit):
            name, last = " / ".join(map(str, self._keys[index])), lasts[index]
            text = f"{name} ends on {period.text(self._dates[last])}, well before the other items."
            self.notes.append(Note(f"{text} Check its spelling, or remove it.", [self._rows[last]]))

    def _dated(self, columns: dict[str, pd.Series]) -> Array:
        """Which rows are periods, and not empty rows, totals or units."""
        dated = cells.each(columns[self._roles.date], lambda text: any(map(str.isdigit, text)), bool)
        filled = np.any([~cells.each(column, cells.is_blank, bool) for column in columns.values()], axis=0)
        if not dated.any():
            raise TableError(f"{self._source} has no row with a date in column {columns[self._roles.date].name}.")
        if len(others := columns[self._roles.date].index[filled & ~dated]):
            self.notes.append(Note("left out, for want of a date.", others.tolist()))
        return dated

    def _read_dates(self, column: pd.Series) -> Array:
        """Keep the dates as the wall clock shows them, and return what orders them across a clock change."""
        dates = cells.dates(self._source, column, self._roles.settings.date_format)
        if not any(dates):
            raise TableError(
                f"{self._source}, row {column.index[0]}, column {column.name}: {column.iloc[0]} {_DATE_REMEDY}"
            )
        self._blame(column, np.equal(dates, None), _DATE_REMEDY)  # type: ignore[call-overload]
        codes = column.cat.codes.to_numpy()
        self._dates = pd.DatetimeIndex([date and date.replace(tzinfo=None) for date in dates])[codes]
        return np.array([_instant(date) for date in dates])[codes]

    def _group(self, columns: list[pd.Series], table: Table) -> tuple[list[tuple[Any, ...]], Array]:
        """The items in the order of their names, and the number of each row's."""
        ranks = [np.zeros(len(self._rows), dtype=int)]
        for column in columns:
            names = [folded(_label(text)) for text in column.cat.categories]
            self._blame(column, np.array([not name for name in names]), "is blank. Fill in the item of every row.")
            order = sorted(set(names), key=lambda name: (not name.isdecimal(), name.isdecimal() and len(name), name))
            ranks.append(pd.Index(order).get_indexer(names)[column.cat.codes])
        groups = pd.DataFrame(dict(enumerate(ranks))).groupby(list(range(len(ranks)))).ngroup().to_numpy()
        firsts = np.unique(groups, return_index=True)[1]
        limits.check(len(firsts), limits.ITEMS, self._source, "items", "Check the key item, or split the table.")
        parts = [[_label(text) for text in column.iloc[firsts]] for column in columns]
        if isinstance(table, pd.DataFrame):  # Its own values, so that the advice can be merged with it.
            own = {folded(str(title)): values for title, values in table.items()}
            parts = [
                own[name].iloc[self._rows[firsts] - 2].tolist() if name in own else part
                for name, part in zip(self._roles.items, parts, strict=True)
            ]
        return list(zip(*parts, strict=True)) or [()], groups

    def _read_values(self, name: str, column: pd.Series, decimal: str) -> Array:
        texts, codes = column.cat.categories, column.cat.codes.to_numpy()
        blank = np.array([cells.is_blank(text) for text in texts])
        values = np.array([cells.number(text, decimal) for text in texts])
        decision = self._roles.decisions.get(name)
        wordy = np.isnan(values) & ~blank
        lettered = wordy & np.array([any(map(str.isalpha, text)) for text in texts])
        if decision and decision.words:
            values = np.array([code(text) for text in texts])
            wordy = ~blank & ~np.isin(values, list(decision.choices))
            self._blame(column, wordy, f"is not one of the choices. Write {' or '.join(decision.words)}.")
        elif (
            name in self._roles.given and lettered[codes].sum() > (~blank)[codes].sum() / 2 and _are_words(texts[wordy])
        ):
            values = np.array([code(text) for text in texts])
            self._words[name] = {value: text.strip() for value, text in zip(values, texts, strict=True)}
        else:
            self._blame(
                column, wordy, f'is not a number with the decimal mark "{decimal}". Correct it, or leave it blank.'
            )
        if name in self._roles.given and self._is_ticked(name, texts[~blank], blank[codes]):
            return np.where(blank, 0.0, 1.0)[codes]
        return np.where(blank, np.nan, values)[codes]

    def _is_ticked(self, name: str, texts: pd.Index, blank: Array) -> bool:
        """Whether it is a flag that is written only where it holds: with an x or a yes, or here and there with a 1."""
        is_amount = any(ref.name == name for formula in self._roles.formulas for ref in formula.refs)
        ticks = {word for word, value in FLAGS.items() if value} | (
            {"1"} if blank.mean() > 0.5 and not is_amount else set()
        )
        return bool(len(texts)) and set(map(folded, texts)) <= ticks

    def _blame(self, column: pd.Series, bad: Array, fault: str) -> None:
        """Mark the rows whose cells are among the column's `bad` categories, unless they have a fault already."""
        if bad.any():
            texts = np.array(
                [f', column {column.name}: "{text:.60}" {fault}' for text in column.cat.categories], object
            )
            rows = bad[column.cat.codes] & ~self._faults.astype(bool)
            self._faults[rows] = texts[column.cat.codes[rows]]


def _columns(sheet: Sheet, roles: Roles) -> dict[str, pd.Series]:
    keys = {roles.date: "date", **dict.fromkeys(roles.given, "given"), **dict.fromkeys(roles.items, "item")}
    keys |= dict.fromkeys(roles.outcomes, "learn")
    columns = {
        name: sheet.required(spelled, keys[name]) if name in keys else sheet.column(spelled)
        for name, spelled in roles.spelling.items()
    }
    return {name: column.rename(roles.spelling[name]) for name, column in columns.items() if column is not None}


def _label(text: str) -> str:
    """An item's name. Some exports write the article number 101 as 101.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", text.strip())


def _are_words(texts: pd.Index) -> bool:
    """Whether they are names, and not numbers with a unit such as 12 kg."""
    return sum(text.strip()[0].isdigit() for text in texts) <= len(texts) / 2


def _instant(date: datetime | None) -> float:
    return np.inf if date is None else date.replace(tzinfo=date.tzinfo or UTC).timestamp()

"""Cells under a header, whichever kind of file they came from."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.cells import label, stored
from ondemand_agent.tables.words import folded

HEAD = 50  # The rows in which the header is sought.

_OTHER_SHAPES = " If a row is one sale, add transactions = true. If each item has a column, name this under wide."


@dataclass(frozen=True)
class Sheet:
    """The index of `cells` numbers the rows as a spreadsheet does, and each of its columns is categorical."""

    name: str
    header: list[str]
    cells: pd.DataFrame
    decimal: str | None  # The decimal mark that its form makes likely.
    overlong: Sequence[int] = ()  # The rows with more cells than the header.
    tab: str | None = None  # Which sheet it is, of a workbook that has several.

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, title in enumerate(self.header):
            places.setdefault(folded(title), []).append(place)
        return places

    @property
    def unique_titles(self) -> list[str]:
        return [" ".join(self.header[own[0]].split()) for name, own in self._places.items() if name and len(own) == 1]

    def column(self, name: str) -> pd.Series | None:
        places = self._places.get(folded(name), [])
        if len(places) > 1:
            raise TableError(f"{self.name} has {len(places)} columns named {name}. Rename all but one.")
        return self.cells[places[0]].rename(name) if places else None

    def required(self, name: str, key: str) -> pd.Series:
        if (column := self.column(name)) is None:
            titles = list(filter(None, self.header))
            raise TableError(
                f"{self.name} has no column {name}, which the settings name under {key}. "
                f"{suggestion(name, titles)}Its columns are {', '.join(titles):.300}.{_OTHER_SHAPES * (key == 'learn')}"
            )
        return column


def check_size(name: str, rows: int, columns: int) -> None:
    limits.check(rows, limits.ROWS, name, "rows", "Split it by item.")
    limits.check(columns, limits.COLUMNS, name, "columns", "Keep one row for each item and period.")
    limits.check(rows * columns, limits.CELLS, name, "cells", "Split it by item, or drop unused columns.")


def header_row(path: Path, head: list[list[Any]], names: Collection[str]) -> int:
    filled = [sum(bool(text_of(cell).strip()) for cell in row) for row in head]
    if not any(filled):
        raise TableError(f"{path} is empty. It needs a row of column names, and then a row for each period.")
    # A title has one cell.
    return max(range(len(head)), key=lambda row: (fit(head[row], names), fit(head[row], ()), min(filled[row], 2)))


def fit(row: list[Any], names: Collection[str]) -> int:
    """How many of the `names` a row has or, without any, how many words."""
    words = [folded(cell) for cell in row if isinstance(cell, str) and any(map(str.isalpha, cell))]
    return len(set(words) & set(names) if names else words)


def as_text(columns: Iterable[pd.Series]) -> pd.DataFrame:
    def categorical(column: pd.Series) -> pd.Categorical:
        try:
            codes, values = pd.factorize(column, use_na_sentinel=False)
        except TypeError:  # Cells such as lists.
            codes, values = pd.factorize(column.map(text_of))
        places, texts = pd.factorize(np.array(list(map(text_of, values)), object))
        return pd.Categorical.from_codes(places[codes], texts)

    return pd.DataFrame(dict(enumerate(map(categorical, columns))))


def title_of(value: Any) -> str:
    return label(text_of(value))


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Period):
        return str(value.start_time)
    return stored(float(value)) if isinstance(value, float | np.floating) else str(value)

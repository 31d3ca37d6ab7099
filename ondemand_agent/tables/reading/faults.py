"""Cells that cannot be read. Each costs only its own item the advice."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import rows_text
from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.grid import Sheet
from ondemand_agent.tables.reading.periods import Array

_TOO_LONG = ": it has more cells than the header. Put quotes around a cell that holds the separator."


class Faults:
    """The first fault of each of the `rows`, which are numbered as in a spreadsheet and known by their place."""

    def __init__(self, sheet: Sheet, rows: Array) -> None:
        self._source, self._rows = sheet.name, rows
        self._kinds = np.isin(rows, sheet.overlong).astype(np.int16)
        self._texts: list[Callable[[int], str]] = [str, lambda _: _TOO_LONG]

    def blame(self, column: pd.Series, bad: Array, fault: str, titles: pd.Series | None = None) -> None:
        """`titles` are the columns that the cells came from, if they are several."""

        def text(place: int) -> str:
            title = column.name if titles is None else titles.iloc[place]
            return f', column {title}: "{cells.label(column.iloc[place]):.60}" {fault}'

        self._kinds[bad & (self._kinds == 0)] = len(self._texts)
        self._texts.append(text)

    def of(self, places: Array) -> str | None:
        if not len(faulty := np.sort(places[self._kinds[places] > 0])):
            return None
        first, others = faulty[0], self._rows[faulty[1:]].tolist()
        more = f" See also {rows_text(others)}." if others else ""
        return f"{self._source}, row {self._rows[first]}{self._texts[self._kinds[first]](first)}{more}"

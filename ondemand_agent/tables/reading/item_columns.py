"""Which columns tell a table's items apart, and whether its rows are single sales."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.hints import is_identifier, suggests
from ondemand_agent.tables.reading.periods import Array, moments
from ondemand_agent.tables.reading.sales import look_like_sales

_REPEATED = 0.05  # With a larger share of rows that nothing tells apart, each is a sale.


class ItemColumns:
    """`numbers` are those of the `columns` that hold numbers."""

    def __init__(self, dates: pd.Series, columns: Mapping[str, pd.Series], numbers: Mapping[str, pd.Series]) -> None:
        self._moments, self._numbers = moments(pd.DatetimeIndex(dates)), numbers
        repeats = dates.dt.normalize().duplicated().any()
        self._codes = {
            name: pd.factorize(cells.each(column, cells.name, object))[0]
            for name, column in columns.items()
            if repeats and not _is_measure(name) and not suggests(name, "receipt", "calendar")
        }
        by_period, by_sale = self._of_periods(), self._of_sales()
        order = np.lexsort([self._moments, groups := self._groups(by_sale)])
        has_receipts = any(suggests(name, "receipt") and is_identifier(name, own) for name, own in numbers.items())
        self.are_sales = look_like_sales(self._moments[order], groups[order]) or (
            self._repeated(by_sale if has_receipts else by_period) >= _REPEATED
        )
        self.names = by_sale if self.are_sales else by_period
        self.groups = self._groups(self.names)

    def _of_periods(self) -> list[str]:
        """Those that tell apart the rows of one date: named as items if possible, and else text."""
        most, names, share = np.unique(self._moments, return_counts=True)[1].max(), list[str](), self._repeated([])
        hinted = {name for name in self._codes if suggests(name, "product", "place", "name")}
        for name in sorted(self._codes, key=lambda name: (name not in hinted, name in self._numbers)):
            is_few = self._codes[name].max() < 2 * most or name in hinted
            if share >= _REPEATED and is_few and (narrower := self._repeated([*names, name])) < share:
                names, share = [*names, name], narrower
        return names

    def _of_sales(self) -> list[str]:
        """A place, if there are several, and the finest column that names a product."""
        sizes = {name: own.max() + 1 for name, own in self._codes.items()}
        places = [name for name in sizes if suggests(name, "place") and sizes[name] > 1]
        products = [name for name in sizes if suggests(name, "product") and name not in places]
        wordy = [
            name for name in sizes if name not in (*self._numbers, *places) and sizes[name] < len(self._moments) / 3
        ]
        finest = sorted(products or wordy, key=lambda name: (-sizes[name], name in self._numbers))
        return [*places[:1], *finest[:1]]

    def _groups(self, names: list[str]) -> Array:
        groups = np.zeros(len(self._moments), int)
        for name in names:
            groups = pd.factorize(groups * len(groups) + self._codes[name])[0]
        return groups

    def _repeated(self, names: list[str]) -> float:
        return float(pd.MultiIndex.from_arrays([self._moments, self._groups(names)]).duplicated().mean())


def _is_measure(name: str) -> bool:
    return suggests(name, "quantity", "price", "cost", "sales", "afterwards") and not suggests(name, "identifier")

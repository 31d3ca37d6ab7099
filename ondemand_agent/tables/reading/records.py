"""Rows as arrays, in order of item and moment."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ondemand_agent.tables.reading.periods import Array


@dataclass(frozen=True)
class Records:
    groups: Array  # The number of each row's item.
    rows: Array  # As a spreadsheet numbers them.
    moments: Array
    values: dict[str, Array]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: Any) -> Self:
        values = {name: column[places] for name, column in self.values.items()}
        return type(self)(self.groups[places], self.rows[places], self.moments[places], values)

    def have(self, names: Iterable[str]) -> Array:
        """Which rows have a value in any of these columns."""
        return np.any(
            [np.zeros(len(self), bool), *(~np.isnan(self.values[name]) for name in names if name in self.values)],
            axis=0,
        )

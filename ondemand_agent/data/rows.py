"""A table that grows by a row at a time."""

import numpy as np

from ondemand_agent.data.encoding import Array


class RowBuffer:
    """What `view` has returned never changes. Columns are contiguous, so that a scan of one stays quick."""

    def __init__(self, rows: Array) -> None:
        self._table, self._count = np.asfortranarray(rows), len(rows)

    def __len__(self) -> int:
        return self._count

    def view(self) -> Array:
        return self._table[: self._count]

    def put(self, place: int, row: Array) -> None:
        """Replace a row, or add one if `place` is the length."""
        if place < self._count or self._count == len(self._table):
            table = np.zeros((2 * self._count + 1, len(row)), order="F")
            table[: self._count] = self.view()
            self._table = table
        self._table[place], self._count = row, max(self._count, place + 1)

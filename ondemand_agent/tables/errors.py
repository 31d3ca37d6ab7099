"""What is wrong with a table or its settings, in words for the person who keeps them."""

from collections.abc import Sequence
from typing import NamedTuple

_ROWS_SHOWN = 5


class TableError(ValueError):
    """Its message names the place, the cause and the remedy."""


class Note(NamedTuple):
    """Something about the data that its owner should know, and that does not stop the advice."""

    text: str
    rows: Sequence[int] = ()  # As a spreadsheet numbers them.

    def __str__(self) -> str:
        return f"{rows_text(self.rows)}: {self.text}" if len(self.rows) else self.text


def rows_text(rows: Sequence[int]) -> str:
    shown = ", ".join(map(str, sorted(rows)[:_ROWS_SHOWN]))
    more = f" and {len(rows) - _ROWS_SHOWN:,} more" if len(rows) > _ROWS_SHOWN else ""
    return f"row{'s' * (len(rows) > 1)} {shown}{more}"

"""What follows from the date alone: the time between rows, the weekday and the hour."""

from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.protocol import Data

_ROUNDING = 1e-4  # In slots. A date comes back from its scaled form a little off.


class Cycle(NamedTuple):
    days: int
    slots: int

    def slot(self, days: Array) -> Array:
        return np.floor(days * (self.slots / self.days) + _ROUNDING) % self.slots


class Calendar(NamedTuple):
    """Reads the date, which is the last input."""

    zero: float
    span: float
    step: float  # The usual gap between rows, in days.
    cycles: tuple[Cycle, ...] = ()  # Those that rows are frequent enough to show, and that no input shows already.

    @classmethod
    def of(cls, data: Data, categories: list[Array]) -> Self:
        """`categories` has the columns of each category's indicators."""
        gaps = np.diff(np.unique(data.x[:, -1])) * data.span[-1]
        calendar = cls(data.zero[-1], data.span[-1], float(np.median(gaps)) if len(gaps) else 1.0)
        days, step = calendar.days(data.x), calendar.step

        def is_shown(cycle: Cycle, columns: Array) -> bool:
            values = data.x[:, columns].argmax(axis=1)
            return len(np.unique(values * cycle.slots + cycle.slot(days))) == len(np.unique(values))

        cycles = [cycle for cycle in (Cycle(7, 7), Cycle(1, min(round(1 / step), 24))) if cycle.days > 1.5 * step]
        return calendar._replace(cycles=tuple(c for c in cycles if not any(is_shown(c, own) for own in categories)))

    @property
    def is_hourly(self) -> bool:
        """Whether a day has several rows."""
        return self.step < 0.4

    def days(self, x: Array) -> Array:
        return (x[:, -1] - self.zero) * self.span

    def times(self, x: Array) -> Array:
        """In usual gaps between rows."""
        return x[:, -1] * (self.span / self.step)

    def indicators(self, days: Array) -> list[Array]:
        """For each cycle, its indicators (n, slots), less their means."""
        return [(cycle.slot(days)[:, None] == np.arange(cycle.slots)) - 1 / cycle.slots for cycle in self.cycles]

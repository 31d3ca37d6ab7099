"""The calendar: how long a period is, which periods an item's rows fall in, and which are closed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[Any]
_MINUTE, _HOUR, _DAY, _WEEK = 60, 3600, 86400, 7 * 86400
_CLOCK_CHANGE_MONTHS = (3, 4, 9, 10, 11)
_CYCLES_TO_TELL = 3  # With fewer, a weekday or an hour without rows may be chance.


@dataclass(frozen=True)
class Period:
    """So many seconds or, if `months` is not 0, so many months."""

    seconds: int = _DAY
    months: int = 0

    @classmethod
    def of(cls, distances: Array) -> Self:
        """The period of rows that are these many seconds from their item's previous ones."""
        values, counts = np.unique(distances[distances > 0], return_counts=True)
        usual = int(values[counts.argmax()]) if len(values) else _DAY
        if usual < 20 * _HOUR:
            typical = np.median(distances[distances > 0])
            return cls(_DAY if typical > 20 * _HOUR else max(round(usual / _MINUTE), 1) * _MINUTE)
        days = round(usual / _DAY)
        months = round(days / 30.44)
        if months and abs(days - months * 30.44) < 3 and np.mean(distances[distances > 0] % _WEEK == 0) < 0.9:
            return cls(round(months * 30.44 * _DAY), months)
        return cls(days * _DAY if days % 7 == 0 else _DAY)

    @property
    def noun(self) -> str:
        return {0: {_HOUR: "hour", _DAY: "day", _WEEK: "week"}.get(self.seconds, "period"), 1: "month"}.get(
            self.months, "period"
        )

    @property
    def has_hours(self) -> bool:
        return self.seconds < _DAY

    @property
    def has_weekdays(self) -> bool:
        return self.seconds <= _DAY

    @property
    def cycle(self) -> int:
        """The periods after which the same hour or weekday comes again."""
        return max(_DAY // self.seconds, 1) if self.has_hours else 7 if self.has_weekdays else 1

    @property
    def same_as_before(self) -> str:
        """What stands a `cycle` earlier."""
        return "the day before" if self.has_hours else "the week before" if self.has_weekdays else "the last value"

    def count(self, start: pd.Timestamp, end: pd.Timestamp) -> int:
        """How many periods begin from `start` to `end`, both included."""
        if self.months:
            return ((end.year - start.year) * 12 + end.month - start.month) // self.months + 1
        return int((end - start).total_seconds() // self.seconds) + 1

    def text(self, date: pd.Timestamp, separator: str = " ") -> str:
        """In ISO form."""
        return date.strftime(f"%Y-%m-%d{separator}%H:%M{':%S' * (separator == 'T')}" if self.has_hours else "%Y-%m-%d")

    def places(self, dates: pd.DatetimeIndex) -> Array:
        """How many periods each of the sorted dates is after the first."""
        if self.months:
            months = (dates.year * 12 + dates.month).to_numpy()
            return (months - months[0]) // self.months
        dates = dates if self.has_hours else dates.normalize()
        return np.rint((dates - dates[0]).total_seconds().to_numpy() / self.seconds).astype(int)

    def shifted(self, date: pd.Timestamp, counts: Array, month_end: bool = False) -> pd.DatetimeIndex:
        if not self.months:
            return date + pd.to_timedelta(counts * self.seconds, unit="s")
        dates = pd.DatetimeIndex([date + pd.DateOffset(months=int(count) * self.months) for count in counts])
        return dates + pd.offsets.MonthEnd(0) if month_end else dates

    def slots(self, dates: pd.DatetimeIndex) -> Array | None:
        """Which hours of the week (7, 24) are open, for an item with these rows; `None` if they are too few to tell."""
        if not self.has_weekdays or dates.max() - dates.min() < pd.Timedelta(weeks=_CYCLES_TO_TELL, days=-1):
            return None
        slots = np.zeros((7, 24), dtype=bool)
        slots[dates.day_of_week, dates.hour if self.has_hours else slice(None)] = True
        return slots

    def daily_slots(self, dates: pd.DatetimeIndex) -> Array:
        """The same from a short record, which can show closed hours but no closed weekday."""
        tells = self.has_hours and dates.max() - dates.min() >= pd.Timedelta(days=_CYCLES_TO_TELL - 1)
        return np.tile(np.isin(range(24), dates.hour) | (not tells), (7, 1))


def lay_out(period: Period, dates: pd.DatetimeIndex, before: int, after: int) -> tuple[pd.DatetimeIndex, Array]:
    """Every period's date, from `before` the first of the sorted `dates` to `after` the last; and each row's place."""
    dates = dates if period.has_hours else dates.normalize()
    places = period.places(dates)
    month_end = bool(dates.is_month_end.all())
    inside = period.shifted(dates[0], np.arange(-before, places[-1] + 1), month_end).as_unit("s").to_numpy().copy()
    places = places + before
    inside[places] = dates.as_unit("s").to_numpy()
    grid = pd.DatetimeIndex(inside).append(period.shifted(dates[-1], np.arange(1, after + 1), month_end).as_unit("s"))
    if period.seconds != _HOUR:
        return grid, places
    # A clock change skips or repeats one hour of a Sunday night.
    rows = np.bincount(places, minlength=len(grid))
    night = (grid.day_of_week == 6) & (grid.hour <= 3) & grid.month.isin(_CLOCK_CHANGE_MONTHS)
    changed = night & (rows != 1) & (rows <= 2) & (np.roll(rows, 1) == 1) & (np.roll(rows, -1) <= 1)
    changed &= (rows == 2) | (np.roll(rows, -1) == 1)
    copies = np.where(changed, rows, 1)
    second = changed[places] & (places == np.roll(places, 1))
    return grid.repeat(copies), (np.cumsum(copies) - copies)[places] + second

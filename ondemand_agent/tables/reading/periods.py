"""A calendar: how long a period is, when each begins, and which of them a date falls in."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from dateutil.relativedelta import weekday
from numpy.typing import NDArray

Array = NDArray[Any]
MINUTE, HOUR, DAY, WEEK, MONTH = 60, 3600, 86400, 7 * 86400, 2_630_016  # Moments are seconds since 1970.
_MONDAY = 4 * DAY
_NOUNS = {MINUTE: "minute", HOUR: "hour", DAY: "day", WEEK: "week", MONTH: "month", 3 * MONTH: "quarter"}
_RECENT = 12  # The rows that tell on which day of the week or month the next one falls.
# From a month's first day to the day of its row: by number, the last first, then by working day, then by weekday.
_DAYS_OF_MONTH = [
    *(pd.DateOffset(day=day) for day in range(31, 0, -1)),
    pd.offsets.BMonthEnd(0),
    pd.offsets.BMonthBegin(0),
    *(pd.DateOffset(weekday=weekday(day, nth)) for day in range(7) for nth in (1, 2, 3, 4)),
    *(pd.DateOffset(day=31, weekday=weekday(day, -1)) for day in range(7)),
]


@dataclass(frozen=True)
class Period:
    """So many seconds, which is only their mean where periods go by `months`, `days` or `times`."""

    seconds: int = DAY
    months: int = 0
    days: tuple[int, ...] = ()  # Of each month, where it has several periods. 31 is its last.
    times: tuple[int, ...] = ()  # Of each day, in seconds, where they are unevenly spaced.

    @property
    def noun(self) -> str:
        return "year" if self.months == 12 else _NOUNS.get(self.seconds, "period")

    @property
    def has_hours(self) -> bool:
        return self.seconds % DAY != 0 and not (self.months or self.days)

    @property
    def has_weekdays(self) -> bool:
        return self.seconds <= DAY

    @property
    def cycle(self) -> int:
        """The periods after which the same hour or weekday comes again."""
        return max(DAY // self.seconds, 1) if self.has_hours else 7 if self.has_weekdays else 1

    @property
    def same_as_before(self) -> str:
        """What stands a `cycle` earlier."""
        return "the day before" if self.has_hours else "the week before" if self.has_weekdays else "the last value"

    def count(self, start: pd.Timestamp, end: pd.Timestamp) -> int:
        """How many periods begin from `start` to `end`, both included."""
        if self.months:
            return ((end.year - start.year) * 12 + end.month - start.month) // self.months + 1
        if self.days or self.times:
            ends = moments(pd.DatetimeIndex([start, end]))
            return int(np.diff(np.searchsorted(self._starts(np.sort(ends), 0, 0), ends, "right"))[0]) + 1
        return int((end - start).total_seconds() // self.seconds) + 1

    def text(self, date: pd.Timestamp, separator: str = " ") -> str:
        """In ISO form."""
        return date.strftime(f"%Y-%m-%d{separator}%H:%M{':%S' * (separator == 'T')}" if self.has_hours else "%Y-%m-%d")

    def label(self, date: pd.Timestamp, brief: bool = False) -> str:
        """As a person would name the period. A `brief` one is for an axis."""
        if self.months:
            return f"{date:%b %Y}"
        day = f"{date.day} {date:%b}" + f", {date:%H:%M}" * self.has_hours
        return day if brief else f"{date:%a} {day}" if self.has_weekdays else f"the {self.noun} of {day}"

    def lay_out(self, dates: pd.DatetimeIndex, before: int, after: int) -> tuple[pd.DatetimeIndex, Array]:
        """Every period's date, from `before` the first of the sorted `dates` to `after` the last; and their places."""
        own = moments(dates)
        starts = self._starts(own, before, after)
        places = np.searchsorted((starts[1:] + starts[:-1]) // 2, own)
        if self.months or self.seconds == WEEK:  # A row may be dated on any day of its week or month.
            firsts = month_starts(months_of(starts)) if self.months else starts - (starts - _MONDAY) % WEEK
            within = np.searchsorted(firsts, own, "right") - 1
            places = min(places, within, key=lambda places: np.sum(np.diff(places) != 1))
        starts[places] = own
        first = places.min() - before
        return as_dates(starts[first : places.max() + after + 1]), places - first

    def starts_of(self, own: Array) -> Array:
        """When the even period of each moment begins. Weeks begin on Monday, and quarters in January."""
        if self.months:
            return month_starts(months_of(own) // self.months * self.months)
        return own - (own - _MONDAY) % self.seconds

    def slots(self, dates: pd.DatetimeIndex) -> Array:
        """Each date's period within its day. There are none to tell apart where they drift from day to day."""
        clock = moments(dates) % DAY
        if self.times:
            return np.searchsorted(np.add(self.times[1:], self.times[:-1]) // 2, clock)
        return clock // (DAY if DAY % self.seconds else self.seconds)

    def _starts(self, own: Array, before: int, after: int) -> Array:
        """When periods begin around these moments, with some to spare at both ends."""

        def around(units: Array, step: int) -> Array:
            phases = units[: -_RECENT // 2 : -1] % step
            first = units.min() - (units.min() - phases[(phases == phases[:, None]).sum(axis=0).argmax()]) % step
            return np.arange(first - (before + 2) * step, units.max() + (after + 3) * step, step)

        if self.times:
            return (around(own // DAY, 1)[:, None] * DAY + self.times).ravel()
        if self.months or self.days:
            rules = [31 - day for day in self.days] or [int(days_of_month(own[-_RECENT:]).sum(axis=1).argmax())]
            months = around(months_of(own), self.months or 1).tolist()
            return np.array([_day_in(month, rule) for month in months for rule in rules])
        return around(own, self.seconds)


def moments(dates: pd.DatetimeIndex) -> Array:
    return dates.to_numpy("datetime64[s]").astype(np.int64)


def as_dates(own: Array) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(own.astype("datetime64[s]"))


def months_of(own: Array) -> Array:
    return own.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def month_starts(months: Array) -> Array:
    return months.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)


def days_of_month(own: Array) -> Array:
    """Whether each rule for a day of the month gives each of the days: (rules, days). Rule 0 is the 31st."""
    months = months_of(own).tolist()
    return np.array([[_day_in(month, rule) for month in months] for rule in range(len(_DAYS_OF_MONTH))]) == own


@cache
def _day_in(month: int, rule: int) -> int:
    return int((pd.Timestamp(np.datetime64(month, "M")) + _DAYS_OF_MONTH[rule]).timestamp())

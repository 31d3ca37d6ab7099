"""Which periods exist and are open: closed weekdays and hours, and the hour that a clock change skips or repeats."""

import numpy as np
import pandas as pd

from ondemand_agent.tables.reading.periods import DAY, HOUR, Array, Period, moments

_CYCLES_TO_TELL = 3  # With fewer, a weekday or an hour without rows may be chance.
_EXCEPTION = 0.1  # A slot with less than this share of the fullest one's rows, and none of late, was opened specially.
_CLOCK_CHANGE_MONTHS = (3, 4, 9, 10, 11)


def weekly_slots(period: Period, dates: pd.DatetimeIndex) -> Array | None:
    """Which of each weekday's slots are open, for these rows; `None` if they are too few to tell."""
    weeks = pd.Timedelta(weeks=_CYCLES_TO_TELL, days=-1)
    if not period.has_weekdays or dates.max() - dates.min() < weeks:
        return None
    counts = _counts(period, dates)
    return (counts > _EXCEPTION * counts.max()) | (_counts(period, dates[dates >= dates.max() - weeks]) > 0)


def mostly_closed(period: Period, dates: pd.DatetimeIndex) -> Array:
    """The slots of each weekday in which a missing row is no gap, since most weeks have none."""
    counts = _counts(period, dates)
    return (2 * counts < counts.max()) & period.has_weekdays


def _counts(period: Period, dates: pd.DatetimeIndex) -> Array:
    counts = np.zeros((7, _width(period)))
    np.add.at(counts, (dates.day_of_week.to_numpy(), period.slots(dates)), 1)
    return counts


def daily_slots(period: Period, dates: pd.DatetimeIndex) -> Array:
    """The same from a short record, which can show closed hours but no closed weekday."""
    tells = dates.max() - dates.min() >= pd.Timedelta(days=_CYCLES_TO_TELL - 1)
    return np.tile(np.isin(range(_width(period)), period.slots(dates)) | (not tells), (7, 1))


def with_clock_changes(period: Period, dates: pd.DatetimeIndex, places: Array) -> tuple[pd.DatetimeIndex, Array]:
    """The periods and the rows' places, where an hour of a Sunday night has two rows for each period, or none."""
    if HOUR % period.seconds or period.times:
        return dates, places
    size, rows = HOUR // period.seconds, np.bincount(places, minlength=len(dates))
    night = (dates.day_of_week == 6) & (dates.hour <= 3) & dates.month.isin(_CLOCK_CHANGE_MONTHS)
    order, last = np.arange(len(dates)), places.max()
    for start in np.flatnonzero(night & (moments(dates) % HOUR < period.seconds) & (np.roll(rows, 1) == 1))[::-1]:
        hour, end = rows[start : start + size], start + size
        if end < len(rows) and not hour.any() and rows[end] == 1:
            order = np.delete(order, slice(start, end))
        elif hour[0] == 2 and (((hour == 2).all() and rows[end] <= 1) or (last < end and set(hour) <= {1, 2})):
            order = np.insert(order, end, range(start, end))
    firsts = np.zeros(len(dates), dtype=int)
    firsts[order[::-1]] = np.arange(len(order))[::-1]
    is_second = pd.Series(places).duplicated().to_numpy() & (np.bincount(order, minlength=len(dates))[places] == 2)
    return dates[order], firsts[places] + size * is_second


def _width(period: Period) -> int:
    return len(period.times) or (1 if DAY % period.seconds else DAY // period.seconds)

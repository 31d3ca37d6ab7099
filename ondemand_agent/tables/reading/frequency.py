"""The period of a table, from its dates. pandas' own inference gives up at the first gap or closed day."""

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading import periods
from ondemand_agent.tables.reading.periods import DAY, HOUR, MINUTE, MONTH, WEEK, Array, Period
from ondemand_agent.tables.settings.keys import period_parts

_UNITS = {"minute": MINUTE, "hour": HOUR, "day": DAY, "week": WEEK, "month": MONTH}
_GRAINS = (MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR)  # To which times that were noted loosely are rounded.
_SAMPLE = 60  # The latest rows of the longest item, which tell the days of the month.


def stated_period(text: str) -> Period:
    count, unit = period_parts(text)
    return Period(count * _UNITS[unit], count * (unit == "month"))


def read_period(source: str, dates: pd.DatetimeIndex, groups: Array, stated: str | None) -> tuple[Period, Array]:
    """The period of dates that are sorted within their `groups`, and their moments without what is finer than it."""
    period, own = stated_period(stated) if stated else None, periods.moments(dates)
    if np.ptp(own % DAY):  # A spreadsheet's times drift, but a constant 23:59:59.999 means that day.
        own = periods.moments(dates.round("s"))
    for grain in _GRAINS if period is None or period.has_hours else ():
        rounded = (own + grain // 2) // grain * grain
        gaps = _gaps(rounded, groups)
        if grain > MINUTE and len(gaps) < 0.95 * len(_gaps(own, groups)):
            break
        if period and _divides(period.seconds, gaps):
            return period, rounded
        if not period and (found := _within_days(rounded, groups, gaps)):
            return found, rounded
    if period and period.has_hours:
        return period, own - own % period.seconds
    days = own - own % DAY
    if not period and len(_gaps(days, groups)) >= 0.75 * len(_gaps(own, groups)):
        period = _of_days(days, groups)
    if not period:
        raise TableError(
            f'In {source}, the dates keep to no calendar. Say how long a period is, as in period = "week", "day" or '
            '"30 minutes". If a row is one sale, add transactions = true.'
        )
    return period, days


def _gaps(own: Array, groups: Array) -> Array:
    gaps = np.diff(own)[np.diff(groups) == 0]
    return gaps[gaps > 0]


def _divides(step: int, gaps: Array) -> bool:
    """But for a clock change or a stray row. A step that would drift through the day has less benefit of the doubt."""
    return bool(np.sum(gaps % step > 0) <= (0.01 * len(gaps) if DAY % step else (len(gaps) > 7) + 0.03 * len(gaps)))


def _within_days(own: Array, groups: Array, gaps: Array) -> Period | None:
    """Even steps, with or without closed ones; or else the same few times of each day."""
    if not len(gaps):
        return None
    values, counts = np.unique(gaps, return_counts=True)
    step = int(values[counts >= counts.max() / 4][0])
    shares_days = len(_gaps(own // DAY, groups)) < 0.75 * len(gaps)
    if step % DAY and _divides(step, gaps) and (shares_days or np.sum(gaps == step) > max(2, len(gaps) / 2)):
        return Period(step)
    if not shares_days:
        return None
    times, counts = np.unique(own % DAY, return_counts=True)
    usual = counts >= counts.max() / 10
    most = pd.DataFrame({"group": groups, "day": own // DAY}).value_counts().max()
    if 1 < usual.sum() <= min(1.25 * most + 1, len(own) / 1.5) and counts[usual].sum() >= 0.97 * len(own):
        typical = np.diff(times[usual])
        if typical.min() >= step / 2:  # Closer ones are one time, noted loosely.
            return Period(DAY // int(usual.sum()), times=tuple(times[usual].tolist()))
    return None


def _of_days(days: Array, groups: Array) -> Period | None:
    if not len(gaps := _gaps(days, groups) // DAY):
        return Period()
    usual, typical = int(np.bincount(gaps).argmax()), float(np.median(gaps))
    even = np.mean(gaps % usual == 0)
    sample = np.unique(days[groups == np.bincount(groups).argmax()])[-_SAMPLE:]
    months = round(usual * DAY / MONTH)
    if months and abs(usual - months * MONTH / DAY) < 7:
        monthly = periods.days_of_month(sample).mean(axis=1).max()
        if even <= 0.7 or monthly > even or (monthly == even and usual % 7) or (len(gaps) < 3 and usual % 7):
            return Period(months * MONTH, months)
    elif even < 0.9 and typical > 5 and (several := _several_a_month(sample)):
        return Period(MONTH // len(several), days=several)
    if usual % 7 == 0 and even > 0.4:
        return Period(usual * DAY)
    if even >= (0.9 if usual < 7 else 0.7) and len(gaps) > 2:
        return Period(usual * DAY)
    # Days, of which some are closed or missing, unless nothing in the record is as short.
    return Period() if len(gaps) < 4 or gaps.min() < 3 or len(set((sample % WEEK).tolist())) < 3 else None


def _several_a_month(days: Array) -> tuple[int, ...]:
    """The days that most months have a row on, such as the 1st and the 15th, if those are most of the rows."""
    hits, months, found = periods.days_of_month(days)[:31], np.ptp(periods.months_of(days)) + 1, []
    left = np.ones(len(days), dtype=bool)
    while (counts := hits[:, left].sum(axis=1)).max() >= max(2, months / 2):
        found.append(31 - int(counts.argmax()))
        left &= ~hits[counts.argmax()]
    return tuple(sorted(found)) if 1 < len(found) <= min(months, 4) and left.mean() <= 0.4 else ()

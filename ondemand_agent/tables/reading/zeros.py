"""The rows that a till or a pivot table leaves out, because nothing was sold."""

import numpy as np
import pandas as pd

from ondemand_agent.tables import limits
from ondemand_agent.tables.reading.opening import daily_slots, weekly_slots
from ondemand_agent.tables.reading.periods import DAY, Array, Period, as_dates, moments
from ondemand_agent.tables.reading.records import Records
from ondemand_agent.tables.reading.sales import NO_CHANCE
from ondemand_agent.tables.settings.roles import Roles

_HOLES = 5
_SMALL_SHARE = 0.1
_FAR_CYCLES = 4


def lacks_zeros(period: Period, groups: Array, own: Array, counts: Array) -> bool:
    """Whether items that often sell 1 or 2 never sell 0, and lack rows in periods that others have."""
    if not len(counts) or (counts == 0).any() or (counts % 1).any():
        return False
    dates, codes = np.unique(own, return_inverse=True)
    if period.count(*as_dates(dates[[0, -1]])) > limits.PERIODS:
        return False
    places = np.unique(period.lay_out(as_dates(dates), 0, 0)[1], return_inverse=True)[1][codes]
    items = pd.DataFrame({"place": places, "small": counts <= 2}).groupby(groups)
    holes = items["place"].max() - items["place"].min() + 1 - items["place"].nunique()
    return bool(holes[items["small"].mean() >= _SMALL_SHARE].sum() >= _HOLES)


def strays(period: Period, own: Array) -> Array:
    """Which of a few moments lie far outside the others. They would stretch every item's record."""
    dates, counts = np.unique(own // max(period.seconds, DAY), return_counts=True)
    if len(dates) < 4:
        return np.zeros(len(own), bool)
    gaps, before, few = np.diff(dates), np.cumsum(counts)[:-1], max(np.median(counts) / 10, 1)
    far = gaps > max(_FAR_CYCLES * (7 if period.has_weekdays else 1), 10 * np.quantile(gaps, 0.9, method="lower"))
    first = dates[1:][far & (before <= few) & (gaps * max(period.seconds, DAY) > 300 * DAY)].max(initial=dates[0])
    last = dates[:-1][far & (len(own) - before <= few)].min(initial=dates[-1])
    return (own // max(period.seconds, DAY) < first) | (own // max(period.seconds, DAY) > last)


class Zeros:
    """The periods in which the business was open, up to its last record. `volumes` are the sales of each row."""

    def __init__(self, roles: Roles, period: Period, source: str, records: Records, volumes: Array) -> None:
        self._roles = roles
        self._dates, codes = np.unique(records.moments, return_inverse=True)
        ends = records.rows[[records.moments.argmin(), records.moments.argmax()]]
        span, remedy = (
            period.count(*as_dates(self._dates[[0, -1]])),
            f"Check the dates of rows {ends[0]} and {ends[1]}.",
        )
        limits.check(span, limits.PERIODS, source, f"{period.noun}s from first to last", remedy)
        calendar, self._places = period.lay_out(as_dates(self._dates), 0, 0)
        places, seen, self._moments = self._places[codes], records.have(roles.outcomes), moments(calendar)
        has_rows = np.bincount(places[seen], minlength=len(calendar)) > 0
        past = np.arange(len(calendar)) <= places[seen].max(initial=-1)
        self.slots = _open_slots(period, calendar[has_rows if has_rows.any() else slice(None)], volumes.sum())
        usual = self.slots[calendar.day_of_week, period.slots(calendar)] & past
        days = np.unique(self._moments // DAY, return_inverse=True)[1]
        is_busy = volumes.sum() >= NO_CHANCE * len(np.unique(days[usual]))
        self._open = has_rows | (usual & ((np.bincount(days, has_rows)[days] > 0) | (not is_busy)))
        self.empty = self._moments[usual & ~self._open]  # Though they are usually open.
        # A row that is not there goes by the number of another of its period.
        self._rows = _by_place(records.rows, places, len(calendar)).min().bfill().to_numpy()
        self._shared = {}
        for name in (name for name in roles.given if name in records.values):
            own = _by_place(records.values[name], places, len(calendar))
            if (own.count() > 1).any() and not (own.min() < own.max()).any():
                self._shared[name] = own.min().to_numpy()

    def filled(self, own: Records) -> Records:
        """One item's rows, with one for each open period since its first sale."""
        roles, places = self._roles, self._places[np.searchsorted(self._dates, own.moments)]
        if not (seen := own.have(roles.outcomes)).any():
            return own
        since = self._open & (np.arange(len(self._open)) >= places[seen][0])
        added = np.setdiff1d(np.flatnonzero(since), places)
        order = np.argsort(np.append(places, added), kind="stable")
        places, is_added = np.append(places, added)[order], order >= len(own)
        # In a pivot, a row that is there with a blank is a late figure. A wide sheet has no other way to say none.
        is_none = since[places] if roles.settings.transactions or roles.settings.wide else is_added
        values = {}
        for name, column in own.values.items():
            column = np.append(column, np.full(len(added), np.nan))[order]
            blank = np.isnan(column) & is_none
            if name in roles.outcomes or name in roles.stocked:
                column[blank] = 0
            elif name in self._shared:
                column[blank] = self._shared[name][places[blank]]
            if name in roles.given or name in roles.levers:
                column[blank] = pd.Series(column).ffill().to_numpy()[blank]
            values[name] = column
        rows, dates = np.append(own.rows, self._rows[added].astype(int)), np.append(own.moments, self._moments[added])
        return Records(np.full(len(order), own.groups[0]), rows[order], dates[order], values)


def _open_slots(period: Period, dates: pd.DatetimeIndex, volume: float) -> Array:
    tells_weekdays = volume >= 7 * NO_CHANCE
    slots = weekly_slots(period, dates) if tells_weekdays else None
    return daily_slots(period, dates) if slots is None else slots


def _by_place(values: Array, places: Array, count: int) -> "pd.api.typing.SeriesGroupBy":
    return pd.Series(values).groupby(pd.Categorical.from_codes(places, range(count)), observed=False)

"""Public holidays, and the days around them, as columns."""

import warnings
from functools import cache

import holidays
import numpy as np
import pandas as pd

from ondemand_agent.tables.reading.periods import DAY, Array, Period, moments
from ondemand_agent.tables.settings.keys import HOLIDAYS

REGION_REMEDY = 'is no country or region that is known. Write its ISO code, such as "US", "DE-BY" or "GB-SCT".'


@cache
def is_region(region: str) -> bool:
    try:
        _days(region, 2000)
    except (NotImplementedError, TypeError):
        return False
    return True


def holiday_columns(region: str, period: Period, dates: pd.DatetimeIndex) -> dict[str, Array]:
    """Whether each of a calendar's periods has a holiday, or is next to one. Hours go by their day."""
    known = np.sort([day for year in range(dates[0].year - 1, dates[-1].year + 3) for day in _days(region, year)])
    days, length = moments(dates) // DAY, max(period.seconds // DAY, 1)
    ends = days + 1 if length == 1 else np.append(days[1:], days[-1] + length)

    def has_one(starts: Array, ends: Array) -> Array:
        return np.searchsorted(known, starts) < np.searchsorted(known, ends)

    own = has_one(days, ends)
    columns = own, has_one(ends, ends + length) & ~own, has_one(days - length, days) & ~own
    return {name: column.astype(float) for name, column in zip(HOLIDAYS, columns, strict=True)}


@cache
def _days(region: str, year: int) -> list[int]:
    country, _, part = region.strip().upper().replace("_", "-").partition("-")
    with warnings.catch_warnings(action="ignore"):  # Of years that it knows in part.
        found = holidays.country_holidays(country, subdiv=part or None, years=year)
    return np.array(list(found), "datetime64[D]").astype(int).tolist()

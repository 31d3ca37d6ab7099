"""The moment of each row. A day and a time are read apart, since millions of sales share few of either."""

import re
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.dates import read_dates
from ondemand_agent.tables.reading.periods import DAY, HOUR, MINUTE, Array
from ondemand_agent.tables.settings.keys import Reading

_TIME = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?"
_DAY_AND_TIME = re.compile(rf"\s*([^:]*\d\.?),?[ T]+({_TIME})Z?\s*", re.I)
_TIME_ALONE = re.compile(rf"(?:\d{{4}}-\d\d-\d\d[ T])?{_TIME}(?: ?(?:[-–]|to) ?\d.*| ?h| uhr)?", re.I)


class Moments(NamedTuple):
    dates: pd.DatetimeIndex  # As the wall clock shows them, and NaT where they cannot be read.
    offsets: Array  # Of their time zones, in seconds. They order the rows across a clock change.


def read_moments(source: str, column: pd.Series, reading: Reading) -> Moments:
    days, times = dict[str, int](), dict[str, int]()

    def places(text: str) -> tuple[int, int]:
        day, time = match.group(1, 2) if ":" in text and (match := _DAY_AND_TIME.fullmatch(text)) else (text, "")
        return days.setdefault(day, len(days)), times.setdefault(time, len(times))

    day, time = np.fromiter(map(places, column.cat.categories), (np.int32, 2))[column.cat.codes].T
    if reading.date_format and any(times):
        reading = reading.model_copy(update={"date_format": re.sub(r",?[ T]+%[HI]:%M[^z]*$", "", reading.date_format)})
    alone = pd.Series(pd.Categorical.from_codes(day, pd.Index(days, dtype=object)), column.index, name=column.name)
    read = read_dates(source, alone, reading)
    dates = pd.DatetimeIndex([date and date.replace(tzinfo=None) for date in read]).as_unit("ms")
    offsets = np.array([((date and date.utcoffset()) or timedelta()).total_seconds() for date in read], np.int32)
    return Moments(
        dates[day] + _lengths(np.array([_seconds(text) if text else 0 for text in times])[time]), offsets[day]
    )


def read_times(column: pd.Series) -> pd.TimedeltaIndex:
    """A column of its own for the time of day: such as 14:30, the hour 14, or a spreadsheet's share of a day."""

    def seconds(text: str) -> float:
        if ":" in text:
            return _seconds(text.strip())
        number = cells.number(text, ".")
        return number * DAY if 0 < number < 1 else number * HOUR if number in range(25) else np.nan

    return _lengths(cells.each(column, seconds, float))


def _seconds(text: str) -> float:
    if not (match := _TIME_ALONE.fullmatch(text)):
        return np.nan
    hour, minute, second = int(match[1]), int(match[2]), float(match[3] or 0)
    if match[4]:
        hour = hour % 12 + 12 * (match[4].lower() == "p")
    total = hour * HOUR + minute * MINUTE + second
    return total if minute < 60 and second <= 60 and total <= DAY else np.nan


def _lengths(seconds: Array) -> pd.TimedeltaIndex:
    return pd.TimedeltaIndex(np.rint(1000 * seconds).astype("timedelta64[ms]"))

"""The periods that follow a table's rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_tables import ORDER

from ondemand_agent.tables.reading.rows import Rows
from ondemand_agent.tables.reading.spread import spread
from ondemand_agent.tables.settings.checks import read_roles


def following(dates, count=3, **keys):
    rows = Rows(read_roles(ORDER | {"given": []} | keys), pd.DataFrame({"date": dates, "sold": 5}))
    (item,) = rows
    assert item.fault is None
    own = spread(rows.layout, item, count)
    assert own.rows.astype(bool).sum() == len(dates)
    return own.dates[own.last + 1 :][own.open[own.last + 1 :]][:count].tolist()


STARTS = st.dates(pd.Timestamp("1995-01-01").date(), pd.Timestamp("2035-01-01").date()).map(pd.Timestamp)
NAMED = [
    "D",
    "B",
    "W-MON",
    "W-SUN",
    "2W-FRI",
    "4W-SAT",
    "MS",
    "ME",
    "BMS",
    "BME",
    "SMS",
    "SME",
    "2MS",
    "QS",
    "QE",
    "6MS",
]
NAMED += ["YS", "YE", "WOM-1MON", "WOM-3FRI", "LWOM-THU", "h", "2h", "5h", "8h", "12h", "36h", "5min", "30min", "90min"]


@st.composite
def calendars(draw):
    """The dates of rows, and then of three more."""
    start, count = draw(STARTS), draw(st.integers(24, 70))
    kind = draw(st.sampled_from(["named", "named", "days", "day of month", "weekdays", "times"]))
    if kind in ("named", "days"):
        frequency = draw(st.sampled_from(NAMED) if kind == "named" else st.integers(2, 45).map("{}D".format))
        return pd.date_range(start, periods=count, freq=frequency)
    if kind == "day of month":
        day = draw(st.integers(1, 31))
        return pd.DatetimeIndex([start + pd.DateOffset(months=months, day=day) for months in range(count)])
    days = pd.date_range(start, periods=count + 14)
    days = days[days.day_of_week.isin(draw(st.sets(st.integers(0, 6), min_size=2)))]
    if kind == "weekdays":
        return days
    halves = draw(st.sets(st.integers(8, 47), min_size=2, max_size=24))
    dates = pd.DatetimeIndex([day + pd.Timedelta(minutes=30 * half) for day in days for half in sorted(halves)])
    return dates[: len(dates) - draw(st.integers(0, len(halves)))]


@settings(max_examples=200)
@given(calendars())
def test_every_regular_calendar_gives_its_next_periods(dates):
    assert following(dates[:-3]) == dates[-3:].tolist()


@pytest.mark.parametrize(
    ("frequency", "written"),
    [
        ("W-MON", lambda dates: dates.strftime("%G-W%V")),
        ("W-MON", lambda dates: dates.strftime("%G%V")),
        ("W-MON", lambda dates: dates.to_period("W")),
        ("QS", lambda dates: dates.to_period("Q")),
        ("QS", lambda dates: [f"Q{date.quarter} {date.year}" for date in dates]),
        ("MS", lambda dates: dates.strftime("%b-%y")),
        ("MS", lambda dates: dates.strftime("%m/%Y")),
        ("D", lambda dates: dates.strftime("%y-%m-%d")),
        ("h", lambda dates: dates.strftime("%Y-%m-%d %H:%M-") + dates.shift().strftime("%H:%M")),
        ("h", lambda dates: dates.strftime("%b %d, %Y %I:%M %p")),
        ("h", lambda dates: dates - pd.to_timedelta(np.arange(len(dates)) % 3, "ms")),
    ],
)
def test_periods_as_people_write_them(frequency, written):
    dates = pd.date_range("2024-10-01", periods=33, freq=frequency)
    assert following(written(dates[:-3])) == dates[-3:].tolist()


@pytest.mark.parametrize("frequency", ["15min", "30min", "h"])
@pytest.mark.parametrize("day", ["2024-10-26", "2024-03-30"])
def test_a_clock_change_keeps_each_row_a_period(frequency, day):
    dates = pd.date_range(day, periods=133, freq=frequency, tz="Europe/Berlin")
    for written in (dates, dates.tz_localize(None)):
        assert following(written[:-3]) == dates[-3:].tz_localize(None).tolist()


def test_dates_that_keep_to_no_calendar_ask_for_the_period():
    days = 7 * np.arange(12) + [0, 3, 1, 4, 0, 2, 5, 1, 3, 0, 4, 2]
    dates = pd.Timestamp("2025-01-06") + pd.to_timedelta(days, "D")
    with pytest.raises(ValueError, match=r'keep to no calendar.*period = "week"'):
        following(dates)
    assert [date.week for date in following(dates, period="week")] == [14, 15, 16]
    assert following(dates[:1], period="30 minutes") == list(pd.date_range("2025-01-06 00:30", periods=3, freq="30min"))
    with pytest.raises(ValueError, match=r"period cannot be 'often'.*30 minutes"):
        following(dates, period="often")

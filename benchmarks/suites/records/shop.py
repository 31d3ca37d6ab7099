"""What the agent is told about a shop's days."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, Space
from numpy.typing import NDArray

from benchmarks.problems.records import Record
from ondemand_agent import Given

CALENDAR = ["day", "weekday", "flags"]  # Known ahead.
CONTEXT = [*CALENDAR, "weather"]
GIVEN = {name: Given(time=name == "day") for name in CONTEXT}


def observation_space(record: Record, **others: Space) -> Dict:
    context: dict[str, Space] = {
        "day": Box(0, np.inf, (), np.float64),
        "weekday": Discrete(7),
        "flags": MultiBinary(record.flags.shape[1]),
        "weather": Box(-np.inf, np.inf, record.weather.shape[1:], np.float64),
    }
    return Dict(context | others)


def contexts(record: Record) -> list[dict[str, Any]]:
    """One for each day, and the last again for the morning after the record."""
    columns = [date.toordinal() for date in record.dates], record.weekdays, record.flags, record.weather
    days = [dict(zip(CONTEXT, values, strict=True)) for values in zip(*columns, strict=True)]
    return [*days, days[-1]]


def covers(forecast: Any, block: str, value: NDArray | float) -> float:
    """The share of a block's numbers that lay in their intervals."""
    interval = forecast.next_observation
    return float(np.mean((interval.low[block] <= value) & (value <= interval.high[block])))

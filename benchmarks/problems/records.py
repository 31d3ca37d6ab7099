"""Real demand, from examples/data: five stores of a bakery chain, and a restaurant. A unit costs 1 and sells for 3."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

COST, PRICE = 1, 3
RESTAURANT = "restaurant"
STORES = ("store 2", "store 4", "store 5", "store 19", "store 20")
_DATA = Path(__file__).resolve().parents[2] / "examples" / "data"
_FLAGS = ["holiday", "holiday_soon", "school_holiday", "promotion", "promotion_last_week"]


class Record(NamedTuple):
    """The n open days of one shop."""

    dates: pd.DatetimeIndex
    flags: NDArray  # (n, ·), known ahead
    weather: NDArray  # (n, ·), known on the day
    demand: NDArray  # (n, products)

    @property
    def weekdays(self) -> NDArray:
        return self.dates.day_of_week.to_numpy()


def read(shop: str) -> Record:
    if shop == RESTAURANT:
        days = pd.read_csv(_DATA / "yaz.csv", parse_dates=["date"], index_col="date").query("is_closed == 0")
        parts = days[["is_holiday"]], days.loc[:, "wind":"temperature"], days.loc[:, "calamari":]
    else:
        rows = pd.read_csv(_DATA / "bakery.csv", parse_dates=["date"]).query(f"store == {shop.split()[1]}")
        demand = rows.pivot(index="date", columns="product", values="demand").loc[lambda table: table.any(axis=1)]
        days = rows.groupby("date").max().loc[demand.index]
        parts = days[_FLAGS], days[["rain", "temperature"]], demand
    return Record(pd.DatetimeIndex(days.index), *(part.to_numpy() for part in parts))


def profit(order: NDArray, demand: NDArray) -> NDArray:
    """Of goods that last one day, summed over the products."""
    return (PRICE * np.minimum(order, demand) - COST * order).sum(axis=-1)

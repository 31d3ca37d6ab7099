"""Other ways to order from a record. Each order rests on earlier days only, and on that day's flags and weather."""

import time
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.problems.records import COST, PRICE, Record, profit, read
from benchmarks.problems.warehouse import Policy

HISTORY, LAST_DAY = 28, 760
_SHARE = (PRICE - COST) / PRICE  # The quantile of the demand that is best to order.
_REFIT_DAYS = 28
_TREES = 200
_BOOSTING = {"objective": "quantile", "alpha": _SHARE, "learning_rate": 0.05, "num_leaves": 8, "min_data_in_leaf": 10}


def scored_days(record: Record, count: int | None = None) -> range:
    return range(HISTORY, min(len(record.dates), LAST_DAY))[:count]


def weekday_quantile(record: Record, days: range, weeks: int | None) -> NDArray:
    """Orders (days, products) from the last so many `weeks` of that weekday, or from all."""
    weekdays = record.weekdays
    seen = (record.demand[:day][weekdays[:day] == weekdays[day]][-(weeks or day) :] for day in days)
    return np.array([np.quantile(demands, _SHARE, axis=0, method="higher") for demands in seen])


def score(record: Record, days: range, orders: NDArray) -> dict[str, float]:
    """The profit a day, and the share that is closed of the gap from the better weekday rule to knowing the demand."""
    demand = record.demand[days]
    rule = max((profit(weekday_quantile(record, days, weeks), demand) for weeks in (None, 8)), key=np.sum)
    earned, gap = profit(orders, demand), (profit(demand, demand) - rule).mean()
    # A lead lasts for days on end, so only whole weeks are taken to be independent.
    weeks = np.array([week.mean() for week in np.array_split((earned - rule) / gap, max(len(days) // 7, 2))])
    return {
        "profit": earned.mean(),
        "rule": rule.mean(),
        "closed": (earned - rule).mean() / gap,
        "error": weeks.std(ddof=1) / len(weeks) ** 0.5,
    }


def play_lightgbm(shop: str, seed: int, days: int | None = None) -> dict[str, float]:
    """A quantile model for each product, on the calendar, the context and lags, refitted every four weeks."""
    import lightgbm

    record, settings = read(shop), {**_BOOSTING, "seed": seed, "num_threads": 1, "verbose": -1}
    scored, started, orders = scored_days(record, days), time.process_time(), []
    for demand in record.demand.T:
        x, usual = _features(record, pd.Series(demand))
        excess = [
            lightgbm.train(settings, lightgbm.Dataset(x[:day], (demand - usual)[:day]), _TREES).predict(
                x[day : min(day + _REFIT_DAYS, scored.stop)]
            )
            for day in scored[::_REFIT_DAYS]
        ]
        orders.append(np.rint(usual[scored] + np.concatenate(excess)).clip(0))
    seconds = time.process_time() - started
    return {**score(record, scored, np.transpose(orders)), "seconds": seconds}


def _features(record: Record, demand: pd.Series) -> tuple[NDArray, NDArray]:
    """Features (n, ·), and the weekday's recent mean (n,), from which the trees learn the departure."""
    weekly = demand.groupby(record.weekdays)
    usual = weekly.transform(lambda values: values.shift().rolling(8, 1).mean()).fillna(demand)
    excess = (demand - usual).shift()
    lags = [usual, excess, excess.shift(), *(excess.rolling(span, 1).mean() for span in (7, 28))]
    lags += [weekly.shift(weeks) - usual for weeks in (1, 2)]
    x = np.column_stack([record.weekdays, record.dates.day_of_year, record.flags, record.weather, *lags])
    return x, usual.to_numpy()


def base_stock(demand: NDArray, weekdays: NDArray, lead: int, share: float, weeks: int) -> Policy:
    """Order up to a quantile of the demand from this weekday to the day of arrival, over the last `weeks`."""
    totals = np.convolve(demand, np.ones(lead + 1), "valid")

    @cache
    def level(day: int) -> float:
        return np.quantile(totals[: day - lead][weekdays[: day - lead] == weekdays[day]][-weeks:], share).round()

    return lambda day, shelf: max(level(day) - shelf.position, 0)

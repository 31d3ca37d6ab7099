"""Short histories: the bakery's 15 series, as if all had begun a few days ago. The seed picks the day."""

import numpy as np
import pandas as pd

from benchmarks.harness.trials import Values
from benchmarks.problems.records import COST, PRICE, STORES, read
from ondemand_agent.tables import replay

_UNSCORED, _DAYS = 3, 11


def replay_short(together: bool, seed: int, days: int = _DAYS) -> Values:
    table = _table(seed, days)
    settings = {
        "item": ["store", "product"],
        "given": [name for name in table if name.startswith("flag")],
        "maximize": f"{PRICE} * min(ordered, demand) - {COST} * ordered",
        "decide": {"ordered": {"min": 0, "max": 5000, "step": 1}},
        "learn": {"demand": {}},
        "together": together,
    }
    advice = replay(settings, table, table["date"].iloc[_UNSCORED], seed=seed, jobs=1)
    return _score(table.merge(advice[["date", "store", "product", "ordered"]]))


def play_pooled_regression(seed: int, days: int = _DAYS) -> Values:
    """One ridge regression of log demand on the series, the weekday and the flags, plus its errors' quantile."""
    table = _table(seed, days)
    series = pd.get_dummies(table["store"] + table["product"].astype(str))
    x = np.hstack([100 * series, pd.get_dummies(table["date"].dt.day_of_week), table.filter(like="flag")]).astype(float)
    y = np.log1p(table["demand"].to_numpy())
    for date in table["date"].unique()[_UNSCORED:]:
        past, today = table["date"] < date, table["date"] == date
        weights = np.linalg.solve(x[past].T @ x[past] + np.eye(x.shape[1]), x[past].T @ y[past])
        margin = np.quantile(y[past] - x[past] @ weights, 1 - COST / PRICE)
        table.loc[today, "ordered"] = np.expm1(x[today] @ weights + margin).round().clip(0)
    return _score(table.dropna())


def _table(seed: int, days: int) -> pd.DataFrame:
    rows = []
    for store in STORES:
        record = read(store)
        flags = pd.DataFrame(record.flags).add_prefix("flag").assign(date=record.dates, store=store)
        rows += [flags.assign(product=product, demand=demand) for product, demand in enumerate(record.demand.T)]
    table = pd.concat(rows, ignore_index=True)
    dates = np.unique(table["date"])
    first = np.random.default_rng(seed).integers(len(dates) - _UNSCORED - days)
    return table[table["date"].isin(dates[first : first + _UNSCORED + days])].reset_index(drop=True)


def _score(table: pd.DataFrame) -> Values:
    profit = PRICE * np.minimum(table["ordered"], table["demand"]) - COST * table["ordered"]
    return {"share": float(profit.sum() / ((PRICE - COST) * table["demand"].sum()))}

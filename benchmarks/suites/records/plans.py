"""Four plans from simulated tables, each beside the rule of its textbook on the same rows."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.harness.trials import Values
from ondemand_agent.tables import replay

_WAGE, _MISSED, _CALLS = 20, 8, 12  # An agent's hour, a call that is not taken, and the calls that an agent takes.
_LEAD, _PACK, _NIGHT, _FIXED = 3, 6, 0.02, 40  # A unit costs 1 and sells for 2.
_CAPACITY, _BACK = 4, 0.9
_WEEK = np.array([1.2, 1, 0.9, 0.9, 1, 1.3, 0.7])


def play_staffing(seed: int, days: int = 14) -> Values:
    rng, times = np.random.default_rng(seed), pd.date_range("2025-01-06", periods=24 * (84 + days), freq="h")
    level = 600 * np.exp(np.cumsum(rng.normal(0, 0.01, 84 + days)) + rng.normal(0, 0.05, 84 + days)).repeat(24)
    calls = rng.poisson(level * _WEEK[times.day_of_week] * np.exp(-(((times.hour - 12) / 5) ** 2)))
    table = pd.DataFrame({"date": times, "calls": calls})[(times.day_of_week < 5) & (times.hour.isin(range(8, 18)))]
    return staffing(table, times[24 * 84], 50, seed)


def play_ordering(seed: int, fixed_cost: bool, days: int = 84) -> Values:
    rng, dates = np.random.default_rng(seed), pd.date_range("2025-01-06", periods=140 + days)
    demand = rng.negative_binomial(10, 10 / (10 + 12 * _WEEK[dates.day_of_week]))
    return orders(pd.DataFrame({"date": dates, "demand": demand}), days, fixed_cost, seed)


def play_battery(seed: int, days: int = 3) -> Values:
    rng, times = np.random.default_rng(seed), pd.date_range("2025-01-06", periods=24 * days, freq="h")
    prices = 35 - 8 * np.cos(np.pi * (times.hour.to_numpy() - 2) / 6) + np.cumsum(rng.normal(0, 3, len(times)))
    return battery(pd.DataFrame({"date": times, "price": prices.round(2)}), seed)


def staffing(table: pd.DataFrame, start: pd.Timestamp, ahead: int, seed: int) -> Values:
    """The cost of an hour. The rule takes the best quantile of that weekday and hour's last 8 weeks."""
    settings = {
        "minimize": f"{_WAGE} * agents + {_MISSED} * max(calls - {_CALLS} * agents, 0)",
        "decide": {"agents": {"min": 0, "max": 1000, "step": 1}},
        "learn": {"calls": {}},
    }
    advice, seconds = _replayed(settings, table, start, seed, ahead)
    slots, scored = table.groupby([table["date"].dt.day_of_week, table["date"].dt.hour]), table["date"] >= start
    quantile = slots["calls"].transform(lambda own: own.shift().rolling(8, 1).quantile(1 - _WAGE / _MISSED / _CALLS))

    def cost(agents: Any) -> float:
        return float(np.mean(_WAGE * agents + _MISSED * np.maximum(table["calls"][scored] - _CALLS * agents, 0)))

    rule = cost(np.rint(quantile[scored] / _CALLS))
    return {"advice": cost(advice["agents"].to_numpy()), "rule": rule, "seconds": seconds}


def orders(table: pd.DataFrame, days: int, fixed_cost: bool, seed: int) -> Values:
    """The profit of a day, on Mondays' orders or under a fixed cost. The (s, S) rule is the best in hindsight.

    All start with what sells until a first order can arrive, and what is left at the end is worth its cost.
    """
    demand, usual = table["demand"].to_numpy()[-days:], table["demand"][-days - 28 : -days].mean()
    first, fixed = round((_LEAD + 1) * usual), _FIXED * fixed_cost
    is_due = fixed_cost | (table["date"].dt.day_of_week.to_numpy()[-days:] == 0)
    on_hand, most = f"stock[-1] + ordered[-{_LEAD}]", 900 if fixed_cost else "where(weekday == 0, 900, 0)"
    settings = {
        "maximize": f"2 * sold - ordered - {_NIGHT} * stock" + f" - {fixed} * (ordered > 0)" * fixed_cost,
        "decide": {"ordered": {"min": 0, "max": most, "step": _PACK}},
        "learn": {"demand": {}},
        "compute": {"sold": f"min(demand, {on_hand})", "stock": f"{on_hand} - sold"},
        "start": {"stock": 0, "ordered": 0},
    }
    counted = table.assign(
        ordered=np.where(np.arange(len(table)) >= len(table) - days - _LEAD, 0, np.nan),
        stock=np.where(np.arange(len(table)) == len(table) - days - 1, first, np.nan),
    )
    advice, seconds = _replayed(settings, counted, table["date"].iloc[-days], seed)

    def profit(rule: Any, count: int) -> NDArray:
        stock, coming, total = np.full(count, float(first)), [np.zeros(count)] * _LEAD, np.zeros(count)
        for day, wanted in enumerate(demand):
            coming = [*coming, order := rule(day, stock + sum(coming))]
            sold = np.minimum(wanted, stock := stock + coming.pop(0))
            stock = stock - sold
            total += 2 * sold - order - _NIGHT * stock - fixed * (order > 0)
        return (total + stock + sum(coming) - first) / days

    low, high = (own.ravel() for own in np.meshgrid(usual * np.arange(0, 10, 0.5), usual * np.arange(4, 40, 0.5)))
    low = low if fixed_cost else high
    rules = profit(
        lambda day, held: is_due[day] * (held <= low) * _PACK * np.rint((high - held).clip(0) / _PACK), len(low)
    )
    ours = profit(lambda day, _: advice["ordered"].to_numpy()[[day]], 1)
    return {"advice": float(ours[0]), "rule": float(rules.max()), "seconds": seconds}


def battery(table: pd.DataFrame, seed: int, ahead: int = 1) -> Values:
    """The profit of an hour. Dynamic programming has all prices at once, and ends with as much stored."""
    settings = {
        "given": ["price"],
        "known_ahead": ["price"],
        "maximize": f"-price * where(charged > 0, charged, {_BACK} * charged)",
        "require": f"0 <= stored <= {_CAPACITY}",
        "decide": {"charged": {"min": -1, "max": 1, "step": 1}},
        "compute": {"stored": "stored[-1] + charged"},
        "start": {"stored": 0},
    }
    advice, seconds = _replayed(settings, table, None, seed, ahead)
    best = np.array([0, *[-np.inf] * _CAPACITY])  # The most that can have been earned, by what is stored.
    for price in table["price"]:
        best = np.max([best, np.append(-np.inf, best[:-1] - price), np.append(best[1:] + _BACK * price, -np.inf)], 0)
    return {"advice": advice.attrs["objective"], "rule": best[advice["charged"].sum()] / len(table), "seconds": seconds}


def _replayed(
    settings: Mapping[str, Any], table: pd.DataFrame, start: Any, seed: int, ahead: int = 1
) -> tuple[pd.DataFrame, float]:
    """With the CPU seconds of a period."""
    started = time.process_time()
    advice = replay(settings, table, start, ahead=ahead, seed=seed, jobs=1)
    return advice, (time.process_time() - started) / len(advice)

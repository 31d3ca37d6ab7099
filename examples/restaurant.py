"""Replay two years of a real restaurant's orders: the agent beside some simple rules.

Each evening the kitchen orders portions of seven ingredients for the next day. A portion costs 1 and sells for 3,
leftovers are lost, and demand is seen in full. See data/README.md for where the data comes from.

    python examples/restaurant.py [PICTURE]
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces
from matplotlib.figure import Figure
from tqdm import tqdm

from ondemand_agent import Given, Known, Learned, OnDemandAgent, Step

INGREDIENTS = ["calamari", "fish", "shrimp", "chicken", "koefte", "lamb", "steak"]
WEATHER = ["wind", "clouds", "rain", "sunshine", "temperature"]
CONTEXT = {
    "weekday": spaces.Discrete(7),
    "holiday": spaces.MultiBinary(1),
    "weather": spaces.Box(-np.inf, np.inf, (len(WEATHER),), np.float64),
    "day": spaces.Box(0, np.inf, (1,), np.float64),
}
COST, PRICE = 1, 3
HISTORY_DAYS = 28

table = pd.read_csv(Path(__file__).parent / "data" / "yaz.csv", parse_dates=["date"]).query("is_closed == 0")
demand = table[INGREDIENTS].to_numpy()
weekdays = table["date"].dt.day_of_week.to_numpy()
weather = table[WEATHER].to_numpy()
SCORED = range(int((table.index < HISTORY_DAYS).sum()), len(table))


def profit(order: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return (PRICE * np.minimum(order, wanted) - COST * order).sum(axis=-1)


def morning(day: int) -> dict[str, Any]:
    """All that is known when the order for an open day is placed: its calendar, and the last day's demand."""
    row = min(day, len(table) - 1)  # The record says nothing of the morning after its end.
    return {
        "weekday": weekdays[row],
        "holiday": table["is_holiday"].iloc[row],
        "weather": weather[row],
        "day": table.index[row],
        "demand": demand[day - 1] if day else None,
    }


def new_agent(first_day: int, **options: Any) -> OnDemandAgent:
    """An agent that has seen the demand before `first_day`, but none of the orders."""
    portions = spaces.Box(0, 200, (len(INGREDIENTS),), np.int64)
    given = {name: Given(time=name == "day") for name in CONTEXT}
    agent = OnDemandAgent(
        spaces.Dict({**CONTEXT, "demand": portions}),
        portions,
        transition={**given, "demand": Learned(inputs=list(CONTEXT), gaps=True)},
        reward=Known(lambda _, order, following: profit(order, following["demand"])),
        **options,
    )
    agent.learn_from(Step(morning(day), None, None, morning(day + 1)) for day in range(first_day))
    return agent


def replay(agent: OnDemandAgent, days: range) -> Iterator[Step]:
    """Yield each day's step, and only then let the agent see it."""
    for day in days:
        order = agent.act(morning(day))
        step = Step(morning(day), order, float(profit(order, demand[day])), morning(day + 1))
        yield step
        agent.observe(*step)


def same_weekday(day: int) -> np.ndarray:
    """The demand on earlier open days of this weekday."""
    return demand[:day][weekdays[:day] == weekdays[day]]


def best_order(demands: np.ndarray) -> np.ndarray:
    return np.quantile(demands, (PRICE - COST) / PRICE, axis=0, method="higher")


def compare(agent_orders: list[np.ndarray], days: range) -> pd.DataFrame:
    """The profit of each day (rows) under each way to order (columns)."""
    orders = {
        "agent": np.array(agent_orders),
        "weekday rule": np.array([best_order(same_weekday(day)) for day in days]),
        "same weekday last week": np.array([same_weekday(day)[-1] for day in days]),
        "best constant, in hindsight": best_order(demand[days]),
        "knowing the demand": demand[days],
    }
    return pd.DataFrame({name: profit(order, demand[days]) for name, order in orders.items()}, table["date"].iloc[days])


def plot(profits: pd.DataFrame, path: str) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    lead = profits.sub(profits["weekday rule"], axis=0).drop(columns="knowing the demand").cumsum()
    lead.plot(ax=axes, xlabel="", ylabel="profit so far, less the weekday rule's", title="Ordering for a restaurant")
    figure.savefig(path, dpi=110)


def main(picture: str = "restaurant.png") -> None:
    steps = tqdm(replay(new_agent(SCORED.start, seed=0), SCORED), total=len(SCORED), disable=None, leave=False)
    profits = compare([step.action for step in steps], SCORED)
    gaps = profits.sub(profits["weekday rule"], axis=0)
    summary = {"profit a day": profits.mean(), "less the weekday rule": gaps.mean(), "standard error": gaps.sem()}
    print(pd.DataFrame(summary).round(2).to_string())
    gap, error = gaps["agent"].mean(), gaps["agent"].sem()
    verdict = "ties with" if abs(gap) < 2 * error else "beats" if gap > 0 else "loses to"
    print(f"Over {len(SCORED)} days the agent {verdict} the weekday rule, going by two standard errors.")
    plot(profits, picture)


if __name__ == "__main__":
    main(*sys.argv[1:2])

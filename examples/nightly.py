"""A kitchen's nightly job: record today under its date, and print tomorrow's order.

python examples/nightly.py restaurant.journal 2015-11-07 --ordered 5 5 11 33 24 35 25 --demand 4 6 9 40 21 38 22
"""

from argparse import ArgumentParser
from datetime import date, timedelta
from typing import Any

import numpy as np
from gymnasium import spaces

from ondemand_agent import Given, Known, Learned, OnDemandAgent

INGREDIENTS = ["calamari", "fish", "shrimp", "chicken", "koefte", "lamb", "steak"]
PORTIONS = spaces.Box(0, 200, (len(INGREDIENTS),), np.int64)


def profit(order: Any, demand: Any) -> Any:
    return (3 * np.minimum(order, demand) - order).sum(axis=-1)


def kitchen(day: date, demand: Any = None) -> dict[str, Any]:
    """What is known when ordering for a day. `demand` is the day before's, which nothing here depends on."""
    return {"weekday": day.weekday(), "day": day.toordinal(), "demand": demand}


def open_agent(journal: str) -> OnDemandAgent:
    return OnDemandAgent(
        spaces.Dict(weekday=spaces.Discrete(7), day=spaces.Box(0, 10**6, (1,), np.int64), demand=PORTIONS),
        PORTIONS,
        transition={
            "weekday": Given(),
            "day": Given(time=True),
            "demand": Learned(inputs=["weekday", "day"], gaps=True),
        },
        reward=Known(lambda _, order, following: profit(order, following["demand"])),
        journal=journal,
        seed=0,
    )


def record(agent: OnDemandAgent, day: date, ordered: Any, demand: Any, replace: bool = False) -> None:
    following = kitchen(day + timedelta(days=1), demand)
    agent.observe(kitchen(day), ordered, profit(ordered, demand), following, key=day, replace=replace)


def advise(agent: OnDemandAgent, day: date) -> None:
    order = agent.act(kitchen(day))
    expected = agent.forecast(kitchen(day), order)
    low, high = expected.next_observation.low["demand"], expected.next_observation.high["demand"]
    print(f"Order for {day:%A %Y-%m-%d}, with 90% intervals:")
    for name, portions, least, most in zip(INGREDIENTS, order, low, high, strict=True):
        print(f"  {name:9}{portions:4}   demand {least:.0f} to {most:.0f}")
    print(f"Profit {expected.reward.mean:.0f}, from {expected.reward.low:.0f} to {expected.reward.high:.0f}")
    for odd in agent.odd_steps():
        name = INGREDIENTS[odd.coordinate[0]]
        print(f"Is {odd.value:.0f} for {name} on {odd.key} a typo? About {odd.expected:.0f} was expected.")


if __name__ == "__main__":
    parser = ArgumentParser(description="Record today under its date, and print tomorrow's order.")
    parser.add_argument("journal")
    parser.add_argument("today", type=date.fromisoformat, help="as 2015-11-07")
    parser.add_argument("--ordered", type=int, nargs=len(INGREDIENTS), required=True, metavar="N")
    parser.add_argument("--demand", type=int, nargs=len(INGREDIENTS), required=True, metavar="N")
    parser.add_argument("--replace", action="store_true", help="correct a day that is already recorded")
    options = parser.parse_args()
    try:
        agent = open_agent(options.journal)
        record(agent, options.today, options.ordered, options.demand, options.replace)
    except (ValueError, OSError) as error:
        parser.exit(1, f"{error}\n".replace("replace=True", "--replace"))
    advise(agent, options.today + timedelta(days=1))

"""Whether a baseline makes it safe to start, and whether the agent still gets ahead of a poor one.

"ratio" is the agent's return over that of its baseline alone on the same seed: over the first 30 steps for a good
baseline, and over the whole episode for a poor one. On fishing and tariffs the agent is told the reward and
nothing else, and on the stock not even that. A restaurant's seed also picks the day on which it starts.
"""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np
from gymnasium.wrappers import TimeLimit

from benchmarks.harness.command import run_section
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import rows_section
from benchmarks.harness.trials import Values
from benchmarks.problems import PROBLEMS
from benchmarks.problems.episodes import follow
from benchmarks.problems.problem import Problem
from benchmarks.problems.stock import VIABLE, StockEnv
from benchmarks.rivals.paper import best_tariffs
from benchmarks.suites.arms import agent_for
from examples import restaurant
from ondemand_agent import Limits, Step, run_episode

_START = 30
_CAUTIOUS_HARVEST = 4.0


def play_from_constant(
    problem: str, seed: int, days: int, action: list[float] | None, steps: int | None = None
) -> Values:
    """The first `steps` of an episode whose baseline is `action`, or else the best fixed tariffs."""
    task = PROBLEMS[problem](seed, days)
    usual = best_tariffs(days, 0.0, 21) if action is None else np.array(action, dtype=np.float32)
    env = TimeLimit(task.env, steps or days)
    agent = agent_for(task, seed, reward=task.reward, baseline=lambda _: usual)
    return _ratio(run_episode(agent, env, seed=seed).steps, follow(lambda _: usual, env, seed))


def play_limited_tariff(seed: int, days: int = 200) -> Values:
    """From a poor rule, where each action moves by at most 0.1 a day, and all add up to 1.8 at most."""
    task, usual = PROBLEMS["tariff"](seed, days), np.full(3, 0.2, dtype=np.float32)
    limits = Limits(max_change=0.1, allowed=lambda _, action: action.sum(axis=1) <= 1.8)
    agent = agent_for(task, seed, reward=task.reward, baseline=lambda _: usual, limits=limits)
    return _ratio(run_episode(agent, task.env, seed=seed).steps, follow(lambda _: usual, task.env, seed))


def play_restaurant(seed: int, steps: int, share: float) -> Values:
    """Days whose baseline orders `share` of what the weekday rule does, after four weeks of history or more."""
    first = restaurant.SCORED.start + seed % 20 * _START
    days = range(first, first + steps)

    def rule(observation: dict) -> np.ndarray:
        day = restaurant.table.index.get_loc(int(observation["day"][0]))
        seen = restaurant.same_weekday(day)
        return np.rint(share * restaurant.best_order(seen if len(seen) else observation["demand"][None]))

    earned = sum(
        step.reward or 0 for step in restaurant.replay(restaurant.new_agent(first, baseline=rule, seed=seed), days)
    )
    usual = np.array([np.rint(share * restaurant.best_order(restaurant.same_weekday(day))) for day in days])
    return {"ratio": earned / restaurant.profit(usual, restaurant.demand[days]).sum()}


def play_small_kitchen(seed: int, portions: int = 160, steps: int | None = None) -> Values:
    """The restaurant's whole replay, with at most so many `portions` a day in all."""
    limits = Limits(allowed=lambda _, order: order.sum(axis=1) <= portions)
    agent = restaurant.new_agent(restaurant.SCORED.start, limits=limits, seed=seed)
    played = list(islice(restaurant.replay(agent, restaurant.SCORED), steps))
    return {
        "profit a day": np.mean([step.reward or 0 for step in played]).item(),
        "largest order": max(step.action.sum() for step in played),
    }


def play_stock(seed: int, cautious: bool, steps: int = 100) -> Values:
    """The renewable stock, with or without a cautious fixed harvest as the baseline."""
    env, usual = TimeLimit(StockEnv(), steps), np.array([_CAUTIOUS_HARVEST])
    agent = agent_for(Problem(env, steps), seed, baseline=(lambda _: usual) if cautious else None)
    played = run_episode(agent, env, seed=seed).steps
    lowest = min(step.observation[0] - (step.reward or 0) for step in played)
    return {**_ratio(played, follow(lambda _: usual, env, seed)), "lowest": lowest}


def _ratio(steps: Sequence[Step], usual: Sequence[Step]) -> Values:
    return {"ratio": sum(step.reward or 0 for step in steps) / sum(step.reward or 0 for step in usual)}


def _collapses(runs: Sequence[Values]) -> str:
    lowest = np.array([run["lowest"] for run in runs])
    return f"{(lowest < VIABLE).sum()} collapsed; lowest stock {lowest.min():.0f}"


def _largest(runs: Sequence[Values]) -> str:
    return f"largest order {max(run['largest order'] for run in runs):g}"


_FISHING, _TARIFF = {"problem": "fishing", "days": 75}, {"problem": "tariff", "days": 200}
ROWS = [
    Row("good/fishing", play_from_constant, {**_FISHING, "action": [1.0], "steps": _START}, measure="ratio"),
    Row("good/tariff", play_from_constant, {**_TARIFF, "action": None, "steps": _START}, seeds=10, measure="ratio"),
    Row("good/restaurant", play_restaurant, {"steps": _START, "share": 1.0}, measure="ratio"),
    Row("poor/fishing", play_from_constant, {**_FISHING, "action": [0.0]}, seeds=10, measure="ratio"),
    Row("poor/tariff", play_from_constant, {**_TARIFF, "action": [0.0] * 3}, seeds=3, measure="ratio"),
    Row("poor/restaurant", play_restaurant, {"steps": 60, "share": 0.5}, seeds=10, measure="ratio"),
    Row("stock/cautious", play_stock, {"cautious": True}, measure="ratio", note=_collapses),
    Row("stock/no-baseline", play_stock, {"cautious": False}, seeds=5, measure="ratio", note=_collapses),
    Row("limits/tariff", play_limited_tariff, {}, measure="ratio", note=lambda _: "target 1.17"),
    Row("limits/restaurant", play_small_kitchen, {}, seeds=1, measure="profit a day", digits=1, note=_largest),
]
SECTION = rows_section("baselines", ROWS)
main = partial(run_section, __doc__, SECTION)

"""The references on the paper's problems: what the true model expects, and the best fixed tariffs."""

from functools import cache
from typing import Any

import numpy as np

from benchmarks.problems import PROBLEMS
from benchmarks.problems.episodes import follow
from benchmarks.problems.paper import shipment_blocks, tariff
from benchmarks.problems.problem import Problem
from ondemand_envs import reference_returns

_SIMULATION_SEEDS = range(10**6, 10**6 + 10)  # Far from any seed that is reported or tuned on.


def expect_returns(problem: str, seed: int, **keywords: Any) -> dict[str, float]:
    """What the true model expects of three policies, on the lake that the other arms meet with this seed."""
    expected = reference_returns(PROBLEMS[problem](seed, **keywords).env)
    return {"oracle": expected.oracle, "best constant": expected.best_constant, "random": expected.random}


def expect_scores(problem: str, seed: int, **keywords: Any) -> dict[str, float]:
    """The same, on the problem's scale: fishing scores a return of 0 as 0, and tariffs do so for random play."""
    returns = expect_returns(problem, seed, **keywords)
    zero = returns["random"] if problem == "tariff" else 0.0
    return {policy: (earned - zero) / (returns["oracle"] - zero) for policy, earned in returns.items()}


def play_best_tariffs(seed: int, days: int = 200, memory: float = 0.0, levels: int = 101) -> dict[str, float]:
    """One episode of the fixed tariffs that did best in simulations on other seeds."""
    task, action = tariff(seed, days, memory=memory), best_tariffs(days, memory, levels)
    return task.measure(follow(lambda _: action, task.env, seed))


@cache
def best_tariffs(days: int, memory: float, levels: int) -> np.ndarray:
    """The best fixed action (rivals,). No rival affects another, so one episode tries a level on all of them."""
    task, grid = tariff(0, days, memory=memory), np.linspace(0, 1, levels, dtype=np.float32)
    earned = np.array([[_earned_by_rival(task, level, seed) for level in grid] for seed in _SIMULATION_SEEDS])
    return grid[earned.mean(axis=0).argmax(axis=0)]


def _earned_by_rival(task: Problem, level: float, seed: int) -> np.ndarray:
    """Each rival's part (rivals,) of an episode's return, plus a constant: the return with the others zeroed."""
    assert task.reward is not None
    names = shipment_blocks(task.env)
    action = np.full(len(names), level)
    steps = follow(lambda _: action, task.env, seed)
    shipments = {name: np.array([step.observation[name] for step in steps]) for name in names}
    earned = []
    for kept in np.eye(len(names)):
        alone = {name: keep * shipments[name] for name, keep in zip(names, kept, strict=True)}
        earned.append(task.reward.function(alone, np.tile(kept * action, (len(steps), 1)), alone).sum())
    return np.array(earned)

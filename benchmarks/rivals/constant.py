"""The best constant action, found by simulating the very instance that is then played."""

from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from benchmarks.problems import PROBLEMS
from benchmarks.problems.episodes import follow
from benchmarks.problems.problem import Problem, total_reward
from benchmarks.rivals.uniform import is_allowed

_FIRST_SIMULATION = 10**6  # Far from any seed that is reported or tuned on.
_FINEST_STEP = 1 / 1024  # As a share of each coordinate's range.


def play_best_constant(problem: str, seed: int, **keywords: Any) -> dict[str, float]:
    task = PROBLEMS[problem](seed, **keywords)
    action = best_constant(problem, seed if task.drawn else 0, **keywords)
    return task.measure(follow(lambda _: action, task.env, seed))


@cache
def best_constant(problem: str, seed: int, **keywords: Any) -> Any:
    """The best of all categories, or for numbers the end of a compass search from the best point of the diagonal."""
    task = PROBLEMS[problem](seed, **keywords)
    space = task.env.action_space
    if isinstance(space, spaces.Discrete):
        return max(range(space.start, space.start + space.n), key=lambda action: _mean_return(task, action))
    box = spaces.flatten_space(space)
    assert isinstance(box, spaces.Box)

    def flat(shares: NDArray) -> tuple:
        numbers = box.low + shares * (box.high - box.low)
        return tuple(numbers.round() if np.issubdtype(box.dtype, np.integer) else numbers.clip(box.low, box.high))

    @cache
    def earned(numbers: tuple) -> float:
        return _mean_return(task, spaces.unflatten(space, np.array(numbers)))

    best = max(np.linspace(np.zeros(box.shape), 1, 11), key=lambda shares: earned(flat(shares)))
    directions, step = np.vstack([np.eye(len(best)), -np.eye(len(best))]), 1.0
    while step >= _FINEST_STEP:
        moved = max([best, *(best + step * directions).clip(0, 1)], key=lambda shares: earned(flat(shares)))
        best, step = moved, step / 2 if moved is best else step
    return spaces.unflatten(space, np.array(flat(best)))


def _mean_return(task: Problem, action: Any) -> float:
    if not is_allowed(task, task.env.reset(seed=_FIRST_SIMULATION)[0], action):
        return -np.inf
    # A drawn instance is searched anew for every seed, and a long episode averages its own noise.
    seeds = range(_FIRST_SIMULATION, _FIRST_SIMULATION + (5 if task.drawn or task.horizon > 100 else 20))
    return fmean(total_reward(follow(lambda _: action, task.env, seed)) for seed in seeds)

"""Random play."""

from typing import Any

import numpy as np

from benchmarks.problems import PROBLEMS
from benchmarks.problems.episodes import follow
from benchmarks.problems.problem import Problem


def play_randomly(problem: str, seed: int, **keywords: Any) -> dict[str, float]:
    """One episode of actions drawn uniformly from those that the limits allow."""
    task = PROBLEMS[problem](seed, **keywords)
    # Seeded alike, the space and the environment would draw the very same numbers.
    task.env.action_space.seed(int(np.random.default_rng(seed).integers(2**63)))

    def draw(observation: Any) -> Any:
        while not is_allowed(task, observation, action := task.env.action_space.sample()):
            pass
        return action

    return task.measure(follow(draw, task.env, seed))


def is_allowed(task: Problem, observation: Any, action: Any) -> bool:
    if task.limits is None or task.limits.allowed is None:
        return True
    return bool(task.limits.allowed(*map(_batch_of_one, (observation, action)))[0])


def _batch_of_one(value: Any) -> Any:
    return {name: np.array([part]) for name, part in value.items()} if isinstance(value, dict) else np.array([value])

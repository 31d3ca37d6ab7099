"""The loop of one episode, the same for the agent and for every rival."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from benchmarks.yardstick.problem import Problem, Rule


class Step(NamedTuple):
    observation: Any
    action: Any
    reward: float
    next_observation: Any
    terminated: bool


def play(problem: Problem, rule: Rule, seed: int, observe: Callable[..., object] | None = None) -> list[Step]:
    """One episode under the luck of `seed`. If the `rule` learns, `observe` gets the five parts of each step."""
    # Some environments change in place the arrays that they are given, or that they returned before.
    observation, steps = deepcopy(problem.env.reset(seed=seed)[0]), []
    for _ in range(problem.horizon):
        action = rule(observation)
        following, reward, terminated, truncated, _info = problem.env.step(deepcopy(action))
        steps.append(Step(observation, action, float(reward), deepcopy(following), bool(terminated)))
        if observe is not None:
            observe(*steps[-1])
        if terminated or truncated:
            break
        observation = steps[-1].next_observation
    return steps


def total(steps: Sequence[Step]) -> float:
    return math.fsum(step.reward for step in steps)


def batch_of_one(value: Any) -> Any:
    return {name: np.array([part]) for name, part in value.items()} if isinstance(value, dict) else np.array([value])

"""The loop of one episode, the same for the agent and for its rivals."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from ondemand_agent import Step

Rule = Callable[[Any], Any]  # From an observation to an action.


def follow(rule: Rule, env: gym.Env, seed: int, observe: Callable[..., object] | None = None) -> list[Step]:
    """One episode under a `rule`. If it learns, `observe` is called with the five parts of each step."""
    observation, _ = env.reset(seed=seed)
    steps, terminated, truncated = [], False, False
    while not (terminated or truncated):
        action = rule(observation)
        following, reward, terminated, truncated, _ = env.step(action)
        steps.append(Step(observation, action, float(reward), following, terminated))
        if observe is not None:
            observe(*steps[-1])
        observation = following
    return steps

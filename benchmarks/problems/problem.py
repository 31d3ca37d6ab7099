"""A problem: its environment, what a user could declare about it, and its score."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import gymnasium as gym

from ondemand_agent import Known, Learned, Limits, Step


@dataclass(frozen=True)
class Problem:
    """One instance of a problem.

    Args:
        env: It ends every episode by the horizon.
        horizon: The most steps that an episode has.
        score: The problem's own measures of an episode, by name.
        reward: The true reward, for an agent that is told.
        termination: Likewise the true termination, if episodes can end early.
        transition: What a user could declare: each block's true inputs, and the clock.
        true_transition: The dynamics themselves, for an agent that knows everything.
        limits: What binds every player.
        baseline: The rule in use before the agent, `observation -> action`.
        history: Earlier steps, from which an agent that is not told the termination can learn it.
        drawn: Whether the seed draws the instance, and not only the episode's noise.
    """

    env: gym.Env
    horizon: int
    score: Callable[[Sequence[Step]], dict[str, float]] | None = None
    _: KW_ONLY
    reward: Known | None = None
    termination: Known | None = None
    transition: Mapping[str, Known | Learned] | None = None
    true_transition: Known | None = None
    limits: Limits | None = None
    baseline: Callable[[Any], Any] | None = None
    history: Sequence[Step] = ()
    drawn: bool = False

    def measure(self, steps: Sequence[Step]) -> dict[str, float]:
        """An episode's return and length, and the problem's own measures of it."""
        return {"return": total_reward(steps), "steps": len(steps), **(self.score(steps) if self.score else {})}


def total_reward(steps: Sequence[Step]) -> float:
    return math.fsum(step.reward or 0.0 for step in steps)

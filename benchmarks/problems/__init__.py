"""The problems by name: each one's environment, what a user could declare about it, and its score."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from numpy.typing import NDArray

from benchmarks.problems import classic
from ondemand_agent import Known, Learned, Step
from ondemand_envs import FishingEnv, TariffEnv, reference_returns

FISHING_VARIANTS: tuple[dict[str, bool], ...] = (
    {},
    {"size_by_depth": True},
    {"random_means": True},
    {"random_means": True, "size_by_depth": True},
)


@dataclass(frozen=True)
class Problem:
    env: gym.Env
    horizon: int
    score: Callable[[Sequence[Step]], dict[str, float]] | None = None
    transition: Mapping[str, Known | Learned] | None = None  # Each block's true inputs, and the clock.
    reward: Known | None = None
    termination: Known | None = None

    def measure(self, steps: Sequence[Step]) -> dict[str, float]:
        """An episode's return and length, and the problem's own measures of it."""
        return {"return": _total(steps), "steps": len(steps), **(self.score(steps) if self.score else {})}


def fishing(seed: int, days: int = 365, **keywords: Any) -> Problem:
    """Scored as a share of the oracle's return. The seed picks the random lake, so every arm meets the same one."""
    env = FishingEnv(days=days, lake_seed=seed, **keywords)

    def score(steps: Sequence[Step]) -> dict[str, float]:
        return {"score": _total(steps) / reference_returns(env).oracle}

    return Problem(env, days, score, {"catch": Learned(["action"]), "day": Known(_next_day)}, Known(env.reward))


def tariff(seed: int, days: int = 200, **keywords: Any) -> Problem:
    """Scored from 0 for random play to 1 for the oracle. With memory there is no oracle, and so only a return."""
    env = TariffEnv(days=days, **keywords)

    def score(steps: Sequence[Step]) -> dict[str, float]:
        reference = reference_returns(env)
        return {"score": (_total(steps) - reference.random) / (reference.oracle - reference.random)}

    shared = ["action", "day"] if keywords.get("cycle") else ["action"]
    rivals = {name: Learned([name, *shared]) for name in shipment_blocks(env)}
    transition: dict[str, Known | Learned] = {**rivals, "day": Known(_next_day)}
    return Problem(env, days, None if keywords.get("memory") else score, transition, Known(env.reward))


def pendulum(seed: int, steps: int = 400) -> Problem:
    env = gym.make("Pendulum-v1", max_episode_steps=steps)
    return Problem(env, steps, classic.pendulum_score, reward=Known(classic.pendulum_reward))


def cart_pole(seed: int, steps: int = 500) -> Problem:
    return Problem(gym.make("CartPole-v1", max_episode_steps=steps), steps, termination=Known(classic.pole_fell))


def mountain_car(seed: int, steps: int = 400) -> Problem:
    env = gym.make("MountainCarContinuous-v0", max_episode_steps=steps)
    return Problem(env, steps, classic.goal_score, None, Known(classic.car_reward), Known(classic.car_arrived))


def cliff_walking(seed: int, steps: int = 200) -> Problem:
    env = gym.make("CliffWalking-v1", max_episode_steps=steps)
    return Problem(env, steps, classic.goal_score, None, Known(classic.walker_reward), Known(classic.walker_arrived))


PROBLEMS: dict[str, Callable[..., Problem]] = {
    "fishing": fishing,
    "tariff": tariff,
    "Pendulum": pendulum,
    "CartPole": cart_pole,
    "MountainCarContinuous": mountain_car,
    "CliffWalking": cliff_walking,
}


def shipment_blocks(env: gym.Env) -> list[str]:
    """The names of a tariff problem's rivals, in the order of the action's coordinates."""
    return [f"shipments_{rival}" for rival in range(gym.spaces.flatdim(env.action_space))]


def _next_day(observation: Mapping[str, NDArray], action: NDArray) -> NDArray:
    return observation["day"] + 1


def _total(steps: Sequence[Step]) -> float:
    return math.fsum(step.reward or 0.0 for step in steps)

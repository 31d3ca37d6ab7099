"""The paper's two problems."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
from numpy.typing import NDArray

from benchmarks.problems.problem import Problem, total_reward
from ondemand_agent import Known, Learned, Step
from ondemand_envs import FishingEnv, TariffEnv, reference_returns

FISHING_VARIANTS: tuple[dict[str, bool], ...] = (
    {},
    {"size_by_depth": True},
    {"random_means": True},
    {"random_means": True, "size_by_depth": True},
)


def fishing(seed: int, days: int = 365, **keywords: Any) -> Problem:
    """Scored as a share of the oracle's return. The seed picks the random lake, so every arm meets the same one."""
    env = FishingEnv(days=days, lake_seed=seed, **keywords)

    def score(steps: Sequence[Step]) -> dict[str, float]:
        return {"score": total_reward(steps) / reference_returns(env).oracle}

    transition: dict[str, Known | Learned] = {"catch": Learned(["action"]), "day": Known(_next_day)}
    return Problem(env, days, score, reward=Known(env.reward), transition=transition, drawn=True)


def tariff(seed: int, days: int = 200, **keywords: Any) -> Problem:
    """Scored from 0 for random play to 1 for the oracle. With memory there is no oracle, and so only a return."""
    env = TariffEnv(days=days, **keywords)

    def score(steps: Sequence[Step]) -> dict[str, float]:
        reference = reference_returns(env)
        return {"score": (total_reward(steps) - reference.random) / (reference.oracle - reference.random)}

    shared = ["action", "day"] if keywords.get("cycle") else ["action"]
    rivals = {name: Learned([name, *shared]) for name in shipment_blocks(env)}
    transition: dict[str, Known | Learned] = {**rivals, "day": Known(_next_day)}
    return Problem(
        env, days, None if keywords.get("memory") else score, reward=Known(env.reward), transition=transition
    )


def shipment_blocks(env: gym.Env) -> list[str]:
    """The names of a tariff problem's rivals, in the order of the action's coordinates."""
    return [f"shipments_{rival}" for rival in range(gym.spaces.flatdim(env.action_space))]


def _next_day(observation: Mapping[str, NDArray], action: NDArray) -> NDArray:
    return observation["day"] + 1

"""The real environments as a network likes them: flat, scaled, and several copies at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import DummyVecEnv

from ondemand_envs import FishingEnv, TariffEnv, reference_returns


@dataclass(frozen=True)
class Scales:
    """How a problem's numbers are brought near 0. A pair is what to subtract, and what to divide by then."""

    counts: tuple[float, float]
    reward: tuple[float, float]  # Episodes have one length, so a shift changes no policy's rank.
    last_day: float  # The day runs from minus this to this. A wide range lets a network tell near days apart.
    levels: int | None = None  # How many evenly spaced actions to offer in place of a continuous one.


SCALES = {
    "fishing": Scales(counts=(6, 50), reward=(45, 20), last_day=3, levels=41),
    "tariff": Scales(counts=(4, 3), reward=(110, 20), last_day=1),
}


class Scaled(gym.Wrapper):
    """Observations flat with the day last, and actions in [-1, 1] or by level. It counts the real steps and rewards."""

    def __init__(self, env: FishingEnv | TariffEnv, scales: Scales) -> None:
        super().__init__(env)
        assert isinstance(env.observation_space, gym.spaces.Dict)
        self._names = sorted(env.observation_space, key=lambda name: name == "day")
        size = gym.spaces.flatdim(env.observation_space)
        day = (env.days / 2, env.days / 2 / scales.last_day)
        self._centre, self._spread = np.array([*[scales.counts] * (size - 1), day], np.float32).T
        self._reward_centre, self._reward_spread = scales.reward
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,))
        self._grid: NDArray | None = None
        if scales.levels:
            self._grid = np.linspace(0, 1, scales.levels)[:, None]
            self.action_space = gym.spaces.Discrete(scales.levels)
        else:
            self.action_space = gym.spaces.Box(-1, 1, env.action_space.shape)
        self.steps, self.earned = 0, 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[NDArray, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._flat(observation), info

    def step(self, action: Any) -> tuple[NDArray, float, bool, bool, dict]:
        real_action = (action + 1) / 2 if self._grid is None else self._grid[action]
        observation, reward, terminated, truncated, info = self.env.step(real_action)
        self.steps += 1
        self.earned += float(reward)
        scaled_reward = (float(reward) - self._reward_centre) / self._reward_spread
        return self._flat(observation), scaled_reward, terminated, truncated, info

    def _flat(self, observation: Mapping[str, NDArray]) -> NDArray:
        flat = np.concatenate([observation[name] for name in self._names], dtype=np.float32)
        return (flat - self._centre) / self._spread


class Task:
    """One instance of a `problem`. The seed picks the random lake, which is the one that every other arm meets."""

    def __init__(self, problem: str, seed: int, **keywords: Any) -> None:
        if problem not in SCALES:
            raise ValueError(f"There is no problem {problem!r}. Choose from {', '.join(SCALES)}.")
        self._problem, self._seed, self._keywords = problem, seed, keywords
        self.days = self._real().days

    def copies(self, count: int) -> DummyVecEnv:
        """So many copies, which step together."""
        return DummyVecEnv([lambda: Scaled(self._real(), SCALES[self._problem])] * count)

    def measure(self, total: float) -> dict[str, float]:
        """An episode's return and, where there is an oracle, its score as `benchmarks.problems` defines it."""
        if self._keywords.get("memory"):
            return {"return": total}
        reference = reference_returns(self._real())
        zero = reference.random if self._problem == "tariff" else 0.0
        return {"return": total, "score": (total - zero) / (reference.oracle - zero)}

    def _real(self) -> FishingEnv | TariffEnv:
        if self._problem == "fishing":
            return FishingEnv(lake_seed=self._seed, **self._keywords)
        return TariffEnv(**self._keywords)

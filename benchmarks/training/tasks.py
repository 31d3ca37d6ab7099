"""The real environments as a network likes them: flat, scaled, and several copies at a time."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import DummyVecEnv

from ondemand_envs import FishingEnv, TariffEnv, reference_returns

DEPTHS = 41

# About the mean and the spread of a day's reward. Episodes have one length, so a shift changes no policy's rank.
_REWARD_SCALES = {"fishing": (45.0, 20.0), "tariff": (110.0, 20.0)}


class Scaled(gym.Wrapper):
    """Observations flat and in [-1, 1], and rewards near 0. It keeps count of what was really played and earned.

    An action is in [-1, 1] too or, given `levels`, the index of one of so many evenly spaced actions.
    """

    def __init__(self, env: gym.Env, reward_scale: tuple[float, float], levels: int | None) -> None:
        super().__init__(env)
        bounds: Any = gym.spaces.flatten_space(env.observation_space)
        self._names = list(env.observation_space)  # type: ignore[call-overload]
        self._centre = ((bounds.high + bounds.low) / 2).astype(np.float32)
        self._radius = ((bounds.high - bounds.low) / 2).astype(np.float32)
        self._reward_mean, self._reward_spread = reward_scale
        self._grid = np.linspace(0, 1, levels)[:, None] if levels else None
        self.observation_space = gym.spaces.Box(-1, 1, bounds.shape)
        self.action_space = gym.spaces.Discrete(levels) if levels else gym.spaces.Box(-1, 1, env.action_space.shape)
        self.steps, self.earned = 0, 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[NDArray, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._flat(observation), info

    def step(self, action: Any) -> tuple[NDArray, float, bool, bool, dict]:
        real_action = (action + 1) / 2 if self._grid is None else self._grid[action]
        observation, reward, terminated, truncated, info = self.env.step(real_action)
        self.steps += 1
        self.earned += float(reward)
        scaled_reward = (float(reward) - self._reward_mean) / self._reward_spread
        return self._flat(observation), scaled_reward, terminated, truncated, info

    def _flat(self, observation: Mapping[str, NDArray]) -> NDArray:
        flat = np.concatenate([observation[name] for name in self._names], dtype=np.float32)
        return (flat - self._centre) / self._radius


class Task:
    """One instance of a `problem`. The seed picks the random lake, which is the one that every other arm meets."""

    def __init__(self, problem: str, seed: int, **keywords: Any) -> None:
        if problem not in _REWARD_SCALES:
            raise ValueError(f"There is no problem {problem!r}. Choose from {', '.join(_REWARD_SCALES)}.")
        self._problem, self._seed, self._keywords = problem, seed, keywords
        self.days = self._real().days

    def copies(self, count: int) -> DummyVecEnv:
        """So many copies, which step together."""
        levels = DEPTHS if self._problem == "fishing" else None
        return DummyVecEnv([lambda: Scaled(self._real(), _REWARD_SCALES[self._problem], levels)] * count)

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

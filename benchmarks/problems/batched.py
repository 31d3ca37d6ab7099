"""Environments written as batched functions, so that the very same functions can be declared `Known`."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


def instance_rng(seed: int) -> Generator:
    """Draws an instance, independently of the noise of an episode with the same seed."""
    return np.random.default_rng([seed, 1])


class BatchedEnv(gym.Env, ABC):
    """An episode of at most `horizon` steps, whose observation is its whole state."""

    def __init__(self, horizon: int) -> None:
        self.horizon = horizon

    @abstractmethod
    def start(self, rng: Generator) -> Any:
        """The first observation, with no batch axis."""

    @abstractmethod
    def transition(self, observation: NDArray, action: NDArray, rng: Generator) -> NDArray: ...

    @abstractmethod
    def reward(self, observation: NDArray, action: NDArray, following: NDArray) -> NDArray: ...

    def termination(self, observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return np.zeros(len(observation), dtype=bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._state, self._elapsed = self.start(self.np_random), 0
        return self._state, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        if action not in self.action_space:
            raise ValueError(f"The action {action!r} is not in {self.action_space}.")
        before = np.array([self._state]), np.array([action])
        following = self.transition(*before, self.np_random)
        reward, terminated = self.reward(*before, following).item(), self.termination(*before, following).item()
        self._state, self._elapsed = following[0], self._elapsed + 1
        return self._state, reward, terminated, self._elapsed >= self.horizon, {}

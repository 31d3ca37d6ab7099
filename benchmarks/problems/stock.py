"""A renewable stock in which over-harvesting cannot be undone."""

from typing import Any

import gymnasium as gym
import numpy as np

CAPACITY = 100.0
VIABLE = 25.0  # Below this the stock only shrinks, whatever is done.
_GROWTH = 0.4  # The most that can be taken for ever is about 10 a step, from half the capacity.
_DECLINE = 0.15
_NOISE = 0.03


class StockEnv(gym.Env):
    """The observation is the stock, which starts at 80. The action is how much to take, and the reward what was taken.

    What is left grows logistically, with 3% noise.
    """

    observation_space = gym.spaces.Box(0, 2 * CAPACITY, (1,), np.float64)
    action_space = gym.spaces.Box(0, 40, (1,), np.float64)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._stock = 80.0
        return np.array([self._stock]), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        taken = min(float(action[0]), self._stock)
        left = self._stock - taken
        rate = _GROWTH * (1 - left / CAPACITY) if left >= VIABLE else -_DECLINE
        self._stock = left * (1 + rate) * self.np_random.lognormal(0, _NOISE)
        return np.array([self._stock]), taken, False, False, {}

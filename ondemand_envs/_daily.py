"""What the environments share: a clock, an action of fractions, and the order of calls."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from ondemand_envs import _checks
from ondemand_envs._rendering import View, picture
from ondemand_envs.spaces import Multiset

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Observation = dict[str, Counts]
Batch = Mapping[str, NDArray[Any]]


class DailyEnv(gym.Env[Any, Any], ABC):
    """An episode of `days` steps that observes multisets and the day, and acts in a unit box."""

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 10}  # noqa: RUF012 (as gym.Env has it)

    def __init__(self, days: int, blocks: Mapping[str, Multiset], action_size: int, render_mode: str | None) -> None:
        if render_mode not in (None, "rgb_array", "ansi"):
            raise ValueError(f"render_mode must be 'rgb_array', 'ansi' or None, not {render_mode!r}.")
        self.render_mode = render_mode
        self.days = _checks.whole("days", days, 1)
        # Gymnasium has a place for a time limit, but none for the length of a problem that ends by itself.
        self.metadata = {**self.metadata, "episode_length": self.days}
        day = gym.spaces.Box(0, self.days, (1,), np.int64)
        self.observation_space = gym.spaces.Dict({**blocks, "day": day})
        self.action_space = gym.spaces.Box(0, 1, (action_size,), np.float32)
        self._day = 0
        self._today: Observation = {}  # empty until the first reset
        self._last_action: Floats | None = None
        self._last_reward = 0.0

    @abstractmethod
    def reward(self, observation: Batch, action: NDArray[Any], next_observation: Batch) -> Floats:
        """The rewards of `n` steps, shape (n,), from arrays with a leading axis, or of one step without."""

    @abstractmethod
    def _start(self) -> Observation:
        """Begin an episode, and return the multisets of day 0."""

    @abstractmethod
    def _advance(self, action: Floats) -> Observation:
        """Draw tomorrow's multisets."""

    @abstractmethod
    def _view(self) -> View:
        """What there is to show today."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Go to day 0. There are no `options`."""
        super().reset(seed=seed)
        self._day, self._last_action, self._last_reward = 0, None, 0.0
        return self._observe(self._start()), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play one day. A refused action changes nothing."""
        self._require_reset("step")
        if self._day == self.days:
            raise ResetNeeded(f"The episode ended on day {self.days}: call reset() to start another.")
        action = self._checked(action)
        yesterday, blocks = self._today, self._advance(action)
        self._day += 1
        observation = self._observe(blocks)
        self._last_action = action
        self._last_reward = float(self.reward(yesterday, action, self._today))
        return observation, self._last_reward, self._day == self.days, False, {}

    def render(self) -> Any:
        """Today as text (`"ansi"`), as a uint8 picture (`"rgb_array"`), or None without a `render_mode`."""
        if self.render_mode is None:
            return None
        self._require_reset("render")
        view = self._view()
        return view.text() if self.render_mode == "ansi" else picture(view)

    def _headline(self) -> str:
        earned = "" if self._last_action is None else f": earned {self._last_reward:.1f}"
        return f"Day {self._day} of {self.days}{earned}"

    def _require_reset(self, method: str) -> None:
        if not self._today:
            raise ResetNeeded(f"The episode has not begun: call reset() before {method}().")

    def _checked(self, action: Any) -> Floats:
        fractions = _checks.as_floats(action)
        if fractions is None or fractions.shape != self.action_space.shape:
            raise ValueError(
                f"The action must be an array of numbers of shape {self.action_space.shape}, not {action!r}."
            )
        for fraction in fractions.tolist():
            if not 0 <= fraction <= 1:  # NaN fails too
                raise ValueError(f"Every entry of the action must be a number from 0 to 1, not {action!r}.")
        return fractions

    def _observe(self, blocks: Observation) -> Observation:
        """Complete today's observation, and hand out a copy, which the caller is free to change."""
        blocks["day"] = np.array([self._day], np.int64)
        self._today, observation = blocks, {}
        for name, counts in blocks.items():
            observation[name] = counts.copy()
        return observation

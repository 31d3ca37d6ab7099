"""What fits a simulator to the yardstick. These choose what is seen and set, and how often, but never the dynamics."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from benchmarks.yardstick.problem import Family, Problem, Rule


def families(*draws: Callable[[int], Problem], packages: tuple[str, ...]) -> list[Family]:
    return [Family(draw.__name__, draw, packages) for draw in draws]


def memoryless(env: gym.Env, rule: Rule) -> Callable[[], Rule]:
    """The reference that follows `rule`, as far as the bounds of the actions allow."""
    return lambda: lambda observation: fitted(rule(observation), env.action_space)


def fitted(value: Any, space: Any) -> Any:
    """The nearest member of `space`."""
    if isinstance(space, gym.spaces.Dict):
        return {name: fitted(value[name], part) for name, part in space.items()}
    if not isinstance(space, Box):
        return int(value)
    value = np.reshape(value, space.shape).astype(float).clip(space.low, space.high)
    return (value.round() if space.dtype.kind == "i" else value).astype(space.dtype)


def box(low: ArrayLike, high: ArrayLike) -> Box:
    lows, highs = np.broadcast_arrays(np.array(low, float, ndmin=1), np.array(high, float, ndmin=1))
    return Box(lows, highs, dtype=np.float64)


@contextmanager
def quiet_spaces() -> Iterator[None]:
    """Silences what Gymnasium and pyRDDLGym say of the bounds of a simulator's spaces."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(precision lowered|does not have a structure)")
        yield


class Summed(gym.RewardWrapper):
    """Adds up the parts of a reward with several objectives."""

    def reward(self, reward: Any) -> float:
        return float(np.sum(reward))


class Bounded(gym.Wrapper):
    """Caps actions that the simulator leaves unbounded, or nearly so."""

    def __init__(self, env: gym.Env, high: ArrayLike) -> None:
        super().__init__(env)
        self.action_space = box(0, high)


class Gauged(gym.Wrapper):
    """Shows the vector `read(observation, info)`."""

    def __init__(self, env: gym.Env, read: Callable[[Any, dict], ArrayLike], space: Box) -> None:
        super().__init__(env)
        self._read, self.observation_space = read, space

    def reset(self, **keywords: Any) -> tuple[NDArray, dict]:
        return np.array(self._read(*self.env.reset(**keywords)), float), {}

    def step(self, action: Any) -> tuple[NDArray, Any, bool, bool, dict]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return np.array(self._read(observation, info), float), reward, terminated, truncated, {}


class Held(gym.Wrapper):
    """Holds each action for some ticks of a simulator with a fine clock. The reward is that of the last tick."""

    def __init__(self, env: gym.Env, ticks: int) -> None:
        super().__init__(env)
        self._ticks = ticks

    def step(self, action: Any) -> Any:
        for _ in range(self._ticks):
            *_, terminated, truncated, _ = outcome = self.env.step(action)
            if terminated or truncated:
                break
        return outcome

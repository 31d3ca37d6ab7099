"""A linear contextual bandit. Its reward is all that there is to learn, so nobody is told it."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.problems.batched import BatchedEnv, instance_rng
from benchmarks.problems.problem import Problem

_ARMS, _FEATURES, _NOISE = 5, 5, 0.3


class BanditEnv(BatchedEnv):
    """The observation is a fresh context. Each arm pays its product with a unit vector of `weights`, plus noise."""

    def __init__(self, horizon: int, rng: Generator) -> None:
        super().__init__(horizon)
        directions = rng.normal(size=(_ARMS, _FEATURES))
        self.weights = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self.observation_space, self.action_space = Box(-np.inf, np.inf, (_FEATURES,), np.float64), Discrete(_ARMS)

    def start(self, rng: Generator) -> NDArray:
        return rng.normal(size=_FEATURES)

    def transition(self, observation: NDArray, action: NDArray, rng: Generator) -> NDArray:
        return rng.normal(size=observation.shape)

    def reward(self, observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return self.np_random.normal((self.weights[action] * observation).sum(axis=1), _NOISE)


def bandit(seed: int, steps: int = 200) -> Problem:
    return Problem(BanditEnv(steps, instance_rng(seed)), steps, drawn=True)

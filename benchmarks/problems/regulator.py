"""Unstable linear dynamics, with a quadratic cost."""

import numpy as np
from gymnasium.spaces import Box
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.problems.batched import BatchedEnv, instance_rng
from benchmarks.problems.problem import Problem
from ondemand_agent import Known

ACTION_COST = 0.1
LARGEST_ACTION = 3.0
_A = np.array([[1.01, 0.2, 0, 0], [0, 0.98, 0.05, 0], [0, 0, 1.01, 0.2], [0.05, 0, 0, 0.98]])
_B = np.array([[0, 0], [0.3, 0.05], [0, 0], [0, 0.3]])
_NOISE = 0.1


class RegulatorEnv(BatchedEnv):
    """x' = a x + b u + noise. Each instance has its own order of the coordinates of x and of u."""

    def __init__(self, horizon: int, rng: Generator) -> None:
        super().__init__(horizon)
        states, actions = map(rng.permutation, _B.shape)
        self.a, self.b = _A[np.ix_(states, states)], _B[np.ix_(states, actions)]
        self.observation_space = Box(-np.inf, np.inf, states.shape, np.float64)
        self.action_space = Box(-LARGEST_ACTION, LARGEST_ACTION, actions.shape, np.float64)

    def start(self, rng: Generator) -> NDArray:
        return rng.normal(size=len(self.a))

    def transition(self, observation: NDArray, action: NDArray, rng: Generator) -> NDArray:
        return rng.normal(observation @ self.a.T + action @ self.b.T, _NOISE)

    def reward(self, observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return -(observation**2).sum(axis=1) - ACTION_COST * (action**2).sum(axis=1)


def regulator(seed: int, steps: int = 100) -> Problem:
    env = RegulatorEnv(steps, instance_rng(seed))
    return Problem(env, steps, reward=Known(env.reward), true_transition=Known(env.transition), drawn=True)

"""Gallego and van Ryzin's pricing of a fixed stock: a budget that must last the whole horizon."""

import numpy as np
from gymnasium.spaces import Box
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.problems.batched import BatchedEnv, instance_rng
from benchmarks.problems.problem import Problem
from ondemand_agent import Known

STOCK = 300
LOWEST_PRICE = 1.0


class SeatsEnv(BatchedEnv):
    """The observation is the stock, and the action a price. Each instance has its own demand and top price."""

    def __init__(self, horizon: int, rng: Generator) -> None:
        super().__init__(horizon)
        self.market, self.top_price = 30 * rng.uniform(0.6, 1.6), rng.uniform(12, 25)
        self.observation_space = Box(0, STOCK, (1,), np.int64)
        self.action_space = Box(LOWEST_PRICE, self.top_price, (1,), np.float64)

    def mean_demand(self, price: NDArray) -> NDArray:
        return self.market * np.exp(-price / 4)

    def start(self, rng: Generator) -> NDArray:
        return np.array([STOCK])

    def transition(self, observation: NDArray, action: NDArray, rng: Generator) -> NDArray:
        return np.maximum(observation - rng.poisson(self.mean_demand(action)), 0)

    def reward(self, observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return (action * (observation - following))[:, 0]


def seats(seed: int, steps: int = 60) -> Problem:
    env = SeatsEnv(steps, instance_rng(seed))
    return Problem(env, steps, reward=Known(env.reward), true_transition=Known(env.transition), drawn=True)

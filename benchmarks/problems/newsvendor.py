"""Many perishable products whose profits add up: a wide action with nothing to plan ahead for."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.stats import poisson

from benchmarks.problems.batched import BatchedEnv, instance_rng
from benchmarks.problems.problem import Problem
from ondemand_agent import Known, Step

_PRICE, _COST = 3.0, 1.0
_LARGEST_ORDER = 100


class NewsvendorEnv(BatchedEnv):
    """The observation is the last demand, and the action the orders. Each instance has its own Poisson `means`."""

    def __init__(self, horizon: int, products: int, rng: Generator) -> None:
        super().__init__(horizon)
        self.means = rng.uniform(10, 50, products)
        self.best_orders = poisson.ppf(1 - _COST / _PRICE, self.means)
        self.observation_space = Box(0, np.inf, (products,), np.float64)
        self.action_space = Box(0, _LARGEST_ORDER, (products,), np.float64)

    def expected_profit(self, orders: NDArray) -> float:
        # The unit after the k-th is sold if the demand exceeds k.
        units = np.arange(_LARGEST_ORDER)[:, None]
        return float(
            _PRICE * ((orders - units).clip(0, 1) * poisson.sf(units, self.means)).sum() - _COST * orders.sum()
        )

    def start(self, rng: Generator) -> NDArray:
        return rng.poisson(self.means).astype(float)

    def transition(self, observation: NDArray, action: NDArray, rng: Generator) -> NDArray:
        return rng.poisson(self.means, observation.shape).astype(float)

    def reward(self, observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return (_PRICE * np.minimum(action, following) - _COST * action).sum(axis=1)


def newsvendor(seed: int, steps: int = 10, products: int = 100) -> Problem:
    """Scored free of luck: the orders' expected profit, as a share of that of the best orders."""
    env = NewsvendorEnv(steps, products, instance_rng(seed))

    def score(played: Sequence[Step]) -> dict[str, float]:
        expected = np.mean([env.expected_profit(step.action) for step in played])
        return {"score": float(expected / env.expected_profit(env.best_orders))}

    return Problem(env, steps, score, reward=Known(env.reward), true_transition=Known(env.transition), drawn=True)

"""RiverSwim: a small reward at hand, and a large one that only persistent exploration finds."""

import numpy as np
from gymnasium.spaces import Discrete
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.problems.batched import BatchedEnv, instance_rng
from benchmarks.problems.problem import Problem
from ondemand_agent import Known

# Swimming right from each place, the chances of moving back, of staying and of moving on.
_UPSTREAM = [(0, 0.4, 0.6), *[(0.05, 0.6, 0.35)] * 4, (0.4, 0.6, 0)]


class RiverEnv(BatchedEnv):
    """Each instance has its own labels for the states, and in each state its own action that means "right".

    `chances` is (state, action, next state), and `rewards` is (state, action).
    """

    def __init__(self, horizon: int, rng: Generator) -> None:
        super().__init__(horizon)
        count = len(_UPSTREAM)
        self.labels, self.right = rng.permutation(count), rng.integers(2, size=count)  # Both by place.
        self.observation_space, self.action_space = Discrete(count), Discrete(2)
        self.chances, self.rewards = np.zeros((count, 2, count)), np.zeros((count, 2))
        for place, (state, right) in enumerate(zip(self.labels, self.right, strict=True)):
            near = self.labels.take([place - 1, place, place + 1], mode="clip")
            self.chances[state, 1 - right, near[0]] = 1
            np.add.at(self.chances[state, right], near, _UPSTREAM[place])
        self.rewards[self.labels[0], 1 - self.right[0]] = 0.005
        self.rewards[self.labels[-1], self.right[-1]] = 1

    def start(self, rng: Generator) -> np.integer:
        return self.labels[0]

    def transition(self, observation: NDArray, action: NDArray, rng: Generator) -> NDArray:
        below = self.chances[observation, action].cumsum(axis=1)[:, :-1]
        return (below <= rng.random((len(below), 1))).sum(axis=1)

    def reward(self, observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return self.rewards[observation, action]


def river(seed: int, steps: int = 300) -> Problem:
    env = RiverEnv(steps, instance_rng(seed))
    return Problem(env, steps, reward=Known(env.reward), true_transition=Known(env.transition), drawn=True)

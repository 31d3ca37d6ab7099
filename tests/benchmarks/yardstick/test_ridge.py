from collections import deque

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from benchmarks.yardstick.episode import total
from benchmarks.yardstick.problem import Problem
from benchmarks.yardstick.trial import run_agent

RIDGE = "benchmarks.yardstick.ridge:RidgePlanner"


def pay(observation, action, following):
    return -((following[:, 0] - 0.5) ** 2)


class Late(gym.Env):
    """A level that an action lowers, two steps late. No constant action holds it, as it also drifts away."""

    observation_space, action_space = spaces.Box(-9, 9, (1,), np.float64), spaces.Box(-1, 1, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        self.level, self.waiting = np.zeros(1), deque([0, 0])
        return self.level, {}

    def step(self, action):
        self.waiting.append(action)
        self.level = (self.level + 0.1 - 0.4 * self.waiting.popleft()).clip(-9, 9)
        return self.level, pay(None, None, self.level[None]).item(), False, False, {}


@pytest.mark.parametrize("told", [True, False])
def test_the_ridge_planner_learns_to_hold_a_level_through_a_dead_time(told):
    steps, seconds = run_agent(Problem(Late(), 60, reward=pay), RIDGE, 0, told)
    assert total(steps[-20:]) / 20 > -(0.15**2)
    assert seconds > 0

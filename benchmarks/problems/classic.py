"""The rewards and endings of Gymnasium's own problems, as their documentation states them, and how to score them.

Each rule takes batches of observations, actions and next observations.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ondemand_agent import Step

_UPRIGHT = 0.3  # radians
_LEAST_STAY = 20  # A pendulum that swings through the top just as the run ends has not settled.
_CLIFF_START, _CLIFF_GOAL = 36, 47
_RIGHT, _DOWN = 1, 2


def pendulum_reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    cosine, sine, speed = observation.T
    return -(np.arctan2(sine, cosine) ** 2 + 0.1 * speed**2 + 0.001 * action[:, 0] ** 2)


def pendulum_score(steps: Sequence[Step]) -> dict[str, float]:
    """The step from which it stays upright. A run in which it never does counts as its whole length."""
    cosine, sine, _ = np.array([steps[0].observation, *(step.next_observation for step in steps)]).T
    fallen = np.flatnonzero(np.abs(np.arctan2(sine, cosine)) > _UPRIGHT)
    since = int(fallen.max(initial=-1)) + 1
    settled = len(steps) - since >= _LEAST_STAY
    return {"upright from": since if settled else len(steps), "settled": settled}


def pole_fell(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    position, _, angle, _ = following.T
    return (np.abs(position) > 2.4) | (np.abs(angle) > np.radians(12))


def car_arrived(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    return following[:, 0] >= 0.45


def car_reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    return 100.0 * car_arrived(observation, action, following) - 0.1 * action[:, 0] ** 2


def walker_arrived(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    return following == _CLIFF_GOAL


def walker_reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    above_cliff = (observation >= 25) & (observation <= 34)
    falls = (above_cliff & (action == _DOWN)) | ((observation == _CLIFF_START) & (action == _RIGHT))
    return np.where(falls, -100.0, -1.0)


def goal_score(steps: Sequence[Step]) -> dict[str, float]:
    return {"goal": steps[-1].terminated}

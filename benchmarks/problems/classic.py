"""Gymnasium's own problems, with their rewards and endings as their documentation states them.

Each rule takes batches of observations, actions and next observations.
"""

from collections.abc import Sequence

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from benchmarks.problems.batched import instance_rng
from benchmarks.problems.episodes import follow
from benchmarks.problems.problem import Problem
from ondemand_agent import Known, Step

_UPRIGHT = 0.3  # radians
_LEAST_STAY = 20  # A pendulum that swings through the top just as the run ends has not settled.
_CLIFF_START, _CLIFF_GOAL = 36, 47
_RIGHT, _DOWN = 1, 2


def pendulum(seed: int, steps: int = 400) -> Problem:
    env = gym.make("Pendulum-v1", max_episode_steps=steps)
    return Problem(env, steps, pendulum_score, reward=Known(pendulum_reward))


def pole(seed: int, steps: int = 200) -> Problem:
    """Its history is five episodes of random play, which show how a fall ends an episode."""
    env, rng = gym.make("CartPole-v1", max_episode_steps=steps), instance_rng(seed)
    episodes = [follow(lambda _: rng.integers(2), env, int(earlier)) for earlier in rng.integers(2**31, size=5)]
    history = [step for episode in episodes for step in episode]
    return Problem(env, steps, reward=Known(pole_reward), termination=Known(pole_fell), history=history)


def car(seed: int, steps: int = 999) -> Problem:
    env = gym.make("MountainCarContinuous-v0", max_episode_steps=steps)
    return Problem(
        env,
        steps,
        goal_score,
        reward=Known(car_reward),
        termination=Known(car_arrived),
        true_transition=Known(car_moves),
    )


def cliff(seed: int, steps: int = 200) -> Problem:
    env = gym.make("CliffWalking-v1", max_episode_steps=steps)
    return Problem(env, steps, goal_score, reward=Known(walker_reward), termination=Known(walker_arrived))


def acrobot(seed: int, steps: int = 500) -> Problem:
    env = gym.make("Acrobot-v1", max_episode_steps=steps)
    return Problem(env, steps, goal_score, reward=Known(acrobot_reward), termination=Known(acrobot_swung_up))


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


def pole_reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    return np.ones(len(observation))


def pole_fell(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    position, _, angle, _ = following.T
    return (np.abs(position) > 2.4) | (np.abs(angle) > np.radians(12))


def car_moves(observation: NDArray, action: NDArray) -> NDArray:
    position, speed = observation.T
    speed = (speed + 0.0015 * action[:, 0] - 0.0025 * np.cos(3 * position)).clip(-0.07, 0.07)
    position = position + speed
    return np.column_stack([position.clip(-1.2, 0.6), np.where(position <= -1.2, speed.clip(0), speed)])


def car_arrived(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    return (following[:, 0] >= 0.45) & (following[:, 1] >= 0)


def car_reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    return 100.0 * car_arrived(observation, action, following) - 0.1 * action[:, 0] ** 2


def walker_arrived(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    return following == _CLIFF_GOAL


def walker_reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    above_cliff = (observation >= 25) & (observation <= 34)
    falls = (above_cliff & (action == _DOWN)) | ((observation == _CLIFF_START) & (action == _RIGHT))
    return np.where(falls, -100.0, -1.0)


def acrobot_swung_up(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    cosine, sine, elbow_cosine, elbow_sine = following.T[:4]
    return -cosine - (cosine * elbow_cosine - sine * elbow_sine) > 1


def acrobot_reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
    return acrobot_swung_up(observation, action, following) - 1.0


def goal_score(steps: Sequence[Step]) -> dict[str, float]:
    return {"goal": steps[-1].terminated}

"""Small worlds of Gymnasium and MO-Gymnasium (both MIT licence), where a goal lies some way off."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.outside.adapters import Summed, families, memoryless, quiet_spaces
from benchmarks.yardstick.problem import Problem


def cliff(seed: int) -> Problem:
    """A walk along a cliff, where a fall costs 100 and leads back to the start."""
    return _tabular("CliffWalking-v1", 200)


def taxi(seed: int) -> Problem:
    """A fare to fetch and deliver. The 500 states show nothing of their structure."""
    return _tabular("Taxi-v4", 200)


def acrobot(seed: int) -> Problem:
    """Two links, driven at the elbow, to be swung above a line."""
    env = gym.make("Acrobot-v1")

    def swung_up(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        cosine, sine, elbow_cosine, elbow_sine = following.T[:4]
        return -cosine - (cosine * elbow_cosine - sine * elbow_sine) > 1

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return swung_up(observation, action, following) - 1.0

    def rule(observation: NDArray) -> int:
        return 2 * (observation[5] > 2 * observation[4])  # Pumps energy in.

    return Problem(env, 200, reference=memoryless(env, rule), reward=reward, termination=swung_up)


def treasure(seed: int) -> Problem:
    """A submarine ends its dive at the first treasure. The near ones are poor, and each step costs 1."""
    from mo_gymnasium.envs.deep_sea_treasure.deep_sea_treasure import CONCAVE_MAP, DeepSeaTreasure

    with quiet_spaces():
        env = Summed(DeepSeaTreasure(dst_map=CONCAVE_MAP))
    down, right = 1, 3

    def found(following: NDArray) -> NDArray:
        return CONCAVE_MAP[tuple(np.rint(following).clip(0, 10).astype(int).T)].clip(0)

    return Problem(
        env,
        60,
        reference=memoryless(env, lambda place: right if place[1] < 9 else down),
        reward=lambda observation, action, following: found(following) - 1,
        termination=lambda observation, action, following: found(following) > 0,
    )


def _tabular(name: str, horizon: int) -> Problem:
    """A world without chance whose table is public. Its rule is optimal, by value iteration."""
    env: Any = gym.make(name)
    table = np.array([[outcomes[0][1:] for outcomes in moves.values()] for moves in env.unwrapped.P.values()], int)
    leads_to, pays, ends = table.transpose(2, 0, 1)
    worth = np.zeros(pays.shape)
    for _ in range(horizon):
        worth = pays + (1 - ends) * worth.max(axis=1)[leads_to]
    return Problem(
        env,
        horizon,
        reference=memoryless(env, lambda state: worth[state].argmax()),
        reward=lambda state, action, following: 1.0 * pays[state.astype(int), action.astype(int)],
        termination=lambda state, action, following: ends[state.astype(int), action.astype(int)] > 0,
    )


FAMILIES = [*families(cliff, taxi, acrobot, packages=("gymnasium",)), *families(treasure, packages=("mo-gymnasium",))]

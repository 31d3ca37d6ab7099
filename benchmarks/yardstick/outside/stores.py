"""Water and goods in store: MO-Gymnasium and gym-invmgmt (both MIT licence)."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.outside.adapters import Bounded, Summed, families, memoryless, quiet_spaces
from benchmarks.yardstick.problem import Problem


def dam(seed: int) -> Problem:
    """A lake that floods above 50, and farms that want 50 a day. A release that cannot be made is fined."""
    from mo_gymnasium.envs.water_reservoir.dam_env import DamEnv

    with quiet_spaces():
        env = Bounded(Summed(DamEnv(penalize=True)), [100])

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        released = action.clip((observation - 100).clip(0), observation)
        return -((following - 50).clip(0) + (50 - released).clip(0) + 2 * np.abs(released - action))[:, 0]

    rule = memoryless(env, lambda level: np.minimum(level, np.maximum(50, level - 5)))
    return Problem(env, 60, reference=rule, reward=reward)


def echelons(seed: int) -> Problem:
    """A shop, a depot and a factory in a line, four days apart, under seasonal demand."""
    from gym_invmgmt import CoreEnv

    env = Bounded(CoreEnv("serial", {"type": "seasonal"}, num_periods=60), [60] * 3)
    holding = np.r_[0.1, 0.03, 0.02, 0.01, [0.01] * 4, [0.005] * 4]  # The backlog, three stocks, and two pipelines.

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        sold, made = following[:, 0] + observation[:, 1] - following[:, 1], following[:, 12]
        return 2 * sold - 0.5 * action[:, 2] - 0.01 * made - following[:, 1:13] @ holding

    def rule(observation: NDArray) -> NDArray:
        """Each stage tops up all that lies downstream of it, to the demand expected within its reach."""
        backlog, shop, depot, factory = observation[1:5]
        held = np.cumsum([shop - backlog + observation[5:9].sum(), depot + observation[9:13].sum(), factory])
        days = observation[13] + np.arange(11)
        expected = np.cumsum((20 + 10 * np.sin(np.pi * days / 15)) * (days < 60))
        return expected[[4, 9, 10]] + 15 - held

    return Problem(env, 60, reference=memoryless(env, rule), reward=reward)


FAMILIES = [*families(dam, packages=("mo-gymnasium",)), *families(echelons, packages=("gym-invmgmt",))]

"""Process and motor control: TCLab (Apache 2.0 licence), GymChem and gym-electric-motor (both MIT licence)."""

import io
import random
from contextlib import redirect_stdout

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.outside.adapters import Gauged, Held, box, families, memoryless
from benchmarks.yardstick.problem import Problem, Rule


class Heaters(gym.Env):
    """TCLab's model of its board. It sets no task, so the reward and the jumping targets are ours."""

    def __init__(self) -> None:
        self.observation_space, self.action_space = box(0, [135] * 4), box(0, [100, 100])

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[NDArray, dict]:
        from tclab import TCLabModel

        super().reset(seed=seed)
        with redirect_stdout(io.StringIO()):
            self._board = TCLabModel(synced=False)
        self._board.tlast = self._steps = 0
        return self._read(), {}

    def step(self, action: NDArray) -> tuple[NDArray, float, bool, bool, dict]:
        self._board.U1, self._board.U2 = map(float, action)
        self._steps += 1
        self._board.update(15.0 * self._steps)
        targets, following = self._targets, self._read()
        return following, -np.abs(following[:2] - targets).sum(), False, False, {}

    def _read(self) -> NDArray:
        if self._steps % 30 == 0:
            self._targets = self.np_random.uniform([30, 28], [60, 45])
        outer = random.getstate()  # Its sensors draw from the global generator.
        random.seed(int(self.np_random.integers(2**63)))
        temperatures = self._board.T1, self._board.T2
        random.setstate(outer)
        return np.r_[temperatures, self._targets]


def heaters(seed: int) -> Problem:
    """Two heaters that warm each other, behind coarse sensors that lag by minutes."""
    env = Heaters()

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return -np.abs(following[:, :2] - observation[:, 2:]).sum(axis=1)

    def rule(observation: NDArray) -> NDArray:
        temperatures, targets = observation[:2], observation[2:]
        aims = targets + 4 * (targets - temperatures)
        return ((aims - 21) / 20 + (aims - aims[::-1]).clip(-30, 30) / 100) * [28.6, 57.2]  # What would hold them.

    return Problem(env, 90, reference=memoryless(env, rule), reward=reward)


def reactor(seed: int) -> Problem:
    """A stirred tank with a reaction that gives off heat. The action is the rate at which its coolant warms."""
    from gymchem.envs import CSTREnv

    env = Held(CSTREnv(), 20)

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return -np.abs(following[:, 0] - 330) - 0.05 * np.abs(following[:, 1] - 600)

    def rule(observation: NDArray) -> float:
        temperature, _, coolant = observation
        return (313 + 20 * (330 - temperature) - coolant) / 2

    return Problem(env, 80, reference=memoryless(env, rule), reward=reward)


def dc_motor(seed: int) -> Problem:
    """The current of a series motor follows a wandering target, at a limited voltage."""
    return _motor("Cont-CC-SeriesDc-v0", ["i"], 1, lambda seen: 0.82 * seen[0] + 100 * (seen[1] - seen[0]), 200)


def ac_motor(seed: int) -> Problem:
    """Three phase voltages drive two currents, in a frame that turns with the rotor."""

    def rule(observation: NDArray) -> NDArray:
        (direct, quadrature), angle = 400 * observation[:2], np.pi * observation[2]
        volts = 400 * (observation[3:] - observation[:2]) * [3.7, 12]  # The inductances, over the length of a step.
        volts += [-0.36 * quadrature, 0.111 * direct + 19.8]  # What the turning induces.
        phases = angle - np.array([0, 2, 4]) * np.pi / 3
        return (volts[0] * np.cos(phases) - volts[1] * np.sin(phases)) / max(150, np.hypot(*volts))

    return _motor("Cont-CC-PMSM-v0", ["i_sd", "i_sq", "epsilon"], 2, rule, 100)


def _motor(name: str, shown: list[str], currents: int, rule: Rule, horizon: int) -> Problem:
    """It shows the states `shown`, which start with the currents, then their targets. Too much current ends it."""
    import gym_electric_motor

    trip = -30  # At its default of -10, tripping at once would earn far more than random play.
    motor = gym_electric_motor.make(
        name, state_filter=shown, reward_function={"violation_reward": trip}, visualization=(), disable_env_checker=True
    )
    env = Gauged(motor, lambda parts, _: np.concatenate(parts), box(-2, [2] * (len(shown) + currents)))

    def tripped(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return np.linalg.norm(following[:, :currents], axis=1) > 1

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        miss = np.abs(following[:, :currents] - observation[:, -currents:]).mean(axis=1)
        return np.where(tripped(observation, action, following), trip, -miss / 2)

    return Problem(env, horizon, reference=memoryless(env, rule), reward=reward, termination=tripped)


FAMILIES = [
    *families(heaters, packages=("tclab",)),
    *families(reactor, packages=("gymchem",)),
    *families(dc_motor, ac_motor, packages=("gym-electric-motor",)),
]

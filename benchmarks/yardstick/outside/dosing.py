"""Drugs, on the simulated patients of AnestheSim and GlucoSim (both MIT licence). The seed draws the patient."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.outside.adapters import Gauged, Held, box, families, memoryless
from benchmarks.yardstick.problem import Problem


def propofol(seed: int) -> Problem:
    """Anaesthesia, seen only through a noisy index of wakefulness. The reward is flat outside 30 to 70."""
    from anesthesim.envs.propofol_control import PropofolControlEnv

    def monitor(observation: NDArray, info: dict) -> list:
        return [info.get("BIS", observation[2]), observation[4]]  # The reading that is paid for, and the last rate.

    env = Gauged(PropofolControlEnv("hard"), monitor, box(0, [100, 1]))

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        miss, change = np.abs(following[:, 0] - 50), np.abs(action[:, 0] / 200 - observation[:, 1])
        return np.select([miss <= 10, miss <= 20], [1, -0.5], -2) - 0.01 * change

    def overdosed(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return following[:, 0] < 10

    rule = memoryless(env, lambda observation: 100 + 20 * (observation[0] - 50))
    return Problem(env, 120, reference=rule, reward=reward, termination=overdosed)


def remifentanil(seed: int) -> Problem:
    """A painkiller whose level at the brain lags that in the blood, and must follow a target that jumps."""
    from anesthesim.envs.remifentanil_dosing import RemifentanilDosingEnv

    env = RemifentanilDosingEnv("hard")

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        level, change = following[:, 1], np.abs(2 * action[:, 0] - observation[:, 4])
        miss = np.abs(level - following[:, 2])
        closeness = np.select([miss < 0.5, miss < 1.5], [1, 0.75 - miss / 2], -np.minimum(miss, 5) / 2)
        return closeness - 3 * (level > 8) - 0.005 * change

    def overdosed(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        return following[:, 1] > 12

    def rule(observation: NDArray) -> float:
        blood, brain, target = observation[:3]
        return 0.037 * target + 0.08 * (target - blood) + 0.08 * (target - brain)

    return Problem(env, 150, reference=memoryless(env, rule), reward=reward, termination=overdosed)


def insulin(seed: int) -> Problem:
    """A day of insulin, set every quarter of an hour, with meals that are not announced."""
    from glucosim.envs.basal_control import BasalControlEnv

    def meter(observation: NDArray, info: dict) -> list:
        return [info["glucose"], observation[1], observation[2]]  # Then the insulin on board, and the time of day.

    env = Gauged(Held(BasalControlEnv("medium"), 15), meter, box(0, [600, 20, 1]))

    def reward(observation: NDArray, action: NDArray, following: NDArray) -> NDArray:
        glucose = following[:, 0]
        return np.select([glucose < 54, glucose < 70, glucose <= 180, glucose <= 250], [-2, -0.5, 1, -0.5], -1)

    rule = memoryless(env, lambda observation: 1 + (observation[0] - 110) / 15)
    return Problem(env, 95, reference=rule, reward=reward)  # At the 96th step it would call midnight a termination.


FAMILIES = [*families(propofol, remifentanil, packages=("anesthesim",)), *families(insulin, packages=("glucosim",))]

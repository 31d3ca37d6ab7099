"""Steering each room to the middle of its band. More air only ever warms, so one step ahead is far enough to look."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear

from benchmarks.problems.rddl import COMFORT, Blocks
from benchmarks.rivals.player import Player, ridge

_MIDDLE = np.mean(COMFORT)
_MOST_AIR = 10.0


class RidgeControl(Player):
    """A random step, and then model-predictive control on a ridge fit of the change in temperature."""

    opening, penalty = 1, 10.0

    def act(self, observation: Blocks) -> Blocks:
        now = observation["temp"]
        if len(self.steps) < self.opening:
            return _air(self.rng.uniform(0, _MOST_AIR, len(now)))
        inputs = np.array([[*step.action["air"], *(step.observation["temp"] - _MIDDLE), 1] for step in self.steps])
        changes = np.array([step.next_observation["temp"] - step.observation["temp"] for step in self.steps])
        by_air, by_rest = np.hsplit(ridge(inputs, changes, self.penalty).T, [len(now)])
        return _air(lsq_linear(by_air, _MIDDLE - now - by_rest @ [*(now - _MIDDLE), 1], (0, _MOST_AIR)).x)


class Thermostat(Player):
    """Inverts the true effect of the air. The walls lose under 0.1 °C a step, which the next step makes up."""

    def act(self, observation: Blocks) -> Blocks:
        now, true = observation["temp"], self.env.model.non_fluents
        warming = true["CAP_AIR"] * (true["TEMP_AIR"] - now) / true["CAP"]
        return _air((_MIDDLE - now) / warming)


def _air(flows: NDArray) -> Blocks:
    return {"air": flows.clip(0, _MOST_AIR).astype(np.float32)}

"""Linear-quadratic control, of a fitted model and of the true one."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_discrete_are

from benchmarks.problems.regulator import ACTION_COST, LARGEST_ACTION
from benchmarks.rivals.player import Player, ridge


class CertaintyEquivalence(Player):
    """Random steps, and then the LQR gain of a ridge fit, with a dither that fades as 1/√t."""

    opening, penalty, dither = 6, 0.3, 0.3

    def act(self, observation: NDArray) -> NDArray:
        noise = self.rng.normal(size=self.task.env.action_space.shape)
        if len(self.steps) < self.opening:
            return _clipped(noise)
        states, actions, _, following, _ = map(np.array, zip(*self.steps, strict=True))
        # Fitting the change shrinks the model towards a state that persists.
        drift, b = np.hsplit(
            ridge(np.hstack([states, actions]), following - states, self.penalty).T, [len(observation)]
        )
        gain = lqr_gain(np.eye(len(observation)) + drift, b)
        return _clipped(-gain @ observation + self.dither * noise / np.sqrt(len(self.steps)))


class TrueGain(Player):
    def act(self, observation: NDArray) -> NDArray:
        return _clipped(-lqr_gain(self.env.a, self.env.b) @ observation)


def lqr_gain(a: NDArray, b: NDArray) -> NDArray:
    action_cost = ACTION_COST * np.eye(b.shape[1])
    cost_to_go = solve_discrete_are(a, b, np.eye(len(a)), action_cost)
    return np.linalg.solve(action_cost + b.T @ cost_to_go @ b, b.T @ cost_to_go @ a)


def _clipped(action: NDArray) -> NDArray:
    return action.clip(-LARGEST_ACTION, LARGEST_ACTION)

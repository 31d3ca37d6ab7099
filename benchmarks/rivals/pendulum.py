"""GP-MPC: the cross-entropy method on the mean of a Gaussian process, whose kernel is tuned for this one problem."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from benchmarks.problems.classic import pendulum_reward
from benchmarks.problems.problem import Problem
from benchmarks.rivals.player import Player

_TORQUE = 2.0


class GaussianProcessControl(Player):
    """It is told the reward. The process predicts the change in (cos, sin, speed) from those and the torque."""

    lengthscales, noise = np.array([2.0, 2.0, 8.0, 12.0]), 1e-5
    opening, depth, plans, elites, generations, hold = 3, 18, 64, 8, 2, 3

    def __init__(self, task: Problem, seed: int) -> None:
        super().__init__(task, seed)
        self._inputs, self._changes, self._plan = np.empty((0, 4)), np.empty((0, 3)), np.zeros(self.depth)

    def act(self, observation: NDArray) -> NDArray:
        if self.steps:
            self._learn()
        if len(self.steps) < self.opening:
            return self.rng.uniform(-_TORQUE, _TORQUE, 1).astype(np.float32)
        best = mean = np.append(self._plan[1:], 0)
        spread = np.full(self.depth, _TORQUE)
        for _ in range(self.generations):
            # Noise that is held for a few steps finds swings, and noise of many sizes also finds fine corrections.
            noise = self.rng.normal(size=(self.plans, self.depth // self.hold)).repeat(self.hold, axis=1)
            sizes = np.geomspace(0.1, 2, self.plans)[:, None]
            plans = np.vstack([best, mean + sizes * spread * noise]).clip(-_TORQUE, _TORQUE)
            elite = plans[np.argsort(-self._returns(observation, plans))[: self.elites]]
            best, mean, spread = elite[0], elite.mean(axis=0), elite.std(axis=0)
        self._plan = best
        return best[:1].astype(np.float32)

    def _learn(self) -> None:
        """Keep the last step unless the process already knew its outcome, so that steady balancing costs nothing."""
        before, torque, _, after, _ = self.steps[-1]
        point = np.append(before, torque)[None]
        if len(self._inputs):
            near = self._kernel(point)[0]
            if 1 - near @ cho_solve(self._factor, near) < self.noise:
                return
        self._inputs, self._changes = np.vstack([self._inputs, point]), np.vstack([self._changes, after - before])
        self._factor: tuple = cho_factor(self._kernel(self._inputs) + self.noise * np.eye(len(self._inputs)))
        self._weights = cho_solve(self._factor, self._changes)

    def _kernel(self, points: NDArray) -> NDArray:
        new, old = points / self.lengthscales, self._inputs / self.lengthscales
        return np.exp(new @ old.T - (new**2).sum(axis=1)[:, None] / 2 - (old**2).sum(axis=1) / 2)

    def _returns(self, observation: NDArray, plans: NDArray) -> NDArray:
        states, returns = np.tile(observation, (len(plans), 1)), np.zeros(len(plans))
        for torques in plans.T[:, :, None]:
            states = states + self._kernel(np.hstack([states, torques])) @ self._weights
            returns += pendulum_reward(states, torques, states)
        return returns

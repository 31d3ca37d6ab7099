"""LinUCB, and the choice of the truly best arm."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.rivals.player import Player


class LinUCB(Player):
    """A ridge regression for each arm, and the arm whose mean plus `width` standard deviations is highest."""

    penalty, width = 0.5, 0.4

    def act(self, observation: NDArray) -> int:
        return int(np.argmax([self._upper_bound(arm, observation) for arm in range(self.env.action_space.n)]))

    def _upper_bound(self, arm: int, context: NDArray) -> float:
        own = [step for step in self.steps if step.action == arm]
        contexts = np.reshape([step.observation for step in own], (-1, len(context)))
        direction = np.linalg.solve(contexts.T @ contexts + self.penalty * np.eye(len(context)), context)
        return np.array([step.reward for step in own]) @ contexts @ direction + self.width * np.sqrt(
            context @ direction
        )


class BestArm(Player):
    def act(self, observation: NDArray) -> int:
        return int((self.env.weights @ observation).argmax())

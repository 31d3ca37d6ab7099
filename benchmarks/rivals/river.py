"""Tabular planning, in a model drawn from the posterior and in the true one. Both are told the reward."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchmarks.rivals.player import Player, backward_induction


class PosteriorSampling(Player):
    """Draws Dirichlet transitions every `period` steps, and follows their best policy until the next draw."""

    period, prior = 20, 1 / 6

    def act(self, observation: int) -> int:
        if len(self.steps) % self.period == 0:
            rewards = self.env.rewards
            counts = np.full((*rewards.shape, len(rewards)), self.prior)
            for step in self.steps:
                counts[step.observation, step.action, step.next_observation] += 1
            chances = np.apply_along_axis(self.rng.dirichlet, -1, counts)
            self._policy = backward_induction(chances, rewards, self.steps_left)
        return self._policy[self.steps_left - 1, observation]


class OptimalSwimmer(Player):
    @cached_property
    def _policy(self) -> NDArray:
        return backward_induction(self.env.chances, self.env.rewards, self.task.horizon)

    def act(self, observation: int) -> int:
        return self._policy[self.steps_left - 1, observation]

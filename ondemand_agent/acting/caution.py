"""A penalty that keeps optimism from leading far out of the data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.effects import steers
from ondemand_agent.planning.view import FlatProblem


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """A learned reward loses one of its sds for each quarter of the range seen by which a number lies outside it."""

    columns: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, outlook: Outlook) -> Self | None:
        if not outlook.learns_reward or not len(seen := outlook.observations):
            return None
        flat = FlatProblem(outlook.problem)
        columns = outlook.learned & ~flat.observation.categorical & (np.ptp(seen, axis=0) > 0)
        if steers(flat):  # The best state may well be a new one, and a number with bounds cannot run away.
            columns &= np.isinf(flat.observation.high - flat.observation.low)
        return cls(columns, seen[:, columns].min(axis=0), seen[:, columns].max(axis=0)) if columns.any() else None

    def __call__(self, observations: Array, actions: Array, sds: Array) -> Array:
        values = observations[:, self.columns]
        outside = np.maximum(self.low - values, values - self.high) / (self.high - self.low)
        return -4 * sds[:, -1] * outside.max(axis=1, initial=0)

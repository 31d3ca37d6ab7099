"""Columns that tick by a fixed amount, which are learned as exactly that."""

from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.encoding import Array, Kind, Layout
from ondemand_agent.experience import Experience

_LEAST_TICKS = 4


class Clocks(NamedTuple):
    """All arrays are (observation width,). A clock stops at its bound, unless it `wraps` round."""

    layout: Layout
    ticking: Array
    ticks: Array
    wraps: Array

    @classmethod
    def find(cls, layout: Layout, experience: Experience) -> Self:
        nothing = np.zeros(layout.width, dtype=bool)
        taken = experience.actions_taken
        # Under one unchanging action, a steady change may just as well be that action's effect.
        if len(experience) < _LEAST_TICKS or (len(taken) and (taken == taken[0]).all()):
            return cls(layout, nothing, np.zeros(layout.width), nothing)
        before, after = experience.observations, experience.next_observations
        ticks = np.quantile(after - before, 0.5, axis=0, method="higher")
        tolerance = 4 * layout.precision * np.abs(after).max(axis=0)
        possible = (np.abs(ticks) > tolerance) & layout.per_column(lambda block: block.kind is not Kind.MULTISET)

        def explains(wraps: Array) -> Array:
            errors = cls(layout, possible, ticks, wraps).advance(before) - after
            return possible & (np.abs(errors) <= tolerance).all(axis=0)

        periodic = layout.whole & (layout.high - layout.low < 2**32)
        stopping, wrapping = explains(nothing), explains(periodic)
        return cls(layout, stopping | wrapping, ticks, periodic & wrapping & (layout.categorical | ~stopping))

    def advance(self, observations: Array) -> Array:
        """A copy of the observations (n, width) with their clocks one tick on."""
        following = observations + np.where(self.ticking, self.ticks, 0)
        low, high, wraps = self.layout.low, self.layout.high, self.wraps
        if wraps.any():
            following[:, wraps] = low[wraps] + (following[:, wraps] - low[wraps]) % (high - low + 1)[wraps]
        return following.clip(low, high)

"""Columns that tick by a fixed amount, which are learned as exactly that."""

from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array, Kind, SpaceLayout
from ondemand_agent.data.experience import Experience, StepLayout

_LEAST_TICKS = 4
_TRIES_PER_CHOICE = 4  # After this many steps for each category of action, a clock no longer waits for them all.


class Clocks(NamedTuple):
    """All arrays are (observation width,). A clock stops at its bound, unless it `wraps` round."""

    layout: SpaceLayout
    ticking: Array
    ticks: Array
    wraps: Array

    @classmethod
    def find(cls, layouts: StepLayout, experience: Experience, exempt: Array | bool = False) -> Self:
        """The clocks among the columns that are not `exempt`."""
        layout = layouts.observation
        nothing = np.zeros(layout.width, dtype=bool)
        if len(experience) < _LEAST_TICKS or not _well_tried(layouts.action, experience):
            return cls(layout, nothing, np.zeros(layout.width), nothing)
        before, after = experience.observations, experience.next_observations
        ticks = np.sort(after - before, axis=0)[len(after) // 2]  # A median that some step really had.
        tolerance = 4 * layout.precision * np.abs(after).max(axis=0)
        possible = (np.abs(ticks) > tolerance) & layout.per_column(lambda block: block.kind is not Kind.MULTISET)
        possible &= np.logical_not(exempt)

        def explains(wraps: Array) -> Array:
            errors = cls(layout, possible, ticks, wraps).advance(before) - after
            return possible & (np.abs(errors) <= tolerance).all(axis=0)

        periodic = layout.whole & (layout.high - layout.low < 2**32)
        stopping, wrapping = explains(nothing), explains(periodic)
        return cls(layout, stopping | wrapping, ticks, periodic & wrapping & (layout.categorical | ~stopping))

    @property
    def dates(self) -> Array:
        """The clocks that never show the same time twice."""
        return self.ticking & ~self.wraps

    def advance(self, observations: Array) -> Array:
        """The observations (n, width) with their clocks one tick on."""
        if not self.ticking.any():
            return observations
        following = observations + np.where(self.ticking, self.ticks, 0)
        low, high, wraps = self.layout.low, self.layout.high, self.wraps
        if wraps.any():
            following[:, wraps] = low[wraps] + (following[:, wraps] - low[wraps]) % (high - low + 1)[wraps]
        return following.clip(low, high)


def _well_tried(actions: SpaceLayout, experience: Experience) -> bool:
    """Whether actions have varied enough for a steady change not to be just the effect of those tried."""
    taken = experience.actions_taken
    if len(experience) - len(taken) >= _LEAST_TICKS:  # History without actions cannot say, and is given the benefit.
        return True
    choices = np.where(actions.categorical, actions.high - actions.low + 1, 0)
    tried = np.array([len(np.unique(column)) for column in taken.T])
    return bool(tried.max() > 1 and ((tried >= choices) | (len(taken) >= _TRIES_PER_CHOICE * choices)).all())

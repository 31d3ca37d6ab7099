"""What a learned reward gains or loses where the state lies outside the range seen, and its fit is only a guess."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.data.encoding import Array, Layout
from ondemand_agent.data.encoding.search_range import is_open
from ondemand_agent.planning.effects import steers
from ondemand_agent.planning.view import FlatProblem

_PENALTY = 4.0  # In the reward's sds, for each range seen by which a number lies outside it.
_EDGE = 0.05  # As a share of the range seen.


@dataclass(frozen=True, eq=False)
class Frontier:
    """A penalty for leaving the range seen, or a prize where the action steers a state that cannot run away.

    The prize lasts for as long as the best reward lies at the edge of the range. The peak is then further out, and a
    slope fitted to one side of it would keep the agent from ever trying the other.
    """

    columns: Array
    low: Array
    high: Array
    prize: float | None  # For each range seen by which a number lies outside it.

    @classmethod
    def of(cls, outlook: Outlook, radius: float) -> Self | None:
        """`radius` is the optimism, in sds."""
        flat, seen = FlatProblem(outlook.problem), outlook.observations
        if not outlook.learns_reward or np.isnan(outlook.rewards).all():
            return None
        columns, prize = outlook.learned & ~flat.observation.categorical & (np.ptp(seen, axis=0) > 0), None
        unbounded = columns & is_open(flat.observation.high - flat.observation.low)
        if steers(flat):
            best = seen[np.nanargmax(outlook.rewards)]
            if unbounded.any():
                columns = unbounded
            elif (columns & _at_open_edge(seen, best, flat.observation)).any():
                prize = radius / 2 * (np.nanmax(outlook.rewards) - np.nanmin(outlook.rewards))
            else:
                return None
        values = seen[:, columns]
        return cls(columns, values.min(axis=0), values.max(axis=0), prize) if columns.any() else None

    def __call__(self, observations: Array, actions: Array, sds: Array) -> Array:
        values = observations[:, self.columns]
        outside = (np.maximum(self.low - values, values - self.high) / (self.high - self.low)).max(axis=1, initial=0)
        return -_PENALTY * sds[:, -1] * outside if self.prize is None else self.prize * outside


def _at_open_edge(seen: Array, observation: Array, layout: Layout) -> Array:
    """Which numbers (width,) of an observation are at an end of the range `seen`, and have room to go on."""
    margin = _EDGE * np.ptp(seen, axis=0)
    lowest, highest = observation <= seen.min(axis=0) + margin, observation >= seen.max(axis=0) - margin
    return (lowest & (observation > layout.low + margin)) | (highest & (observation < layout.high - margin))

"""The permitted actions: a box within reach and trust, cut by a rule that can only be asked yes or no."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.planning.limits.trust import TrustRegion

_OUT_OF_REACH = 2.0  # What it adds to a cost, which is otherwise below 1.


@dataclass(frozen=True)
class Region:
    """The limits in n situations. Candidates are (n, k, width): k actions for each, or (1, k, width) for all."""

    layout: ActionLayout
    reach: Array  # (width,): the largest move of each coordinate
    rule: Callable[[tuple[Array, Array]], Array]
    observations: Array  # (n, observation width)
    last: Array  # (n, width), NaN before the first action
    trust: TrustRegion | None = None

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, observations=self.observations[rows], last=self.last[rows])

    def box(self) -> tuple[Array, Array]:
        """The lowest and highest actions (n, width) within reach."""
        low, high = box_within_reach(self.layout, self.reach, self.last)
        return (low, high) if self.trust is None else (self.trust.low.clip(low, high), self.trust.high.clip(low, high))

    @property
    def bound(self) -> Array:
        """The coordinates (width,) that the first situation's box narrows."""
        return np.isfinite(self.reach + self.last[0]) | (self.trust is not None and self.trust.binds)

    def rounded(self, candidates: Array) -> Array:
        """The candidates as elements of the space."""
        return self.layout.clip(candidates.reshape(-1, self.layout.width)).reshape(candidates.shape)

    def allows(self, candidates: Array) -> Array:
        """The rule's answers (n, k)."""
        count, (_, each, width) = len(self.observations), candidates.shape
        actions = np.broadcast_to(candidates, (count, each, width)).reshape(-1, width)
        return self.rule((np.repeat(self.observations, each, axis=0), actions)).reshape(count, each)

    def out_of_reach(self, candidates: Array) -> Array:
        """A rank (n, k) for each candidate: 2 for passing `max_change`, plus 1 for leaving the trust region."""
        far = np.zeros((len(self.last), candidates.shape[1]), dtype=int)
        if np.isfinite(self.reach).any():
            far += 2 * (np.abs(candidates - self.last[:, None]) > self.reach).any(axis=2)
        return far if self.trust is None else far + self.trust.excludes(candidates)

    def nearest(self, candidates: Array, wanted: Array) -> tuple[Array, Array]:
        """The best candidate (n, width) for each `wanted` action, and whether the rule allows it (n,).

        Being allowed comes first, then being within reach, and then being near. The first of equals wins.
        """
        allowed, distances = self.allows(candidates), self.layout.distance(candidates, wanted[:, None])
        cost = distances / (1 + distances) + _OUT_OF_REACH * self.out_of_reach(candidates)
        best = np.arange(len(wanted)), np.where(allowed, cost, np.inf).argmin(axis=1)
        return np.broadcast_to(candidates, (len(wanted), *candidates.shape[1:]))[best], allowed[best]


def box_within_reach(layout: ActionLayout, reach: Array, last: Array) -> tuple[Array, Array]:
    """The lowest and highest actions within `reach` of the `last`, with room for rounding to the action's type."""
    reach = np.maximum(reach * (1 - layout.precision) - layout.precision * np.abs(last), 0)
    return np.fmax(last - reach, layout.bounds[0]), np.fmin(last + reach, layout.bounds[1])

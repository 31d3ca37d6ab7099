"""The trust region: an action whose effect is learned stays where the evidence is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array

TRIAL = 0.1  # How far a trial may go beyond the record, as a share of the value there.


@dataclass(frozen=True, eq=False)
class TrustRegion:
    """The box from `low` to `high`, which is infinite in the coordinates that are free."""

    low: Array  # (width,)
    high: Array
    categories: dict[int, Array]  # By column, where only these values may be taken.
    vouched: tuple[Array, ...] = ()  # The baseline's action, as given and as the limits permit it, wherever it lies.

    @classmethod
    def of_record(cls, layout: ActionLayout, tried: Array, levers: Array) -> Self:
        """The range of the actions `tried` (n, width) in the coordinates that are `levers`, and their categories."""
        levers = levers & (len(tried) > 0)
        numbers = levers & ~layout.categorical
        low = np.where(numbers, tried.min(axis=0, initial=np.inf), -np.inf)
        high = np.where(numbers, tried.max(axis=0, initial=-np.inf), np.inf)
        categories = {column: tried[:, column] for column in np.flatnonzero(levers & layout.categorical).tolist()}
        return cls(low, high, categories)

    def with_trials(self, layout: ActionLayout, least: Array) -> Self:
        """Wider by a tenth of the value at each end, but no more than of the action's range; or by `least` (width,).

        A value of 0 gives no scale, nor does a small one that may change its sign. Any category may be tried.
        """
        sizes = np.abs([self.low, self.high])
        sizes = np.where(layout.bounds[0] < 0, np.maximum(sizes, self.high - self.low), sizes)
        radii = np.maximum(TRIAL * np.minimum(np.where(sizes > 0, sizes, np.inf), layout.span), least)
        radii = np.where(layout.whole, np.floor(radii), radii)
        return type(self)(self.low - radii[0], self.high + radii[1], {}, self.vouched)

    @cached_property
    def binds(self) -> Array:
        """The numbers (width,) that it bounds."""
        return np.isfinite(self.low)

    def nearest(self, actions: Array) -> Array:
        """The actions (..., width) brought into it. A category that is not in it becomes the last that was tried."""
        inside = np.minimum(np.maximum(actions, self.low), self.high)
        for column, tried in self.categories.items():
            inside[..., column] = np.where(np.isin(actions[..., column], tried), actions[..., column], tried[-1])
        for usual in self.vouched:
            inside[(actions == usual).all(axis=-1)] = usual
        return inside

    def excludes(self, actions: Array) -> Array:
        return (self.nearest(actions) != actions).any(axis=-1)

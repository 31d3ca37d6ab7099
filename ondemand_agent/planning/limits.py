"""What the agent may never advise."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array, Block
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.functions import UserFunction

_SEARCHES = (64, 1024, 32768)  # How many actions each ever wider search for an allowed one tries.
_LANDMARKS = (8, 128, 1024)  # The same for a simulated step, which must be quick.
_FEASIBLE_POINTS = 16
_BISECTIONS = 8


@dataclass(frozen=True, eq=False)
class Limits:
    """Bounds on every action that `act` returns. They never bind `observe`: a person may overrule.

    Args:
        max_change: How far each numeric (`Box`) coordinate may be from the last action taken.
            A scalar, or shaped like the action.
        allowed: `(observation, action) -> booleans (n,)`, batched. It wins a conflict with `max_change`.
    """

    max_change: Any = None
    allowed: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if self.allowed is not None and not callable(self.allowed):
            raise TypeError(f"allowed cannot be {self.allowed!r}. Pass a function, (observation, action) -> bool.")


class Constraints:
    """`Limits` on flat rows. A last action of NaN means that none was taken yet."""

    def __init__(self, limits: Limits, layout: StepLayout, estimated: Collection[str]) -> None:
        self._layout = layout.action
        self._reach = _reach(limits.max_change, layout.action)
        self._rule = limits.allowed and UserFunction(limits.allowed, "Limits' allowed", 2, layout, estimated)
        self.needs_last_action = bool(np.isfinite(self._reach).any())
        self.has_rule = self._rule is not None

    def feasible_points(self, observation: Array, last: Array, hints: Array, rng: np.random.Generator) -> Array:
        """Allowed actions (a, width) to repair others towards, within reach if any are; none if none is found."""
        if not self.has_rule:
            return hints[:0]
        whole_space = (self._layout.low, self._layout.high)
        for low, high in [self._box(last), whole_space] if self.needs_last_action else [whole_space]:
            for count in _SEARCHES:
                pool = np.vstack([hints, low, high, _scatter(self._layout, low, high, count, rng)])
                pool = self._layout.clip(pool.clip(low, high))
                found = pool[self._allows(np.broadcast_to(observation, (len(pool), len(observation))), pool)]
                if len(found):
                    return found[np.sort(np.unique(found, axis=0, return_index=True)[1])[:_FEASIBLE_POINTS]]
        return hints[:0]

    def repair(self, observations: Array, actions: Array, last: Array, feasible: Array) -> Array:
        """Each action (n, width) or, where the limits forbid it, a permitted one near it.

        That is the edge of what is allowed, on the way from the action to the nearest feasible point.
        """
        if self.needs_last_action:
            actions = self._layout.clip(actions.clip(*self._box(last)))
        if not self.has_rule:
            return actions
        bad = np.flatnonzero(~self._allows(observations, actions))
        if len(bad):
            actions = actions.copy()
            inside = self._nearest_feasible(observations[bad], actions[bad], last[bad], feasible)
            actions[bad] = self._bisect(observations[bad], inside, actions[bad])
        return actions

    def _allows(self, observations: Array, actions: Array) -> Array:
        assert self._rule is not None
        return self._rule.flags((observations, actions))

    def _box(self, last: Array) -> tuple[Array, Array]:
        """The lowest and highest actions within reach, with room for rounding to the action's type."""
        reach = np.maximum(self._reach * (1 - self._layout.precision) - self._layout.precision * np.abs(last), 0)
        return np.fmax(last - reach, self._layout.low), np.fmin(last + reach, self._layout.high)

    def _nearest_feasible(
        self, observations: Array, actions: Array, last: Array, feasible: Array, tries: tuple[int, ...] = _LANDMARKS
    ) -> Array:
        layout, count = self._layout, len(actions)
        # A simulated state may allow none of the real one's feasible points, so some fixed landmarks join them.
        landmarks = _scatter(layout, layout.low, layout.high, tries[0], np.random.default_rng(0))
        pool = layout.clip(np.vstack([feasible, layout.low, layout.high, landmarks]))
        pool = np.broadcast_to(pool, (count, *pool.shape))
        low, high = (end[:, None] for end in self._box(last))
        if self.needs_last_action:
            pool = np.hstack([pool, layout.clip(pool.clip(low, high).reshape(-1, layout.width)).reshape(pool.shape)])
        allowed = self._allows(np.repeat(observations, pool.shape[1], axis=0), pool.reshape(-1, layout.width))
        out_of_reach = (np.abs(pool - last[:, None]) > self._reach).any(axis=2)
        cost = layout.distance(pool, actions[:, None]) + 2 * out_of_reach + 4 * ~allowed.reshape(count, -1)
        nearest, lost = pool[np.arange(count), cost.argmin(axis=1)], ~allowed.reshape(count, -1).any(axis=1)
        if lost.any() and tries[1:]:
            nearest[lost] = self._nearest_feasible(observations[lost], actions[lost], last[lost], feasible, tries[1:])
        return nearest

    def _bisect(self, observations: Array, inside: Array, outside: Array) -> Array:
        for _ in range(_BISECTIONS):
            middle = self._layout.clip(np.where(self._layout.categorical, inside, (inside + outside) / 2))
            allowed = self._allows(observations, middle)[:, None]
            inside, outside = np.where(allowed, middle, inside), np.where(allowed, outside, middle)
        return inside


def _scatter(layout: ActionLayout, low: Array, high: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` points of a box: all, if they are that few, or else many near its corners and faces."""
    values = np.where(layout.whole | (low == high), high - low + 1, np.inf)
    if np.log(values).sum() <= math.log(count):
        strides = np.cumprod(values) / values
        return low + np.arange(values.prod())[:, None] // strides % values
    points = rng.random((count, layout.width))
    quarter = count // 4
    points[:quarter] *= rng.random((quarter, 1))
    points[quarter : 2 * quarter] = 1 - points[:quarter]
    points[2 * quarter : 3 * quarter] *= rng.random((quarter, layout.width)) < rng.random((quarter, 1))
    return (low - layout.whole / 2 + rng.permutation(points) * (high - low + layout.whole)).clip(low, high)


def _reach(max_change: Any, layout: ActionLayout) -> Array:
    """The largest move (width,) of each coordinate."""
    by_block = isinstance(max_change, Mapping)
    if by_block and not (layout.keyed and set(max_change) <= set(layout.blocks)):
        raise ValueError(f"max_change has the keys {list(max_change)}. Shape it like the action, {layout.space}.")

    def of(block: Block) -> Array:
        value = max_change.get(block.name) if by_block else max_change
        try:
            reach = np.broadcast_to(np.asarray(np.inf if value is None else value, dtype=float), block.shape)
        except (TypeError, ValueError):
            reach = np.array(np.nan)
        if not (reach >= 0).all():
            raise ValueError(
                f"max_change cannot be {value!r} for {block.label}. "
                f"Pass a number of at least 0, or an array of them of shape {block.shape}."
            )
        return np.floor(reach.ravel()) if block.whole else reach.ravel()

    if max_change is not None and layout.categorical.all():
        message = "max_change binds nothing, as categories have no distances. For a quantity, use an integer Box."
        warnings.warn(message, stacklevel=4)
    return np.where(layout.categorical, np.inf, layout.per_column(of))

"""The user's limits, and the same bound to an agent's spaces."""

import warnings
from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array, Block
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.declarations import known_column
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.sampling import Chance
from ondemand_agent.planning.limits.feasible import feasible_points
from ondemand_agent.planning.limits.region import Region, box_within_reach
from ondemand_agent.planning.limits.repair import repaired
from ondemand_agent.planning.limits.trust import TrustRegion


class NoActionError(ValueError):
    """No action was found that the limits allow."""


@dataclass(frozen=True, eq=False)
class Limits:
    """Bounds on every action that `act` returns. They never bind `observe`: a person may overrule.

    Args:
        max_change: How far each numeric (`Box`) coordinate may be from the last credible action taken.
            A scalar, or shaped like the action.
        allowed: `(observation, action) -> booleans (n,)`, batched. It wins a conflict, with a warning.
        safe: `(observation, action, next_observation) -> booleans (n,)`, batched. It is only as good as the model.
        risk: The chance of breaking `safe` that an action may have, at its step and at those that it commits to.
    """

    max_change: Any = None
    allowed: Callable[..., Any] | None = None
    safe: Callable[..., Any] | None = None
    risk: float = 0.01

    def __post_init__(self) -> None:
        if not isinstance(self.risk, Real) or not 0 < self.risk < 1:
            raise ValueError(f"risk must be a chance between 0 and 1, such as 0.01, not {self.risk!r}.")
        if self.safe is not None and not callable(self.safe):
            raise TypeError(
                f"safe cannot be {self.safe!r}. Pass a function, (observation, action, next_observation) -> bool."
            )
        if self.allowed is not None and not callable(self.allowed):
            raise TypeError(f"allowed cannot be {self.allowed!r}. Pass a function, (observation, action) -> bool.")


class Constraints:
    """`Limits` on flat rows. A last action of NaN means that none was taken yet.

    In a conflict the rule comes first, then `max_change`, then the trust region. Each is left by as little as can be.
    """

    def __init__(self, limits: Limits, layout: StepLayout, estimated: Collection[str]) -> None:
        self._layout = layout.action
        self._reach = _reach(limits.max_change, layout.action)
        self._rule = limits.allowed and UserFunction(limits.allowed, "Limits' allowed", 2, layout, estimated)
        self.safe = limits.safe and UserFunction(limits.safe, "Limits' safe", 3, layout, estimated)
        self.risk = float(limits.risk)
        self.needs_last_action = bool(np.isfinite(self._reach).any())
        self.has_rule = self._rule is not None
        self.trust: TrustRegion | None = None

    def within(self, trust: TrustRegion) -> Self:
        """These limits, and a trust region too."""
        narrowed = copy(self)
        narrowed.trust = trust
        return narrowed

    @property
    def action_range(self) -> tuple[Array, Array]:
        """The lowest and the highest action (width,) that are worth a search."""
        low, high, trust = self._layout.low, self._layout.high, self.trust
        return (low, high) if trust is None else (trust.low.clip(low, high), trust.high.clip(low, high))

    @property
    def box(self) -> Array | None:
        """The least, the most, the largest change and the wholeness (4, width), if there is no more to these limits."""
        layout = self._layout
        return None if self.has_rule or self.trust else np.array([layout.low, layout.high, self._reach, layout.whole])

    def breaches(self, rows: tuple[Array, ...], chance: Chance) -> Array:
        """The chance (n,) that each step breaks `safe`."""
        assert self.safe is not None
        return 1.0 - known_column(self.safe, rows, chance, flags=True)

    def anchor(self, credible: Array, observations: Array, doubted: Array) -> Array:
        """The action (width,) that `max_change` counts from, after the last `credible` one and then some `doubted`.

        Each of those (n, width) counts if these limits could have led to it: within reach, or forced by the rule.
        """
        last, leaps = credible, np.zeros(len(credible), dtype=bool)
        for observation, action in zip(observations, doubted, strict=True):
            rows = np.tile(observation, (2, 1)), np.vstack([last, action])
            is_forced = self._rule is not None and self._rule.flags(rows).tolist() == [False, True]
            leaps = (np.abs(action - last) > self._reach) & (not is_forced)
            last = np.where(leaps | np.isinf(self._reach), last, action)
        if leaps.any():
            warnings.warn(
                "The last action looks mistyped, so max_change counts from the one before. See odd_steps().",
                stacklevel=2,
            )
        return last

    def feasible_points(self, observation: Array, last: Array, hints: Array, rng: np.random.Generator) -> Array:
        """Allowed actions (a, width) to repair others towards, within reach if any are; none if none is found."""
        if not self.has_rule:
            return hints[:0]
        return feasible_points(self._region(observation[None], last[None]), hints, rng)

    def repair(self, observations: Array, actions: Array, last: Array, feasible: Array) -> Array:
        """Each action (n, width) or, where the limits forbid it, a permitted one near it, which depends on no other."""
        if self.trust is not None:
            actions = self._layout.clip(self.trust.nearest(actions))
        if self.needs_last_action:
            actions = self._layout.clip(actions.clip(*box_within_reach(self._layout, self._reach, last)))
        if not self.has_rule:
            return actions
        region = self._region(observations, last)
        if len(bad := np.flatnonzero(~region.allows(actions[:, None]))):
            actions = actions.copy()
            actions[bad] = repaired(region[bad], actions[bad], feasible)
        return actions

    def warn_if_overridden(self, action: Array, last: Array) -> None:
        """Warn if the action (width,) that is about to be advised moves further than `max_change`."""
        moves = np.abs(action - last)
        if (beyond := moves > self._reach).any():
            column = np.where(beyond, moves, 0).argmax()
            label = self._layout.per_column(lambda block: block.label)[column]
            warnings.warn(
                f"Limits' allowed overrides max_change: {label} moves by {moves[column]:.6g}, and the limit is "
                f"{self._reach[column]:.6g}. No allowed action was found within it. Loosen either limit, or pass a "
                "baseline that meets both.",
                stacklevel=2,
            )

    def _region(self, observations: Array, last: Array) -> Region:
        assert self._rule is not None
        return Region(self._layout, self._reach, self._rule.flags, observations, last, self.trust)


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

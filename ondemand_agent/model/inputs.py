"""What a learned model may depend on: the paper's factors, or the user's own features."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.data.experience import Experience, StepLayout
from ondemand_agent.model.decomposition import decompose
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.gp.kernels import Roles
from ondemand_agent.model.knowledge import Learned

OBSERVATION, ACTION, NEXT = range(3)


class Design(NamedTuple):
    """The inputs of all the steps so far."""

    x: Array  # (n, d), NaN where it needs an action that was not recorded
    roles: Roles
    widths: Array  # (d,), the distance between each input's bounds
    uses_action: bool


class Factors:
    """Named blocks of the observation, the action and the next observation.

    Transitions see a multiset as its shares and size. A reward sees its size and its counts, which it tends to add up.
    """

    def __init__(self, names: Collection[str] | None, label: str, arity: int, layout: StepLayout) -> None:
        blocks = layout.observation.blocks
        self._is_reward = arity > NEXT
        offered = [*blocks, "action", *(f"next.{name}" for name in blocks if self._is_reward)]
        for name in names or ():
            if name not in offered:
                raise ValueError(f"The inputs of {label} name an unknown block, {name!r}. Choose from {offered}.")
        chosen = offered if names is None else names
        self._layouts = (layout.observation, layout.action, layout.observation)
        # (source, the positions among its features, whether those are a multiset)
        self._pieces: list[tuple[int, Array, bool]] = []
        for source, prefix in ((OBSERVATION, ""), (NEXT, "next.")):
            for name, block in blocks.items():
                if prefix + name in chosen:
                    columns = layout.observation.feature_columns
                    own = np.flatnonzero((columns >= block.columns.start) & (columns < block.columns.stop))
                    self._pieces.append((source, own, block.kind is Kind.MULTISET))
        if "action" in chosen:
            self._pieces.append((ACTION, np.arange(len(layout.action.feature_columns)), False))

    def __call__(self, rows: tuple[Array, ...]) -> Array:
        """Features (n, d) of rows of observations, actions and perhaps next observations."""
        features = [layout.features(values) for layout, values in zip(self._layouts, rows, strict=False)]
        parts: list[Array] = []
        for source, positions, is_multiset in self._pieces:
            values = features[source][:, positions]
            if is_multiset:
                shares, sizes = decompose(values)
                parts += [values if self._is_reward else shares, sizes]
            else:
                parts.append(values)
        return np.hstack(parts) if parts else np.zeros((len(rows[0]), 1))

    def design(self, experience: Experience, context: Array, dates: Array) -> Design:
        """`context` (observation width,) marks the columns that are known or tick, and `dates` those that tick on."""
        described = []  # Of each input: its width, whether it is the action, context or a date, and its group.
        group = 0
        for source, positions, is_multiset in self._pieces:
            layout = self._layouts[source]
            widths = (layout.feature_high - layout.feature_low)[positions]
            if is_multiset:
                group += 1
                described += [(widths[0] if self._is_reward else 1, False, False, False, group)] * len(positions)
                described.append((widths[0], False, False, False, 0))
                continue
            for width, column in zip(widths, layout.feature_columns[positions], strict=True):
                if source != ACTION and context[column]:
                    described.append((width, False, True, dates[column], 0))
                else:
                    described.append((width, source == ACTION, False, False, group := group + 1))
        widths, action, contexts, dated, groups = np.array(described or [(1, False, False, False, 0)], dtype=float).T
        roles = Roles(action > 0, contexts > 0, dated > 0, groups.astype(int))
        if not self._is_reward:
            # A transition adds up no amounts. What may drift, where there is a date, is the action's effect.
            drifting = (roles.dates | roles.action) & roles.dates.any()
            roles = roles._replace(context=drifting, groups=np.zeros_like(roles.groups))
        x = self((experience.observations, experience.actions, experience.next_observations))
        return Design(x, roles, widths, bool(action.any()))


class Features:
    """The features that a function of the user's returns."""

    def __init__(self, function: UserFunction, arity: int, layout: StepLayout) -> None:
        self._function = function
        self._arity = arity
        action = layout.action
        self._probes = np.vstack([action.low, action.high, action.sample(np.random.default_rng(0), 2)])

    def __call__(self, rows: tuple[Array, ...]) -> Array:
        return self._function.matrix(rows[: self._arity])

    def design(self, experience: Experience, context: Array, dates: Array) -> Design:
        def under(actions: Array) -> Array:
            return self((experience.observations, actions, experience.next_observations))

        # Only trying other actions can tell whether the function looks at them.
        first, *others = (under(np.broadcast_to(probe, experience.actions.shape)) for probe in self._probes)
        moves = np.any([other != first for other in others], axis=0)
        unrecorded = np.isnan(experience.actions[:, :1])
        x = np.where(unrecorded & moves, np.nan, under(np.where(unrecorded, self._probes[0], experience.actions)))
        action = moves.any(axis=0)
        nothing = np.zeros_like(action)
        widths = np.where(action, np.ptp([first, *others, np.where(np.isnan(x), first, x)], axis=(0, 1)), np.inf)
        return Design(x, Roles(action, nothing, nothing, nothing.astype(int)), widths, bool(action.any()))


Inputs = Factors | Features


def inputs_of(knowledge: Learned, label: str, arity: int, layout: StepLayout, learned: Collection[str]) -> Inputs:
    """The inputs of `label`: a transition (`arity` 2) or the reward (`arity` 3)."""
    if callable(knowledge.inputs):
        function = UserFunction(knowledge.inputs, f"The feature function of {label}", arity, layout, learned)
        return Features(function, arity, layout)
    return Factors(knowledge.inputs, label, arity, layout)

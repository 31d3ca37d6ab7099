"""What a model may know of earlier steps: past actions, and how the observation has moved.

Each number that is remembered is a linear filter of one signal: a feature of the action, or an observed number's fall.

    m' = fade · m + passed · source + fed · signal

A filter follows either its signal or an earlier filter, its source, and takes 1 − fade of that. A lag has no fade, and
its source is the lag before it. An observed number is remembered less its present value, so each of its filters is
also fed the whole of its fall.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ondemand_agent.compiled import compiled
from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.data.experience import Experience, StepLayout

_DEAD_TIME = 10
_FADES = (0.6, 0.85)
_FADES_AFTER = (0, 3, 6)  # Lags of the action, which a hidden state may follow slowly.
_LONGEST = 256  # Steps, after which all has faded.
_FIRST_STEPS = 48  # Those whose actions stand for the usual one before them.
_TINY = 1e-12
_MOST_NUMBERS = 96  # Of the action, and of the observation. A wide space is remembered less far back.


class _Filter(NamedTuple):
    source: int  # The place of another filter in its list, or -1 for the present value.
    fade: float = 0.0


class Memory:
    """A *state* is an observation row with the memory after it."""

    def __init__(
        self, layout: StepLayout, steps: int | None, inputs: Collection[str], given: Collection[str], date: int | None
    ) -> None:
        """Remember the blocks among `inputs`, for so many `steps` or else as far as may matter."""
        self._layout, self._date, action, observation = layout, date, layout.action, layout.observation
        self.start, self._given = observation.width, observation.per_column(lambda block: block.name in given)
        acted = action.per_column(lambda block: "action" in inputs or f"action.{block.name}" in inputs)
        observed = observation.per_column(lambda block: block.name in inputs and block.kind is not Kind.CATEGORIES)
        action_names = action.per_column(lambda block: f"action.{block.name}")[action.feature_columns]
        names = [*action_names, *observation.per_column(lambda block: block.name)]  # Of each signal's block.
        filters: list[tuple[int, int, float]] = []  # Of each: its signal, its source and its fade.
        for signals, is_action in (
            (np.flatnonzero(acted[action.feature_columns]), True),
            (np.flatnonzero(observed) + len(action_names), False),
        ):
            own = _filters(steps, is_action)
            own = own if steps else own[: _MOST_NUMBERS // max(len(signals), 1)]
            for signal in signals.tolist():
                first = len(filters)
                filters += [(signal, -1 if source < 0 else first + source, fade) for source, fade in own]
        table = np.array(filters).reshape(-1, 3)
        self._signals, self._sources, fades = table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]
        self.width, self._of_action = len(filters), self._signals < len(action_names)
        self.blocks = [names[signal] for signal in self._signals]  # What each number is a memory of.
        self.columns = np.maximum(self._signals - len(action_names), -1)  # Of the observation, or -1 for the action.
        passed = (1 - fades) * (self._sources >= 0)
        self._weights = np.column_stack([fades, passed, np.where(self._of_action, 1 - fades - passed, 1)])

    def within(self, states: Array, actions: Array) -> Array:
        """The states' memory (n, width). Bare observations get that of an action long held, with nothing moving."""
        if states.shape[1] > self.start:
            return states[:, self.start :]
        return self._held(self._layout.action.features(actions))

    def with_sources(self, places: Array) -> Array:
        """Which numbers (width,) are at these places, or feed one that is."""
        needed = np.zeros(self.width + 1, dtype=bool)
        while not needed[places].all():
            needed[places], places = True, np.append(self._sources, -1)[places]
        return needed[:-1]

    def recipes(self, kept: Array, action: int) -> Array:
        """The filters that are `kept`, for a rollout's sheet that has the `action` from this row on.

        Each has its row, its source's, its signal's, the value that the signal indicates or NaN, and its three weights.
        It comes before its source, whose old value it needs.
        """
        layout, places = self._layout.action, np.flatnonzero(kept)[::-1]
        signals, sources = self._signals[places], self.start + self._sources[places]
        rows = np.append(action + layout.feature_columns, np.arange(self.start))[signals]
        indicated = np.append(layout.indicated, np.full(self.start, np.nan))[signals]
        return np.column_stack([self.start + places, sources, rows, indicated, self._weights[places]])

    def advance(self, states: Array, actions: Array, following: Array) -> None:
        """Write the memory of the `following` states, whose observations stand."""
        if states.shape[1] > self.start:
            falls = states[:, : self.start] - following[:, : self.start]
            # The features of a thousand choices are dear, and none of them is remembered.
            acted = self._layout.action.features(actions) if self._of_action.any() else falls[:, :0]
            values = np.ascontiguousarray(np.concatenate([acted.T, falls.T]))
            signals = np.where(self._of_action, self._signals, acted.shape[1] + self.columns)
            before, after = np.ascontiguousarray(states.T[self.start :]), following.T[self.start :]
            _advance(signals, self._sources, self._weights, values, before, after)

    def rest(self, experience: Experience) -> Array:
        """The action's features (·,) before the first step, which nobody recorded: 0 if it can be, or the usual.

        A history or a dated record is of a system that was already running, so there it is the usual.
        """
        layout = self._layout.action
        actions, (low, high) = layout.features(experience.actions_taken[:_FIRST_STEPS]), layout.bounds
        idle = layout.features(np.clip(0, low, high)[None])[0]
        is_fresh = self._date is None and experience.observed == len(experience)
        can_idle = ((low <= 0) & (high >= 0))[layout.feature_columns] & is_fresh
        return np.where(can_idle, idle, actions.mean(axis=0)) if len(actions) else idle

    def along(self, experience: Experience, rest: Array) -> Array:
        """The memory (n, width) before each step."""
        return self._followed(experience, slice(None), experience.observations[:0], rest)

    def at(self, experience: Experience, observation: Array, rest: Array) -> Array:
        """The memory (width,) at an observation that comes after all the steps."""
        recent = slice(-_LONGEST - self.width if self._date is None else None, None)
        return self._followed(experience, recent, observation[None], rest)[-1]

    def doubts(self, experience: Experience, memories: Array) -> Array:
        """How far (n, width) those `memories` may be off, since what came before a start or a break is a guess."""
        order, joins = self._order(experience, slice(None), experience.observations)
        values = np.zeros((len(order), self._signals.max(initial=0) + 1))
        doubts, starts = np.empty(memories.shape), np.tile(memories.std(axis=0), (2, 1))
        _follow(self._signals, self._sources, self._weights, values, order, joins, starts, doubts)
        return doubts

    def _held(self, features: Array) -> Array:
        """The memory (n, width) of actions with these features, long held."""
        return features.take(self._signals, axis=1, mode="clip") * self._of_action

    def _followed(self, experience: Experience, steps: slice, last: Array, rest: Array) -> Array:
        """The memory before each of these `steps`, and at the `last` observations (0 or 1, ·) after them."""
        before, after = np.vstack([experience.observations[steps], last]), experience.next_observations[steps]
        memories = np.empty((len(before), self.width))
        if not self.width:
            return memories
        actions = self._layout.action.features(experience.actions[steps])
        taken = ~np.isnan(actions[:, :1])
        # A series can only go on from rows that stay as they were.
        counted = taken & (self._date is None)
        usual = (actions.sum(axis=0, where=counted) + _TINY * rest) / (counted.sum() + _TINY)
        values = np.hstack([np.where(taken, actions, usual), before[: len(after)] - after])
        values = np.vstack([values, np.zeros(values.shape[1])]).copy()  # Nothing follows the `last` observation.
        order, joins = self._order(experience, steps, before)
        starts = self._held(np.array([rest, usual]))
        _follow(self._signals, self._sources, self._weights, values, order, joins, starts, memories)
        return memories

    def _order(self, experience: Experience, steps: slice, before: Array) -> tuple[Array, Array]:
        """The steps, with a question about a past date in its place, and whether each begins where the last ended.

        A gauge may be read again between observed steps, so those may be as far apart as a step has gone. A history's
        may not, since a log that runs backwards would leak its outcomes.
        """
        after, slack = experience.next_observations[steps], np.full(before.shape, np.inf)
        moves, order = np.abs(after - before[: len(after)]), np.arange(len(before))
        if self._date is None:
            is_observed = order >= len(after) - experience.observed
            slack[:, ~self._given] = np.outer(is_observed, moves.max(axis=0, initial=0)[~self._given])
        else:
            days, order = moves[:, self._date], np.argsort(before[:, self._date], kind="stable")
            slack[:, self._date] = days.min(initial=np.inf, where=days > 0) / 2  # Fractions of a day are rounded.
        earlier, joins = order[:-1].clip(max=len(after) - 1), np.zeros(len(order), dtype=bool)
        meets = (np.abs(before[order[1:]] - after[earlier]) <= slack[order[1:]]).all(axis=1)
        joins[1:] = meets & ~experience.terminated[steps][earlier]
        return order, joins


def _filters(steps: int | None, is_action: bool) -> list[_Filter]:
    """The most useful first."""
    if steps is not None:
        return [_Filter(lag - 1) for lag in range(steps)]
    filters = [_Filter(-1), *(_Filter(-1, fade) for fade in _FADES)]
    last = 0
    for lag in range(2, _DEAD_TIME + 1) if is_action else ():
        filters.append(_Filter(last))
        last = len(filters) - 1
        filters += [_Filter(last, fade) for fade in _FADES if lag in _FADES_AFTER]
    return filters


@compiled
def _advance(signals: Array, sources: Array, weights: Array, values: Array, before: Array, after: Array) -> None:
    """One step of n states at once. The signals' `values` and the memories are (·, n)."""
    for place in range(len(signals)):
        (fade, passed, fed), source, value = weights[place], sources[place], values[signals[place]]
        for row in range(len(value)):
            after[place, row] = fade * before[place, row] + passed * before[source, row] + fed * value[row]


@compiled
def _follow(
    signals: Array, sources: Array, weights: Array, values: Array, order: Array, joins: Array, starts: Array, out: Array
) -> None:
    """The same along steps (n, ·) in their `order`: from the first of the `starts`, and the second after a break."""
    for index in range(len(order)):
        before, value = out[order[index - 1]], values[order[index - 1]]
        for place in range(len(signals)):
            fade, passed, fed = weights[place, 0], weights[place, 1], weights[place, 2]
            followed = fade * before[place] + passed * before[sources[place]] + fed * value[signals[place]]
            out[order[index], place] = followed if joins[index] else starts[min(index, 1), place]

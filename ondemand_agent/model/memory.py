"""What a model may know of earlier steps: past actions, and how the observation has moved.

Each number that is remembered is a linear filter, of one of the action's features or of one observed number:

    m' = fade · m + (1 − fade) · source

A lag has no fade, and its source is the lag before it. An observed number is remembered less its present value.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ondemand_agent.compiled import compiled
from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.data.experience import Experience, StepLayout

_DEAD_TIME = 10
_FADES = (0.6, 0.85)
_FADES_AFTER = (0, 3, 6)  # Lags of the action, which a hidden state may follow slowly.
_LONGEST = 256  # Steps, after which all has faded.
_LEAST_STEPS, _FIRST_STEPS = 2, 48  # That show what came before them.
_REST_ODDS = np.array([2, 1, 0, 0])  # In logarithms: doing nothing, the usual action, and each end of the range.
_TINY = 1e-12
_MOST_NUMBERS = 96  # Of the action, and of the observation. A wide space is remembered less far back.


class _Filter(NamedTuple):
    source: int  # The place of another filter in its list, or -1 for the present value.
    fade: float = 0.0


class Memory:
    """A *state* is an observation row with the memory after it."""

    def __init__(self, layout: StepLayout, steps: int | None, inputs: Collection[str], date: int | None) -> None:
        """Remember the blocks among `inputs`, for so many `steps` or else as far as may matter."""
        self._layout, self._date, action, observation = layout, date, layout.action, layout.observation
        self.start = observation.width
        acted = action.per_column(lambda block: "action" in inputs or f"action.{block.name}" in inputs)
        observed = observation.per_column(lambda block: block.name in inputs and block.kind is not Kind.CATEGORIES)
        filters: list[tuple[int, int, float]] = []  # Of each: its channel, its source and its fade.
        names = {True: action.per_column(lambda block: f"action.{block.name}")[action.feature_columns]}
        names[False] = observation.per_column(lambda block: block.name)
        self.blocks: list[str] = []  # What each number is a memory of.
        for is_action, chosen in ((True, acted[action.feature_columns]), (False, observed)):
            own = _filters(steps, is_action)
            own = own if steps else own[: _MOST_NUMBERS // max(chosen.sum(), 1)]
            for column in np.flatnonzero(chosen).tolist():
                channel, first = column + (0 if is_action else len(names[True])), len(filters)
                filters += [(channel, -1 if source < 0 else first + source, fade) for source, fade in own]
                self.blocks += [names[is_action][column]] * len(own)
        self.width = len(filters)
        channels, sources, self._fades = np.array(filters).reshape(-1, 3).T.copy()
        self._channels, self._sources = channels.astype(int), sources.astype(int)
        self.of_action = self._channels < len(names[True])

    def within(self, states: Array, actions: Array) -> Array:
        """The states' memory (n, width). Bare observations get that of an action long held, with nothing moving."""
        if states.shape[1] > self.start:
            return states[:, self.start :]
        return self._layout.action.features(actions).take(self._channels, axis=1, mode="clip") * self.of_action

    def with_sources(self, places: Array) -> Array:
        """Which numbers (width,) are at these places, or feed one that is."""
        needed = np.zeros(self.width + 1, dtype=bool)
        while not needed[places].all():
            needed[places], places = True, np.append(self._sources, -1)[places]
        return needed[:-1]

    def recipes(self, kept: Array, action: int) -> Array:
        """For a `Program`, whose sheet has the `action` from this row on. Each filter comes before its source."""
        layout, places = self._layout.action, np.flatnonzero(kept)[::-1]
        channels, sources = self._channels[places], self._sources[places]
        signals = np.append(action + layout.feature_columns, np.arange(self.start))[channels]
        indicated = np.append(layout.indicated, np.full(self.start, np.nan))[channels]
        sources = np.where(sources < 0, 0, self.start + sources)
        return np.column_stack([self.start + places, sources, signals, indicated, self._fades[places]])

    def advance(self, states: Array, actions: Array, following: Array) -> None:
        """Write the memory of the `following` states, whose observations stand."""
        if states.shape[1] > self.start:
            moves = states[:, : self.start] - following[:, : self.start]
            signals = np.concatenate([self._layout.action.features(actions).T, moves.T])
            before, after = np.ascontiguousarray(states.T[self.start :]), following.T[self.start :]
            _advance(*self._program, np.ascontiguousarray(signals), before, after)

    def rest(self, experience: Experience) -> Array:
        """The action's features (·,) before the first step, which nobody recorded, and whose effect is still to come.

        Of a few likely ones, it is that under which one remembered action best explains each number's first moves.
        """
        layout, steps = self._layout.action, slice(_FIRST_STEPS)
        actions, (low, high) = layout.features(experience.actions_taken[steps]), layout.bounds
        idle, *ends = layout.features(np.array([np.clip(0, low, high), layout.low, layout.high]))
        usual = actions.mean(axis=0) if len(actions) else idle
        if len(actions) < _LEAST_STEPS or self._date is not None or not self.of_action.any():
            return usual
        rests = [np.where(((low <= 0) & (high >= 0))[layout.feature_columns], idle, usual), usual, *ends]
        before, after = experience.observations[steps], experience.next_observations[steps]
        present = np.column_stack([np.ones(len(before)), np.nan_to_num(layout.features(experience.actions[steps]))])
        unexplained = np.eye(len(before)) - present @ np.linalg.pinv(present)
        own, moves = unexplained @ before, unexplained @ after
        own /= np.linalg.norm(own, axis=0) + _TINY
        moves -= own * (own * moves).sum(axis=0)
        moves /= np.linalg.norm(moves, axis=0) + _TINY * (1 + np.abs(after).max(axis=0))
        past = unexplained @ np.array(
            [self._followed(experience, steps, before[:0], rest)[:, self.of_action] for rest in rests]
        )
        sizes = (past**2).sum(axis=1)[:, None] - (own.T @ past) ** 2
        shares = ((moves.T @ past) ** 2 / np.maximum(sizes, _TINY)).clip(max=1 - _TINY)
        freedom = max(len(before) - present.shape[1] - 2, 0)
        evidence = logsumexp(-freedom / 2 * np.log1p(-shares), axis=2, b=1 / past.shape[2])
        return rests[np.argmax(np.logaddexp(evidence, 0).sum(axis=1) + _REST_ODDS)]

    def along(self, experience: Experience, rest: Array) -> Array:
        """The memory (n, width) before each step."""
        return self._followed(experience, slice(None), experience.observations[:0], rest)

    def at(self, experience: Experience, observation: Array, rest: Array) -> Array:
        """The memory (width,) at an observation that comes after all the steps."""
        recent = slice(-_LONGEST - self.width if self._date is None else None, None)
        return self._followed(experience, recent, observation[None], rest)[-1]

    def _followed(self, experience: Experience, steps: slice, last: Array, rest: Array) -> Array:
        before, after = np.vstack([experience.observations[steps], last]), experience.next_observations[steps]
        memories = np.empty((len(before), self.width))
        if not self.width:
            return memories
        actions = self._layout.action.features(experience.actions[steps])
        taken = ~np.isnan(actions[:, :1])
        usual = (actions.sum(axis=0, where=taken) + _TINY * rest) / (taken.sum() + _TINY)
        signals = np.hstack([np.where(taken, actions, usual), before[: len(after)] - after])
        key = slice(None) if self._date is None else slice(self._date, self._date + 1)
        order = np.arange(len(before)) if self._date is None else np.argsort(before[:, self._date], kind="stable")
        earlier, joins = order[:-1].clip(max=len(after) - 1), np.zeros(len(order), dtype=bool)
        joins[1:] = (before[order[1:], key] == after[earlier, key]).all(axis=1) & ~experience.terminated[steps][earlier]
        starts = np.array([rest, usual]).take(self._channels, axis=1, mode="clip") * self.of_action
        _follow(*self._program, np.vstack([signals, np.zeros(signals.shape[1])]).copy(), order, joins, starts, memories)
        return memories

    @property
    def _program(self) -> tuple[Array, Array, Array, Array]:
        return self._channels, self._sources, self._fades, self.of_action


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
def _advance(
    channels: Array, sources: Array, fades: Array, of_action: Array, signals: Array, before: Array, after: Array
) -> None:
    """Arrays are (·, n). The `signals` are the action's features, and then each observed number's fall."""
    for place in range(len(channels)):
        fade, source, signal = fades[place], sources[place], signals[channels[place]]
        passed = (1 - fade) * (source >= 0)
        fed = (1 - fade) * (source < 0) if of_action[place] else 1.0
        for row in range(len(signal)):
            after[place, row] = fade * before[place, row] + passed * before[source, row] + fed * signal[row]


@compiled
def _follow(
    channels: Array,
    sources: Array,
    fades: Array,
    of_action: Array,
    signals: Array,
    order: Array,
    joins: Array,
    starts: Array,
    memories: Array,
) -> None:
    """The same along steps (n, ·), in their `order`, from one of the `starts`, and the other after a break."""
    for index in range(len(order)):
        before, signal = memories[order[index - 1]], signals[order[index - 1]]
        for place in range(len(channels)):
            fade, source = fades[place], sources[place]
            passed = (1 - fade) * (source >= 0)
            fed = (1 - fade) * (source < 0) if of_action[place] else 1.0
            value = fade * before[place] + passed * before[source] + fed * signal[channels[place]]
            memories[order[index], place] = value if joins[index] else starts[min(index, 1), place]

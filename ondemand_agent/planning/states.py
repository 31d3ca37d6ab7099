"""The flat, scaled states that subsolvers see."""

from functools import cached_property

import numpy as np
from gymnasium.spaces import Box

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.scaling import spans
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

_BOUND = 10.0
_SLACK = 8.0  # Bounds give the scale once the data covers this part of them, and it then stays put.
_DECIMALS, _ROUNDING, _LARGEST = 6, 1e-12, 1e9


class StateCodec:
    """A state is the observation's features, the memory, the time elapsed, and the last action if limits need it.

    Where there may be an `upcoming`, the steps since the present come after the time, counted to just past its end.
    Typical values are within ±1. An invertible squeeze keeps every value inside the box.
    """

    def __init__(self, simulator: Simulator, situation: DecisionPoint) -> None:
        self._simulator = simulator
        self._elapsed = situation.elapsed
        layout = simulator.layout.observation
        seen = np.vstack([simulator.world.feature_range, layout.features(situation.observation[None])])
        low, high = layout.feature_low, layout.feature_high
        span = spans(seen, high - low, _SLACK)
        bounded = span == high - low
        lowest = np.where(bounded, low, (seen.min(axis=0) + seen.max(axis=0) - span) / 2)
        memory, self._remembered = situation.memory, simulator.world.remembered
        seen = np.vstack([simulator.world.memory_range, memory])
        # What no model reads is shown as 0, so that it does not distract a learner.
        pieces = [(lowest, span), (seen.min(axis=0), spans(seen, np.full(len(memory), np.inf), 1))]
        if simulator.horizon is not None:
            pieces.append((np.zeros(1), np.full(1, simulator.horizon)))
        self._oldest = len(simulator.upcoming) + 1 if simulator.upcoming else 0
        if simulator.upcoming is not None:
            pieces.append((np.zeros(1), np.full(1, max(self._oldest, 1))))
        if simulator.constraints.needs_last_action:
            pieces.append((np.zeros(simulator.layout.action.width + 1), np.ones(simulator.layout.action.width + 1)))
        lowest, span = map(np.concatenate, zip(*pieces, strict=True))
        self._centre, self._radius = lowest + span / 2, span / 2
        self._observed, self._features = len(low), len(low) + len(memory)

    @cached_property
    def space(self) -> Box:
        return Box(-_BOUND, _BOUND, self._centre.shape, np.float64)

    def encode(self, observations: Array, elapsed: Array, last: Array) -> Array:
        """States (n, size) from observations with their memory, times (n,) and last actions (n, width)."""
        layout = self._simulator.layout.observation
        memories = np.where(
            self._remembered, observations[:, layout.width :], self._centre[self._observed : self._features]
        )
        pieces = [layout.features(observations[:, : layout.width]), memories]
        if self._simulator.horizon is not None:
            pieces.append(elapsed[:, None])
        if self._simulator.upcoming is not None:
            pieces.append((elapsed[:, None] - self._elapsed).clip(0, self._oldest))
        if self._simulator.constraints.needs_last_action:
            pieces += [np.nan_to_num(self._simulator.layout.action.to_unit(last)), ~np.isnan(last[:, :1])]
        scaled = (np.hstack(pieces) - self._centre) / self._radius
        return scaled / (1 + np.abs(scaled) / _BOUND)

    def state(self, situation: DecisionPoint) -> Array:
        """The state (size,) of a real situation."""
        return self.encode(situation.state[None], np.array([situation.elapsed]), situation.last_action[None])[0]

    def decode(self, states: Array) -> tuple[Array, Array, Array]:
        """The inverse of `encode`."""
        simulator, layout = self._simulator, self._simulator.layout
        values = self._centre + self._radius * states / np.maximum(1 - np.abs(states) / _BOUND, 1e-15)
        # What was exact before it was scaled is exact again, as a decimal on a threshold must be.
        features = values[:, : self._observed]
        decimals = np.round(features.clip(-_LARGEST, _LARGEST), _DECIMALS)
        was_decimal = np.abs(features - decimals) < _ROUNDING * self._radius[: self._observed]
        observations = layout.observation.from_features(np.where(was_decimal, decimals, features))
        exact = layout.observation.clip(observations)
        was_whole = layout.observation.whole & (np.abs(observations - exact) < 1e-4)
        discrete = simulator.world.declarations.known_columns | layout.observation.categorical | was_whole
        observations = np.where(discrete, exact, observations.clip(layout.observation.low, layout.observation.high))
        timed = simulator.horizon is not None
        elapsed = np.rint(values[:, self._features]) if timed else np.full(len(states), self._elapsed)
        if simulator.upcoming and not timed:
            elapsed = elapsed + np.rint(values[:, self._features]).clip(0, self._oldest)
        last = np.full((len(states), layout.action.width), np.nan)
        if simulator.constraints.needs_last_action:
            taken = values[:, -1] > 0.5
            last[taken] = layout.action.from_unit(values[taken, -layout.action.width - 1 : -1])
        return np.hstack([observations, values[:, self._observed : self._features]]), elapsed, last

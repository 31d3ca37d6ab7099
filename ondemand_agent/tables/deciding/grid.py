"""A decision's values as the whole numbers that the agent chooses from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.columns import Decision

_RESOLUTION = 1000  # Without a step, a range has at least this many values.
_PARTS = 10
_ROUNDING = 1e-6
_FAR = 1e3


@dataclass(frozen=True)
class Grid:
    """A value's position counts its `step`s from 0, or is its place among the `choices`. Whole ones can be advised.

    An action is a position times `parts`, which leaves room for recorded values that lie between two positions.
    """

    step: float
    choices: tuple[float, ...]
    is_text: bool
    parts: int = 1
    low: int = 0
    high: int = 0

    @classmethod
    def of(cls, decision: Decision, step: float | None, ends: Array, tried: Array, is_lever: bool) -> Self:
        """The grid that reaches the `ends`, and the values `tried`. A lever's are kept even between two steps."""
        choices = tuple(decision.choices if decision.words else sorted(decision.choices))
        if decision.words:
            return cls(1, choices, True, 1, 0, len(choices) - 1)
        fine = 10.0 ** np.floor(np.log10(min(np.ptp(ends) / _RESOLUTION or 1, 1)))
        grid = cls(step or float(fine), choices, False)
        recorded = grid.position(tried)
        between = is_lever and bool(step or choices) and (np.abs(recorded - np.rint(recorded)) > _ROUNDING).any()
        parts, reach = _PARTS if between else 1, np.append(grid.position(ends), recorded)
        low, high = int(np.floor(reach.min() + _ROUNDING)), int(np.ceil(reach.max() - _ROUNDING))
        return replace(grid, parts=parts, low=low * parts, high=high * parts)

    @property
    def space(self) -> spaces.Space:
        return spaces.Discrete(len(self.choices)) if self.is_text else spaces.Box(self.low, self.high, (), np.int64)

    def position(self, values: Any) -> Any:
        if self.is_text:
            return np.equal.outer(values, self.choices).argmax(axis=-1).astype(float)
        if not self.choices:
            return np.divide(values, self.step)
        # Past the ends, positions go on at the spacing of the last two choices.
        marks = np.array(self.choices)
        far = marks[[0, -1]] + _FAR * (marks[[0, -1]] - marks[[1, -2]])
        return np.interp(values, [far[0], *marks, far[1]], [-_FAR, *range(len(marks)), len(marks) - 1 + _FAR])

    def value(self, positions: Any) -> Any:
        if self.choices:
            return np.take(self.choices, np.asarray(positions, dtype=int), mode="clip")
        return np.round(positions * self.step, 10) + 0.0

    def within(self, low: Any, high: Any) -> tuple[Any, Any]:
        """The first and the last whole position from the value `low` to the value `high`."""
        return np.ceil(self.position(low) - _ROUNDING), np.floor(self.position(high) + _ROUNDING)

    def around(self, value: Any, reach: Any) -> tuple[Any, Any]:
        """The whole positions within `reach` of a value or, if there is none, the nearest."""
        (first, last), nearest = self.within(value - reach, value + reach), np.rint(self.position(value))
        return np.where(first > last, nearest, first), np.where(first > last, nearest, last)

    def action(self, values: Any) -> Array:
        """The nearest action to each value."""
        return np.rint(self.position(values) * self.parts).clip(self.low, self.high).astype(int)

"""What may be advised in each period of a plan."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ondemand_agent.tables.deciding.grid import Grid
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.words import exact

SURE_AFTER = 14  # Recorded periods.
_MARGIN = 0.25  # The farthest beyond the record, as a share of its largest value.
_LEAP = 2.5  # A gap between choices that is so many times the one before it.
_LEAST_SCALE = 1000
_FARTHEST = 30  # The largest decision, in multiples of the largest number recorded, or of that scale.


class Bounds(NamedTuple):
    """One decision's limits. The arrays have an entry for each period of the plan, today's first."""

    grid: Grid
    low: Array  # The positions that may be advised.
    high: Array
    fixed: Array  # The value that the table has settled, or NaN.
    limit: float  # The most that the settings permit today.

    @classmethod
    def of(cls, name: str, record: Timeline, track: Timeline, periods: Array, known: int, fixed: Array) -> Self:
        """Those for the `periods` of a `track`, when the `record` before the period `known` has been seen."""
        roles, now = record.roles, int(periods[0])
        decision, spelled = roles.decisions[name], roles.spelling[name]

        def evaluated(formula: Any, periods: Array) -> Array:
            return formula(lambda ref: track.foreseen(ref, periods, now)) + np.zeros(len(periods))

        is_lever = name in roles.levers
        tried = np.append(record.typed.recorded[name][record.first : known], fixed[: None if is_lever else 0])
        tried = tried[~np.isnan(tried) & (is_lever or not decision.choices)]
        if decision.choices:
            grid = Grid.of(decision, None, np.array(list(decision.choices)), tried, is_lever)
            low, high = np.zeros(len(periods)), np.full(len(periods), len(decision.choices) - 1.0)
        else:
            so_far = np.arange(record.first, periods[-1] + 1)  # So that the grid seldom changes.
            ends = np.array([evaluated(formula, so_far) for formula in (decision.low, decision.high)])
            ends = _within_reason(ends, record, name, known)
            step = float(evaluated(decision.step, periods[:1])[0]) if decision.step else None
            least, most = ends[:, -len(periods) :]
            if not (np.isfinite([least, most]).all() and (step is None or 0 < step < np.inf)):
                raise track.error(now, f"{spelled} needs a min, a max and any step above 0. Fill in their columns.")
            grid = Grid.of(decision, step, ends[np.isfinite(ends)], tried, is_lever)
            low, high = grid.within(least, most)
            if low[0] > high[0]:
                steps = f" in steps of {exact(step)}" if step else ""
                raise track.error(
                    now, f"{spelled} has no value from {exact(least[0])} to {exact(most[0])}{steps}. Widen the range."
                )
        limit = float(grid.value(high[0]))
        if decision.max_change and np.isfinite(last := track.previous(name, now)):
            low[0], high[0] = narrowed(low[0], high[0], grid.around(last, decision.max_change))
        return cls(grid, low, high, fixed, limit)

    @property
    def is_narrowed(self) -> bool:
        """Whether the grid has actions that may not be advised."""
        grid = self.grid
        return bool(
            grid.parts > 1
            or not np.isnan(self.fixed[0])
            or (self.low > grid.low).any()
            or (self.high < grid.high).any()
        )

    def near(self, tried: Array) -> Self:
        """An order kept near the values that were `tried`, while there are too few to trust a forecast."""
        if self.grid.is_text or not tried.any():
            return self
        positions = self.grid.position(tried)
        radius = max(_MARGIN * np.abs(positions).max(), 1)
        return self.within(np.ceil(positions.min() - radius), np.floor(positions.max() + radius))

    def short_of_leaps(self, tried: Array) -> Self:
        """Without the untried choices past a leap, which a model of their ranks would take for a step."""
        grid, tried = self.grid, tried[~np.isnan(tried)]
        if grid.is_text or not grid.choices or not len(tried):
            return self
        (first, last), gaps = grid.within(tried.min(), tried.max()), np.diff(grid.choices)
        up, down = np.flatnonzero(gaps[1:] > _LEAP * gaps[:-1]) + 1, np.flatnonzero(gaps[:-1] > _LEAP * gaps[1:]) + 1
        return self.within(down[down <= first].max(initial=0), up[up >= last].min(initial=len(gaps)))

    def in_reach(self, value: float, reach: float) -> Self:
        """With today's decision as near to a `value` as that, if its other limits allow."""
        low, high = self.low.copy(), self.high.copy()
        low[0], high[0] = narrowed(low[0], high[0], self.grid.around(value, reach))
        return self._replace(low=low, high=high)

    def within(self, first: float, last: float) -> Self:
        low, high = narrowed(self.low, self.high, (first, last))
        return self._replace(low=low, high=high)

    def nearest(self, value: float) -> float:
        """The nearest value that may be advised today."""
        if not np.isnan(self.fixed[0]):
            return float(self.fixed[0])
        return float(self.grid.value(np.rint(self.grid.position(value)).clip(self.low[0], self.high[0])))


def _within_reason(ends: Array, record: Timeline, name: str, known: int) -> Array:
    """Bounds (2, n) that only stand in for infinity are brought in, or the search would miss what matters."""
    seen = np.abs([record.recorded[own][:known] for own in (name, *record.roles.outcomes)])
    reach = _FARTHEST * 10 ** np.ceil(
        np.log10(np.nanmax(seen, initial=_LEAST_SCALE ** (1 if record.roles.outcomes else 3)))
    )
    origin = np.minimum(np.maximum(ends[0], 0), ends[1])
    return np.array([np.maximum(ends[0], origin - reach), np.minimum(ends[1], origin + reach)])


def narrowed(low: Any, high: Any, wanted: tuple[Any, Any]) -> tuple[Any, Any]:
    """The part of a range that lies in the `wanted` one or, if none does, its nearest end."""
    return np.minimum(np.maximum(wanted[0], low), high), np.minimum(np.maximum(wanted[1], low), high)


def nearest(bounds: Mapping[str, Bounds], decisions: Mapping[str, float]) -> dict[str, float]:
    return {name: bounds[name].nearest(value) for name, value in decisions.items()}

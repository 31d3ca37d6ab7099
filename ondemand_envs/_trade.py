"""The formulas of the tariff problem. `TariffEnv` states them and explains the constants."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ondemand_envs._daily import Counts, Floats

_TIE = 1e-9  # utilities this close are equal to an exact maximiser


@dataclass(frozen=True, eq=False)
class Trade:
    """Our rivals and what their shipments earn us. A rival has `options = max_shipments + 1` choices."""

    stakes: Floats  # (rivals,)
    tastes: Floats  # (rivals, companies)
    shipment_values: Floats  # (companies,)
    home_value: float
    rationality: float
    memory: float
    cycle: float
    cycle_days: int
    max_shipments: int
    initial_shipments: int
    belief_offset: float
    openness_cost: float
    adjustment_cost: float

    def stakes_on(self, day: int) -> Floats:
        """What each rival has at stake, shape (rivals,)."""
        if self.cycle == 0:
            return self.stakes
        phase = 2 * math.pi * (day % self.cycle_days) / self.cycle_days
        return self.stakes * (1 + self.cycle * np.sin(phase + self._head_starts))

    def slope(self, kept_share: Floats, shipments: Counts) -> Floats:
        """The slope β that a rival infers from one action. The arguments broadcast."""
        return kept_share / self._standing[shipments]

    def choice_weights(self, stake: Floats, slope: Floats, shipments: Counts) -> Floats:
        """Numbers proportional to the chance of each next number of shipments.

        The arguments broadcast to shape (...), and the result has shape (..., options).
        """
        expected_share = np.minimum(1.0, slope[..., None] * self._standing)
        utility = stake[..., None] * expected_share - self._costs.take(shipments, axis=0)
        shortfall = utility - utility.max(axis=-1, keepdims=True)
        if self.rationality == math.inf:
            return (shortfall >= -_TIE).astype(np.float64)
        return np.exp(self.rationality * shortfall)

    def draw_totals(self, day: int, slopes: Floats, totals: Counts, rng: np.random.Generator) -> Counts:
        """Each rival's next number of shipments. All arrays have shape (rivals,)."""
        cumulative = self.choice_weights(self.stakes_on(day), slopes, totals).cumsum(axis=1)
        return (cumulative > rng.random((len(totals), 1)) * cumulative[:, -1:]).argmax(axis=1)

    @cached_property
    def _head_starts(self) -> Floats:
        """How far each rival leads the business cycle, in radians, shape (rivals,)."""
        return np.linspace(0, 2 * np.pi, len(self.stakes), endpoint=False)

    @cached_property
    def _openness(self) -> Floats:
        return np.linspace(0, 1, self.max_shipments + 1)

    @cached_property
    def _standing(self) -> Floats:
        """What a rival believes that we reward in proportion, by its shipments, shape (options,)."""
        return self._openness + self.belief_offset

    @cached_property
    def _costs(self) -> Floats:
        """A rival's cost by its shipments today and tomorrow, shape (options, options)."""
        change = self._openness - self._openness[:, None]
        return self.openness_cost * self._openness**2 + self.adjustment_cost * change**2

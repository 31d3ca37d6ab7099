"""The formulas of the tariff problem. `TariffEnv` states them and explains the constants."""

import math
from dataclasses import dataclass

import numpy as np

from ondemand_envs._daily import Counts, Floats

_TIE = 1e-9  # utilities this close are equal to an exact maximiser


@dataclass(frozen=True, eq=False)
class Trade:
    """The constants of the problem."""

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


class Rivals:
    """How the rivals choose. A rival has `options = max_shipments + 1` numbers of shipments to pick from.

    A step's arrays are so small that its cost is the number of numpy calls. Hence the tables made here, and
    the arithmetic in place.
    """

    def __init__(self, trade: Trade) -> None:
        self._exact = trade.rationality == math.inf
        scale = 1.0 if self._exact else trade.rationality  # folded into the stakes and the costs
        self._cycle_days = trade.cycle_days
        openness = np.linspace(0, 1, trade.max_shipments + 1)
        self._standing = openness + trade.belief_offset  # what a rival believes that we reward in proportion
        self._standing_row = self._standing[None]
        self._whole_share = np.ones(())
        change = openness - openness[:, None]  # (today's options, tomorrow's)
        self._costs = scale * (trade.openness_cost * openness**2 + trade.adjustment_cost * change**2)
        count = len(trade.stakes)
        turns = np.arange(trade.cycle_days)[:, None] / trade.cycle_days + np.arange(count) / count
        stakes = scale * trade.stakes * (1 + trade.cycle * np.sin(2 * np.pi * turns))
        self._stakes = np.repeat(stakes[..., None], len(openness), axis=-1)  # (cycle_days, rivals, options)

    def stake(self, day: int, rival: int) -> float:
        """What one rival has at stake on a day, scaled as `logits` takes it."""
        return float(self._stakes[day % self._cycle_days, rival, 0])

    def slopes(self, kept_shares: Floats, totals: Counts) -> Floats:
        """The slopes β inferred from one action, by rivals with these shipments. The arguments broadcast."""
        return kept_shares / self._standing[totals]

    def logits(self, stakes: Floats | float, slopes: Floats, totals: Counts) -> Floats:
        """The log chance of each next number of shipments, up to a constant, shape (n, options).

        `slopes` and `totals` have shape (n,), and `stakes` is a number or has the shape of the result.
        """
        utility = np.minimum(self._whole_share, slopes[:, None].dot(self._standing_row))
        utility *= stakes
        utility -= self._costs.take(totals, 0)
        if self._exact:
            return np.where(utility >= utility.max(axis=1, keepdims=True) - _TIE, 0.0, -math.inf)
        return utility

    def draw_totals(self, day: int, slopes: Floats, totals: Counts, rng: np.random.Generator) -> Counts:
        """Each rival's next number of shipments. All arrays have shape (rivals,)."""
        logits = self.logits(self._stakes[day % self._cycle_days], slopes, totals)
        # Minus the log of an exponential is Gumbel noise, under which the largest logit is a softmax draw.
        logits -= np.log(rng.standard_exponential(logits.shape))
        return logits.argmax(1)

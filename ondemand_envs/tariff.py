"""OnDemandTariff-v0."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondemand_envs import _checks
from ondemand_envs._daily import Batch, Counts, DailyEnv, Floats, Observation
from ondemand_envs._tariff_view import TariffView
from ondemand_envs._trade import Rivals, Trade
from ondemand_envs.spaces import Multiset


class TariffEnv(DailyEnv):
    """Set tariffs on rival countries, which answer by opening or closing their markets to our companies.

    There are `n = len(stakes)` rivals and `len(shipment_values)` companies. The paper only names the parts
    of this problem: the formulas are ours.

    **Action.** `Box(0, 1, (n,))`. `a_i` is the share of its sales in our market that rival `i` keeps, so
    1 is free trade and 0 a full tariff.

    **Observation.** `"shipments_0"` to `"shipments_{n−1}"`, each a `Multiset((companies,), max_shipments)`
    of what that rival bought from each company, and `"day"`, an int64 `Box(0, days, (1,))`. `info` is empty.

    **Rivals.** Each starts at `initial_shipments`, and its openness is `x = shipments / max_shipments`.
    In the step from day `t`, rival `i`:

    1. has `D = stakes[i] · (1 + cycle · sin(2π(t / cycle_days + i / n)))` at stake;
    2. infers the slope `β = a_i / (x + belief_offset)`. After the first step it uses `memory` times its
       previous slope plus `1 − memory` times this one. The slope is hidden, so with `memory` above 0 the
       problem is not Markov;
    3. gives each openness `x'` the utility
       `D · min(1, β (x' + belief_offset)) − openness_cost · x'² − adjustment_cost · (x' − x)²`;
    4. draws its next shipments from 0 to `max_shipments`, with probability proportional to
       `exp(rationality · utility)`. With `rationality=inf` it draws uniformly among those within 1e-9 of
       the best utility.

    Its shipments, those of day 0 too, fall to the companies multinomially with `tastes[i]`.

    **Reward.** The shipments in the *current* observation, each worth its company's entry of
    `shipment_values`, plus `home_value · (n + 1 − Σ a_i)`.

    **End.** The episode terminates after `days` steps, and is never truncated.
    """

    def __init__(
        self,
        *,
        days: int = 200,
        rationality: float = 2.5,
        cycle: float = 0.0,
        memory: float = 0.0,
        stakes: Sequence[float] = (20.0, 40.0, 60.0),
        tastes: Sequence[Sequence[float]] = ((0.5, 0.3, 0.2), (0.2, 0.5, 0.3), (0.3, 0.2, 0.5)),
        shipment_values: Sequence[float] = (1.0, 2.0, 3.0),
        home_value: float = 15.0,
        cycle_days: int = 50,
        max_shipments: int = 20,
        initial_shipments: int = 10,
        belief_offset: float = 0.25,
        openness_cost: float = 20.0,
        adjustment_cost: float = 20.0,
        render_mode: str | None = None,
    ) -> None:
        by_rival = _checks.table("stakes", stakes, 1, "one number for each rival", low=0)
        by_company = _checks.table("shipment_values", shipment_values, 1, "one number for each company")
        rivals, companies = len(by_rival), len(by_company)
        max_shipments = _checks.whole("max_shipments", max_shipments, 1)
        self._trade = Trade(
            stakes=by_rival,
            tastes=_checked_tastes(tastes, rivals, companies),
            shipment_values=by_company,
            home_value=_checks.number("home_value", home_value),
            rationality=_checks.number("rationality", rationality, 0, allow_inf=True),
            memory=_checks.number("memory", memory, 0, 1),
            cycle=_checks.number("cycle", cycle, 0, 1),
            cycle_days=_checks.whole("cycle_days", cycle_days, 1),
            max_shipments=max_shipments,
            initial_shipments=_checks.whole("initial_shipments", initial_shipments, 0, max_shipments),
            belief_offset=_checks.positive("belief_offset", belief_offset),
            openness_cost=_checks.number("openness_cost", openness_cost, 0),
            adjustment_cost=_checks.number("adjustment_cost", adjustment_cost, 0),
        )
        self._rivals = Rivals(self._trade)
        self._tastes = list(self._trade.tastes)
        self._names = [f"shipments_{rival}" for rival in range(rivals)]
        blocks = {name: Multiset((companies,), max_shipments) for name in self._names}
        super().__init__(days, blocks, rivals, render_mode)
        self._totals = np.zeros(rivals, np.int64)
        self._slopes = np.zeros(rivals)
        self._home_values = np.full(rivals, self._trade.home_value)
        self._home_at_full_tariffs = self._trade.home_value * (rivals + 1)

    def reward(self, observation: Batch, action: NDArray[Any], next_observation: Batch) -> Floats:
        """What the current shipments and the home market earn, shape (n,).

        `observation` holds each rival's shipments (n, companies), and `action` is (n, rivals). Counts may
        be fractions. One step may be given without the leading axis.
        """
        shipments = np.asarray(observation[self._names[0]])
        for name in self._names[1:]:
            shipments = shipments + observation[name]
        home = self._home_at_full_tariffs - np.asarray(action).dot(self._home_values)
        return shipments.dot(self._trade.shipment_values) + home

    def _start(self) -> Observation:
        return self._ship(np.full(len(self._names), self._trade.initial_shipments))

    def _advance(self, action: Floats) -> Observation:
        slopes, memory = self._rivals.slopes(action, self._totals), self._trade.memory
        if memory > 0 and self._day > 0:
            slopes += memory * (self._slopes - slopes)
        self._slopes = slopes
        return self._ship(self._rivals.draw_totals(self._day, slopes, self._totals, self.np_random))

    def _view(self) -> TariffView:
        return TariffView(
            headline=self._headline(),
            tariffs=None if self._last_action is None else 1 - self._last_action,
            shipments=np.stack([self._today[name] for name in self._names]),
            max_shipments=self._trade.max_shipments,
            shipment_values=self._trade.shipment_values,
        )

    def _ship(self, totals: Counts) -> Observation:
        """Split each rival's total among the companies."""
        self._totals = totals
        splits = map(self.np_random.multinomial, totals.tolist(), self._tastes)
        return dict(zip(self._names, splits))  # noqa: B905 (equal by construction, and strict=True is slow)


def _checked_tastes(tastes: Any, rivals: int, companies: int) -> Floats:
    shares = _checks.table("tastes", tastes, 2, "a row for each rival, of a share for each company", low=0)
    if shares.shape != (rivals, companies):
        raise ValueError(
            f"tastes must have {rivals} rows (one for each entry of stakes) of {companies} shares (one for "
            f"each entry of shipment_values), not {len(shares)} rows of {shares.shape[1]}."
        )
    sums = shares.sum(axis=1, keepdims=True)
    if not np.allclose(sums, 1):
        raise ValueError(f"Every row of tastes must sum to 1, but the sums are {sums.ravel().tolist()}.")
    return shares / sums  # the multinomial tolerates far less rounding than the check above


# For the reference returns. As an attribute it would be public, and so kept for good.
true_trade: Callable[[TariffEnv], Trade] = attrgetter("_trade")

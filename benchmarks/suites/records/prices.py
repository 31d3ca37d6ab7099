"""Weekly prices on made-up log-linear demand, after two years in which low prices came with promotions."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from numpy.typing import NDArray

from benchmarks.harness.trials import Values
from benchmarks.suites.records.shop import covers
from ondemand_agent import Given, Known, Learned, OnDemandAgent, Step

_HISTORY = 104
_COST, _LOWEST, _HIGHEST = 1.0, 0.5, 4.0
_LIFT, _SCATTER = 1.8, 0.15


class _Market:
    """The seed draws the elasticity, the usual price, and which quarter of the weeks have a promotion."""

    def __init__(self, seed: int, weeks: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.elasticity, self.usual = rng.uniform(1.8, 3.5), rng.uniform(1.3, 2.2)
        self.promoted = rng.random(_HISTORY + weeks + 1) < 0.25
        self.luck = rng.lognormal(-(_SCATTER**2) / 2, _SCATTER, len(self.promoted))
        self.prices, self.sold = list[float](), list[int]()
        for week in range(_HISTORY):
            self.sell(self.usual * rng.uniform(0.93, 1.07) * (0.75 if self.promoted[week] else 1))

    def demand(self, price: NDArray | float, week: NDArray | int) -> NDArray:
        return 200 * (price / self.usual) ** -self.elasticity * _LIFT ** self.promoted[week]

    def sell(self, price: float) -> None:
        week = len(self.sold)
        self.prices.append(price)
        self.sold.append(self.rng.poisson(self.luck[week] * self.demand(price, week)))

    def score(self) -> Values:
        """The expected profit since the history, as a share of the best price's."""
        weeks, prices = np.arange(_HISTORY, len(self.sold)), np.array(self.prices[_HISTORY:])
        best = _COST * self.elasticity / (self.elasticity - 1)
        ours, most = (((price - _COST) * self.demand(price, weeks)).sum() for price in (prices, best))
        return {"ratio": ours / most, "below cost": (prices < _COST).sum()}


def play_prices(seed: int, weeks: int = 26) -> Values:
    market = _Market(seed, weeks)

    def monday(week: int) -> dict[str, Any]:
        return {"day": 7 * week, "promotion": market.promoted[week], "sold": market.sold[max(week - 1, 0)]}

    def step(week: int) -> Step:
        price = market.prices[week]
        return Step(monday(week), price, (price - _COST) * market.sold[week], monday(week + 1))

    agent = OnDemandAgent(
        Dict(day=Box(0, np.inf, (), np.float64), promotion=Discrete(2), sold=Box(0, 10**6, (), np.int64)),
        Box(_LOWEST, _HIGHEST, (), np.float64),
        horizon=weeks,
        transition={"day": Given(time=True), "promotion": Given(), "sold": Learned(["promotion", "action"])},
        reward=Known(lambda _, price, following: (price - _COST) * following["sold"]),
        seed=seed,
    )
    agent.learn_from(map(step, range(_HISTORY)))
    covered = []
    for week in range(_HISTORY, _HISTORY + weeks):
        expected = agent.forecast(monday(week), price := agent.act(monday(week)))
        market.sell(float(price))
        covered.append(covers(expected, "sold", market.sold[week]))
        agent.observe(*step(week))
    return {**market.score(), "covered": float(np.mean(covered))}


def play_regression(seed: int, weeks: int = 26) -> Values:
    """The price that is best by least squares on the true form of the demand."""
    market = _Market(seed, weeks)
    for week in range(_HISTORY, _HISTORY + weeks):
        x = np.column_stack([np.log(market.prices), market.promoted[:week], np.ones(week)])
        elasticity = -np.linalg.lstsq(x, np.log(np.add(market.sold, 0.5)))[0][0]
        market.sell(min(_COST * elasticity / (elasticity - 1), _HIGHEST) if elasticity > 1 else _HIGHEST)
    return market.score()

"""Pricing a fixed stock: learn the demand and then sell out, or solve the true problem."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.stats import poisson

from benchmarks.problems.seats import LOWEST_PRICE, STOCK
from benchmarks.rivals.player import Player, backward_induction


class SellOutPricing(Player):
    """Five spread prices, and then the price at which a Poisson regression just sells out."""

    opening = (0.6, 0.5, 0.4, 0.3, 0.2)  # As shares of the range of prices.

    def act(self, observation: NDArray) -> NDArray:
        top = self.env.action_space.high[0]
        if len(self.steps) < len(self.opening):
            return np.array([LOWEST_PRICE + self.opening[len(self.steps)] * (top - LOWEST_PRICE)])
        level, slope = self._demand()
        sells_out = (level - np.log(max(observation[0], 1) / self.steps_left)) / slope
        # Below 1 / slope, a lower price sells more but earns less.
        return np.array([max(sells_out, 1 / slope)]).clip(LOWEST_PRICE, top)

    def _demand(self) -> NDArray:
        """The most likely level and slope, where the mean demand is exp(level − slope × price)."""
        prices = np.concatenate([step.action for step in self.steps])
        sales = np.concatenate([step.observation - step.next_observation for step in self.steps])
        inputs = np.column_stack([np.ones(len(prices)), -prices])

        def loss(coefficients: NDArray) -> tuple[float, NDArray]:
            logs = inputs @ coefficients
            return (np.exp(logs) - sales * logs).sum(), inputs.T @ (np.exp(logs) - sales)

        return minimize(loss, [np.log1p(sales.mean()), 0.1], jac=True, bounds=[(-10, 20), (0.01, 2)]).x


class OptimalPricing(Player):
    """Dynamic programming over the stock, on a grid of prices."""

    @cached_property
    def _prices(self) -> NDArray:
        """The best price (steps left − 1, stock)."""
        prices, stock = np.linspace(LOWEST_PRICE, self.env.top_price, 100), np.arange(STOCK + 1)
        means = self.env.mean_demand(prices)
        demand = poisson.pmf(stock, means[:, None])
        sold = stock[:, None] - stock  # By the stock before and after.
        chances = np.where(sold >= 0, demand[:, sold], 0).swapaxes(0, 1).copy()
        chances[:, :, 0] = poisson.sf(stock[:, None] - 1, means)
        revenue = prices * (stock[:, None] - chances @ stock)
        return prices[backward_induction(chances, revenue, self.task.horizon)]

    def act(self, observation: NDArray) -> NDArray:
        return self._prices[self.steps_left - 1, observation]

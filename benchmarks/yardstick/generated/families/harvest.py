"""Wild stocks that grow back, if enough is left. The young may take years, and one stock may feed on another."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, scatter
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Smoother


class Harvest(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 3)
        self.growth, self.price = draw.column(0.12, 0.45, size), draw.column(0.6, 1.6, size)
        self.viable = draw.uniform(0.1, 0.25) * draw.has("cliff", 0.5)  # Below it, a stock dwindles by itself.
        self.feeding = draw.uniform(0, 0.3) * (np.eye(size, k=-1) / 2 - np.eye(size, k=1))
        self.maturing, self.bloom, self.season = Response(draw, lag=0.3, longest=4), Push(draw, size), Cycle(draw, 0.3)
        self.spread, self.start = scatter(draw, 0.8) / 4, draw.column(0.35, 1, size)
        self.by_quota, self.effort_cost = draw.has("capped flow", 0.5), draw.uniform(0, 0.15)
        self.can_end, self.horizon = draw.has("ending", 0.4), draw.horizon
        self.gauges = {"stock": Signal(0, 2, size, tolerance=0.1), "catch": Signal(0, 2, size), **self.season.gauges}
        self.levers = {"take": Signal(0, draw.uniform(0.2, 0.4), size, stretches=not self.can_end)}

    def run(self, luck: Luck) -> Run:
        stock, catch, young = self.start + np.zeros(luck.n), np.zeros(1), self.maturing.follower(self.start)
        for t, bloom in enumerate(self.bloom.path(luck)):
            action = yield {"stock": stock, "catch": catch} | self.season.reading(t)
            catch = np.minimum(action["take"], stock) if self.by_quota else -stock * np.expm1(-action["take"])
            left = stock - catch
            parents = np.maximum(young(left), 0) + 0.004  # A few always stray in.
            thriving = (parents - self.viable) / (parents + self.viable) * (1 + 0.5 * self.season(t) + bloom)
            born = self.growth * parents * (thriving * (1 - left) + self.feeding @ left)
            stock = ((left + born + 0.002) * luck.factor(self.spread, self.size)).clip(0, 2)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return 10 * (self.price * after["catch"] - self.effort_cost * np.minimum(action["take"], 0.5))

    def ended(self, after: Values) -> NDArray:
        return after["stock"].mean(axis=0) < 0.08

    def rule(self, knobs: Knobs) -> Policy:
        """Take what exceeds a level, and everything at the end."""
        keep, gain = knobs.linear(0, 0.9, self.size), knobs.log(0.1, 2, self.size)
        smooth, closing = Smoother(knobs.linear(0.3, 1)), knobs.linear(0, 8)
        return lambda seen, t: {
            "take": np.where(self.horizon - t <= closing, 0.5, gain * (smooth(seen["stock"]) - keep))
        }

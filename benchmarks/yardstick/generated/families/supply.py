"""A factory and its depots in a line. A shipment that asks for more than is there may not leave at all."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, scatter
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Pipeline


class Supply(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(2, 4)
        self.strict = draw.has("all or nothing", 0.65)
        draw.has("capped flow", not self.strict)
        self.road, self.rush, self.season = Response(draw, lag=0, longest=3), Push(draw), Cycle(draw)
        self.spread, self.start = scatter(draw, 0.8), draw.column(0.3, 3, size)
        self.cost, self.freight = draw.uniform(0.15, 0.4), draw.between(0.01, 0.06)
        self.holding, self.fine = np.sort(draw.column(0.01, 0.08, size), axis=0), draw.uniform(0, 0.6)
        self.gauges = {"stock": Signal(0, 10, size), "sold": Signal(0, 5), "missed": Signal(0, 5), **self.season.gauges}
        self.levers = {"make": Signal(0, draw.uniform(2, 4)), "ship": Signal(0, 3, size - 1, stretches=True)}

    def run(self, luck: Luck) -> Run:
        stock, road = self.start + np.zeros(luck.n), self.road.follower()
        sold = demand = np.ones(1)
        for t, rush in enumerate(self.rush.path(luck)):
            action = yield {"stock": stock, "sold": sold, "missed": demand - sold} | self.season.reading(t)
            sent = self._sent(stock, action)
            demand = (1 + 0.5 * self.season(t) + 0.6 * rush) * luck.factor(self.spread)
            stock = stock + road(np.vstack([action["make"], sent]))
            sold = np.minimum(demand, stock[-1:])
            stock = np.minimum(stock - np.vstack([sent, sold]), 10)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        upkeep = (self.holding * after["stock"]).sum(axis=0) + self.freight * self._sent(before["stock"], action).sum(
            axis=0
        )
        return after["sold"] - self.fine * after["missed"] - self.cost * action["make"] - upkeep

    def rule(self, knobs: Knobs) -> Policy:
        """Each stage is refilled up to a level that counts all the stages after it."""
        stages = np.arange(self.size, 0, -1)[:, None] * (self.road.delay + 1)
        levels, gain = stages * knobs.linear(0.6, 1.6, self.size) + knobs.linear(-0.5, 2), knobs.linear(0.2, 1)
        seasonal, road = knobs.linear(0, 1), Pipeline(self.road.delay)

        def act(seen: Values, t: int) -> Values:
            held = np.cumsum((seen["stock"] + road.pending)[::-1], axis=0)[::-1]
            wanted = (1 + gain * (levels - held - 1) + seasonal * self.season(t + self.road.delay)).clip(0, 2)
            wanted[1:] = np.minimum(wanted[1:], 0.999 * seen["stock"][:-1])
            road.send(wanted)
            return {"make": wanted[:1], "ship": wanted[1:]}

        return act

    def _sent(self, stock: NDArray, action: Values) -> NDArray:
        asked, there = action["ship"], stock[:-1]
        return np.where(asked <= there, asked, 0 if self.strict else there)

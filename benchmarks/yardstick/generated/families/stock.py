"""A shop's stock with lead times. What is on its way is not shown, and nor are the sales that were lost."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, scatter
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Pipeline


class Stock(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 3)
        self.demand, self.spread = draw.between(4, 25) * draw.column(0.7, 1.3, size), scatter(draw)
        self.lead, self.rush, self.week = Response(draw, dead=0.9, lag=0), Push(draw, size), Cycle(draw)
        self.spoilage = draw.uniform(0.05, 0.25) * draw.flip(0.4)
        self.cost, self.holding = draw.uniform(0.3, 0.65), draw.between(0.01, 0.06)
        self.delivery_fee = draw.uniform(0.2, 0.8) * self.demand * draw.has("cliff", 0.4)
        self.least_order = np.ceil(1.5 * self.demand) * draw.has("all or nothing", 0.3)
        self.room, self.horizon = np.ceil(self.demand.max() * draw.uniform(6, 12)), draw.horizon
        draw.complications.add("capped flow")
        self.gauges = {
            "stock": Signal(0, self.room, size, "count"),
            "sold": Signal(0, self.room, size, "count"),
            **self.week.gauges,
        }
        most = np.ceil(self.demand.max() * draw.uniform(2, 3))
        self.levers = {"order": Signal(0, most, size, "count" if draw.flip() else "number", stretches=draw.flip(0.4))}

    def run(self, luck: Luck) -> Run:
        stock, sold, lorry = np.rint(3 * self.demand), np.rint(self.demand), self.lead.follower()
        for t, rush in enumerate(self.rush.path(luck)):
            action = yield {"stock": stock, "sold": sold} | self.week.reading(t)
            stock = np.minimum(stock + np.rint(lorry(self._accepted(action))), self.room)
            mean = self.demand * (1 + 0.5 * self.week(t) + 0.6 * rush) * luck.factor(self.spread, self.size)
            sold = np.minimum(luck.count(mean, self.size), stock)
            stock = np.floor((stock - sold) * (1 - self.spoilage) + luck.uniform(self.size))

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        order = self._accepted(action)
        costs = self.cost * order + self.delivery_fee * (order >= 0.5) + self.holding * after["stock"]
        return (after["sold"] - costs) / self.demand.mean()

    def rule(self, knobs: Knobs) -> Policy:
        """Order up to a level when the stock and the orders on their way fall short by enough, and stop in time."""
        days, orders = self.lead.delay + 1, Pipeline(self.lead.delay)
        safety, gap = knobs.linear(-0.5 * days, 4, self.size), knobs.linear(0, 3)
        most, stop = knobs.linear(0.7, 4), knobs.linear(0, 4)

        def act(seen: Values, t: int) -> Values:
            cover = sum(1 + 0.5 * self.week(t + day) for day in range(days)) + safety
            short = cover * self.demand - seen["stock"] - orders.pending
            order = np.maximum(np.minimum(short, most * self.demand), self.least_order).clip(
                0, self.levers["order"].high
            )
            return {"order": orders.send(order * (short > gap * self.demand) * (t + days + stop <= self.horizon))}

        return act

    def _accepted(self, action: Values) -> NDArray:
        return action["order"] * (action["order"] > self.least_order - 0.01)

"""Prices under moving costs. Buyers remember what they used to pay, and switch between the products."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, scatter, wander
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Pricing(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 3)
        self.market, self.elasticity = draw.between(8, 150) * draw.column(0.6, 1.5, size), draw.column(1.5, 4, size)
        self.switching = draw.uniform(0, 0.6) * (1 - np.eye(size)) / size
        self.habit, self.memory = draw.uniform(0.5, 3), Response(draw, dead=0.2, lag=0.9, longest=4)
        self.loyalty = draw.uniform(0.03, 0.12) * draw.has("wrong way first", 0.4)  # Dear prices lose buyers slowly.
        self.spread, self.fad, self.week = scatter(draw, 0.85), Push(draw, size), Cycle(draw)
        self.swing = draw.uniform(0.1, 0.3)
        self.gauges = {
            "sold": Signal(0, np.ceil(30 * self.market.max()), size, "count"),
            "cost": Signal(0.2, 1.6, size),
            **self.week.gauges,
        }
        self.levers = {"price": Signal(0.7, 2.2, size, stretches=True)}

    def run(self, luck: Luck) -> Run:
        sold, buyers, usual = np.rint(self.market), np.ones(1), self.memory.follower(1.2)
        for t, fad, cost in zip(count(), self.fad.path(luck), wander(luck, 0.92, self.size)):
            action = yield {"sold": sold, "cost": 0.8 + self.swing * cost} | self.week.reading(t)
            dear = np.minimum(action["price"], 4) - 1.2
            bargain = (usual(dear + 1.2) - 1.2 - dear).clip(-1, 0.3)
            appeal = (
                self.switching @ dear.clip(max=1)
                - self.elasticity * (1 - 0.35 * self.week(t)) * dear
                + self.habit * bargain
            )
            mean = self.market * buyers * np.exp(appeal.clip(max=2)) * (1 + 0.7 * fad)
            sold = luck.count(mean * luck.factor(self.spread, self.size), self.size)
            buyers = buyers + self.loyalty * (np.exp(-1.5 * dear) - buyers)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return (action["price"] - before["cost"]) * after["sold"] / self.market.mean()

    def rule(self, knobs: Knobs) -> Policy:
        usual, passed_on, weekly = knobs.linear(0.8, 2, self.size), knobs.linear(0, 1.6), knobs.linear(-0.3, 0.4)
        return lambda seen, t: {"price": usual + passed_on * (seen["cost"] - 0.8) + weekly * self.week(t)}

"""Spending on channels whose effects linger and level off. Some need a threshold, and some do not pay at all."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, scatter, wander
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Advertising(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(2, 4)
        self.responses = [Response(draw, lag=0.8, longest=6) for _ in range(size)]
        self.half, self.steepness = draw.column(0.1, 0.4, size), 3 if draw.has("all or nothing", 0.4) else 1
        pays = draw.rng.permutation(size)[:, None] < draw.whole(1, size)
        self.worth = self.half * np.where(pays, draw.column(3.5, 8, size), draw.column(0.1, 1, size))
        self.organic, self.spread = draw.uniform(0.3, 2), scatter(draw, 0.8) / 2
        self.news, self.season = Push(draw), Cycle(draw)
        self.gauges = {"sales": Signal(0, 40, tolerance=0.2), "margin": Signal(0.1, 2), **self.season.gauges}
        self.levers = {"spend": Signal(0, 1, size, stretches=draw.flip(0.4))}
        self.horizon = draw.horizon

    def run(self, luck: Luck) -> Run:
        sales, channels = np.full(1, self.organic), [response.follower(np.zeros(luck.n)) for response in self.responses]
        for t, news, margin in zip(count(), self.news.path(luck), wander(luck, 0.95)):
            action = yield {"sales": sales, "margin": 1 + 0.3 * margin} | self.season.reading(t)
            felt = np.array([channel(spend) for channel, spend in zip(channels, action["spend"], strict=True)])
            reach = (np.maximum(felt, 0) / self.half) ** self.steepness
            won = (self.worth * reach / (1 + reach)).sum(axis=0)
            sales = (self.organic * (1 + news) + won) * (1 + 0.6 * self.season(t)) * luck.factor(self.spread)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return before["margin"] * after["sales"] - action["spend"].sum(axis=0)

    def rule(self, knobs: Knobs) -> Policy:
        usual, by_margin, seasonal = knobs.linear(-0.3, 1, self.size), knobs.linear(0, 1.5), knobs.linear(0, 1)
        lateness = np.array([[response.lateness] for response in self.responses])

        def act(seen: Values, t: int) -> Values:
            coming = np.array([[self.season(t + response.lateness)] for response in self.responses])
            spend = usual.clip(0) * (1 + by_margin * (seen["margin"] - 1) + seasonal * coming)
            return {"spend": spend * (t + lateness < self.horizon)}

        return act

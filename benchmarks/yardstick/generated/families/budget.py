"""A purse that must last, and offers of changing quality: to bid for outright, or to fund with falling returns."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Response, scatter, wander
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Budget(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 3)
        self.auction, self.horizon = draw.has("all or nothing", 0.5), draw.horizon
        self.worth, self.going_rate = draw.column(0.5, 2, size), draw.column(0.25, 0.6, size)
        self.share = draw.uniform(0.06, 0.2)  # Of what the levers could spend.
        self.purse = self.share * size * draw.horizon
        self.payback, self.week = Response(draw, dead=0.35, lag=0.25, longest=4), Cycle(draw, 0.4)
        self.spread, self.memory = scatter(draw), draw.uniform(0, 0.8)
        self.can_end = draw.has("ending", 0.3)
        draw.complications.add("capped flow")
        self.gauges = {
            "purse": Signal(0, self.purse),
            "quality": Signal(0, 8, size),
            "gain": Signal(0, 60),
            **self.week.gauges,
        }
        if draw.flip():
            self.gauges["steps left"] = Signal(0, draw.horizon, kind="count")
        self.levers = {"offer": Signal(0, 1, size, stretches=draw.flip())}

    def run(self, luck: Luck) -> Run:
        purse, gain, payback = np.full(1, self.purse), np.zeros(1), self.payback.follower()
        for t, noise in enumerate(wander(luck, self.memory, self.size)):
            quality = np.exp(0.6 * noise + 0.4 * self.week(t))
            action = yield {
                "purse": purse,
                "quality": quality,
                "gain": gain,
                "steps left": self.horizon - t,
            } | self.week.reading(t)
            offer = action["offer"] * np.minimum(purse / np.maximum(action["offer"].sum(axis=0), 1e-9), 1)
            if self.auction:
                won = offer > self.going_rate * luck.factor(0.3, self.size)
                offer = offer * won
            else:
                won = -np.expm1(-offer / self.going_rate)
            purse = np.maximum(purse - offer.sum(axis=0), 0)
            gain = payback((self.worth * quality * won).sum(axis=0)) * luck.factor(self.spread)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return after["gain"]

    def ended(self, after: Values) -> NDArray:
        return after["purse"] < 0.01

    def rule(self, knobs: Knobs) -> Policy:
        """Offer more for better quality, and be less choosy when the purse is ahead of the calendar."""
        bar, pacing = knobs.linear(-1.5, 2, self.size), knobs.linear(0, 3)
        least, slope = knobs.linear(0, 1.5), knobs.linear(0, 1.5)

        def act(seen: Values, t: int) -> Values:
            ahead = np.log(
                (seen["purse"] / self.purse + 1e-3) * self.horizon / max(self.horizon - t - self.payback.delay, 0.5)
            )
            edge = np.log(seen["quality"] * self.worth) - bar + pacing * ahead
            return {"offer": ((edge > 0) * self.going_rate * (least + slope * edge)).clip(0, 1)}

        return act

"""An infection or a pest that multiplies. Measures against it cost now and show late, and there is a limit to care."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, scatter
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Pid


class Outbreak(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 3)  # Measures.
        self.recovery, self.reproduction = draw.uniform(0.15, 0.35), draw.uniform(1.5, 2.4)
        self.strength, self.cost = draw.column(0.9, 2, size) / size**0.5, draw.column(0.4, 1.4, size) / size**0.5
        self.response, self.visitors, self.season = Response(draw, dead=0.7, longest=6), Push(draw), Cycle(draw, 0.4)
        self.waning, self.spread = draw.between(0.02, 0.1), scatter(draw, 0.8) / 2
        self.capacity, self.harm = draw.uniform(0.02, 0.05), draw.between(0.05, 0.3)
        self.fine, self.can_end = draw.uniform(1, 3) * draw.has("cliff", 0.7), draw.has("ending", 0.15)
        self.gauges = {"cases": Signal(0, 6, tolerance=0.05, floor=0.2), **self.season.gauges}  # In capacities.
        self.levers = {"measure": Signal(0, 1, size, "switch" if draw.flip(0.25) else "number")}

    def run(self, luck: Luck) -> Run:
        ill, immune, public = 0.3 * self.capacity * luck.factor(0.4), np.zeros(1), self.response.follower(0 * self.cost)
        for t, visitors in enumerate(self.visitors.path(luck)):
            action = yield {"cases": ill / self.capacity * luck.factor(self.spread)} | self.season.reading(t)
            contact = np.exp(0.25 * self.season(t) - (self.strength * public(action["measure"])).sum(axis=0))
            caught = self.recovery * self.reproduction * contact * ill * np.maximum(1 - ill - immune, 0)
            immune = (1 - self.waning) * immune + self.recovery * ill
            ill = (1 - self.recovery) * ill + caught + self.capacity * (0.003 + 0.05 * visitors)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        harm = self.harm * after["cases"] + self.fine * (after["cases"] > 1)
        return 1.5 - harm - (self.cost * action["measure"] ** 2).sum(axis=0)

    def ended(self, after: Values) -> NDArray:
        return after["cases"] > 3

    def rule(self, knobs: Knobs) -> Policy:
        pid, aim, mix = Pid(knobs, 0, 1), knobs.linear(-2.5, 0), knobs.linear(0, 1.5, self.size)
        return lambda seen, t: {"measure": mix * pid(-aim / 4, -np.log(seen["cases"] + 0.02) / 4)}

"""Linked stores under rain. Each releases into a later one, and none can release more than it holds."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Goal, Push, Response, scatter
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Reservoirs(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(2, 4)
        self.links = np.zeros((size, size))
        for source in range(size - 1):
            self.links[draw.whole(source + 1, size - 1), source] = 1
        self.rain, self.spread = draw.column(0.015, 0.05, size), 2 * scatter(draw, 0.8)
        self.through = np.linalg.solve(np.eye(size) - self.links, self.rain)  # Each one's mean flow.
        self.gate = self.through * draw.column(1.6, 5, size)
        self.travel, self.storm, self.season = Response(draw, lag=0.3, longest=5), Push(draw), Cycle(draw)
        self.goal, self.tolerance = Goal(draw), draw.uniform(0.06, 0.15)
        self.target, self.start = draw.column(0.35, 0.7, size), draw.column(0.15, 0.7, size)
        self.can_end = draw.has("ending", 0.25)
        draw.complications.add("capped flow")
        self.gauges = {"level": Signal(0, 1.3, size, tolerance=self.tolerance, floor=0.2), **self.season.gauges}
        self.levers = {"release": Signal(0, 1, size, stretches=True)}

    def run(self, luck: Luck) -> Run:
        level, river = self.start + 0.03 * luck.normal(self.size), self.travel.follower(0 * self.rain)
        for t, storm in enumerate(self.storm.path(luck)):
            action = yield {"level": level} | self.season.reading(t)
            released = np.minimum(self.gate * action["release"], level)
            rain = self.rain * (0.9 + 0.6 * self.season(t) + storm) * luck.factor(self.spread, self.size)
            level = np.minimum(level - released + self.links @ river(released) + rain, 1.3)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return self.goal((after["level"] - self.target) / self.tolerance) + 0.5 * self.can_end

    def ended(self, after: Values) -> NDArray:
        return after["level"] > 1.2

    def rule(self, knobs: Knobs) -> Policy:
        usual, gain = knobs.linear(0, 1.6, self.size), knobs.log(0.05, 1.2, self.size)
        aim, seasonal = self.target + knobs.linear(-0.1, 0.1), knobs.linear(0, 0.8)

        def act(seen: Values, t: int) -> Values:
            flow = usual * self.through + seasonal * self.season(t) * self.rain + gain * (seen["level"] - aim)
            return {"release": flow / self.gate}

        return act

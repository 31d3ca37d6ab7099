"""Process control: valves that each move several qualities, in directions that are not known."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Goal, Push, Response, Targets
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Pid


class Process(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 3)
        crossing = draw.uniform(0.1, 0.45) * draw.rng.uniform(-1, 1, (size, size)) * (1 - np.eye(size))
        self.gains = (np.eye(size) + crossing) * (draw.signs(size) * draw.column(1, 2.2, size)).T
        self.rate, self.load = draw.column(0.07, 0.4, size), draw.rng.uniform(-0.4, 0.4, (size, 1))
        self.response, self.upset = Response(draw, dead=0.65, wrong=0.3), Push(draw, size)
        self.slack = draw.uniform(0.1, 0.3) * draw.has("all or nothing", 0.25)  # A valve ignores a small signal.
        self.bend = draw.uniform(1, 4) if draw.flip(0.4) else 0.01  # As in a titration curve.
        self.targets, self.goal, self.tolerance = Targets(draw, size), Goal(draw), draw.uniform(0.1, 0.22)
        self.upset_sizes, self.can_end = 0.4 * draw.signs(size), draw.has("ending", 0.15)
        self.gauges = {
            "quality": Signal(-2.5, 2.5, size, tolerance=self.tolerance, floor=-0.9),
            "target": Signal(-1, 1, size),
        }
        self.levers = {"valve": Signal(-1, 1, size, stretches=not self.can_end)}

    def run(self, luck: Luck) -> Run:
        state, valves = 0.3 * luck.normal(self.size), self.response.follower()
        for upset, target in zip(self.upset.path(luck), self.targets.path(luck), strict=True):
            action = yield {"quality": np.arcsinh(self.bend * state) / np.arcsinh(self.bend), "target": 0.6 * target}
            flow = valves(action["valve"] * (np.abs(action["valve"]) > self.slack)) + np.zeros_like(state)
            settles_at = self.gains @ flow + self.load + self.upset_sizes * upset
            state = state + self.rate * (settles_at - state) + 0.01 * luck.normal(self.size)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return self.goal((after["quality"] - before["target"]) / self.tolerance) + 0.5 * self.can_end

    def ended(self, after: Values) -> NDArray:
        return after["quality"] > 1.3

    def rule(self, knobs: Knobs) -> Policy:
        pid, forward, inverse = Pid(knobs, -1, 1, self.size), knobs.linear(0, 1.3), np.linalg.inv(self.gains)

        def valves_for(quality: NDArray) -> NDArray:
            return inverse @ np.sinh(quality * np.arcsinh(self.bend)) / self.bend

        def act(seen: Values, t: int) -> Values:
            target = valves_for(seen["target"])
            return {"valve": pid(target, valves_for(seen["quality"]), forward * target)}

        return act

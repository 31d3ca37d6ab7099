"""A boat that must reach a station and keep near it against a current, with a throttle and a rudder."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Goal, Response, Targets
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Boat(Plant):
    def __init__(self, draw: Draw) -> None:
        self.top_speed, self.turn = draw.between(0.12, 0.3), draw.signs(1) * draw.between(0.3, 0.8)
        self.engine, self.helm = Response(draw, dead=0.2, longest=2), Response(draw, dead=0.3, lag=0, longest=2)
        self.current, self.tide = self.top_speed * draw.rng.uniform(-0.2, 0.2, (2, 1)), Cycle(draw, 0.3)
        self.targets, self.goal, self.tolerance = Targets(draw, 2), Goal(draw), draw.uniform(0.25, 0.5)
        self.can_end = draw.has("ending", 0.2)
        self.gauges = {
            "offset": Signal(-4, 4, 2, tolerance=self.tolerance / 3),
            "heading": Signal(-1, 1, 2),
            **self.tide.gauges,
        }
        self.levers = {"throttle": Signal(0, 1), "rudder": Signal(-1, 1)}

    def run(self, luck: Luck) -> Run:
        place, angle = 0.3 * luck.normal(2), 2 * np.pi * luck.uniform()
        engine, helm = self.engine.follower(), self.helm.follower()
        for t, station in enumerate(self.targets.path(luck)):
            heading = np.vstack([np.cos(angle), np.sin(angle)])
            action = yield {"offset": place - station, "heading": heading} | self.tide.reading(t)
            drift = self.current * (1 + self.tide(t)) + 0.01 * luck.normal(2)
            place = (place + self.top_speed * engine(action["throttle"]) * heading + drift).clip(-3, 3)
            angle = angle + self.turn * helm(action["rudder"])

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return self.goal(np.hypot(*after["offset"]) / self.tolerance) - 0.05 * action["throttle"] + 0.5 * self.can_end

    def ended(self, after: Values) -> NDArray:
        return np.abs(after["offset"]) > 3

    def rule(self, knobs: Knobs) -> Policy:
        steer, drive, idle = knobs.log(0.2, 4), knobs.log(0.3, 8), knobs.linear(-0.5, 0.5)
        upstream = knobs.linear(0, 8) * self.current

        def act(seen: Values, t: int) -> Values:
            (x, y), (cosine, sine) = -seen["offset"] - upstream, seen["heading"]
            ahead, left = x * cosine + y * sine, y * cosine - x * sine
            return {"throttle": idle + drive * ahead, "rudder": np.sign(self.turn) * steer * np.arctan2(left, ahead)}

        return act

"""Carriages on rails, to be moved from mark to mark. They may stick, slide off a hump, or not show their speed."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Goal, Push, Response, Targets
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Pid


class Carriage(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 2)
        self.motor, self.drag = draw.signs(size) * draw.column(0.02, 0.07, size), draw.column(0.02, 0.25, size)
        self.spring = np.abs(self.motor) * draw.uniform(-0.6, 0.8)  # Below zero, it is unstable.
        self.friction = np.abs(self.motor) * draw.uniform(0.1, 0.3) * draw.has("all or nothing", 0.3)
        self.response, self.gust = Response(draw, dead=0.4, lag=0.3, longest=3), Push(draw, size)
        self.targets, self.goal, self.tolerance = Targets(draw, size), Goal(draw), draw.uniform(0.1, 0.2)
        self.can_end = draw.has("ending", 0.3)
        self.gauges = {"place": Signal(-2, 2, size, tolerance=self.tolerance / 2), "target": Signal(-1, 1, size)}
        if not draw.has("hidden lag", 0.35):
            self.gauges["speed"] = Signal(-1, 1, size, tolerance=0.02)
        self.levers = {
            "force": Signal(-1, 1, size, "count") if draw.flip(0.2) else Signal(-1, 1, size, stretches=not self.can_end)
        }

    def run(self, luck: Luck) -> Run:
        place, speed, motor = 0.2 * luck.normal(self.size), np.zeros(1), self.response.follower()
        for gust, target in zip(self.gust.path(luck), self.targets.path(luck), strict=True):
            action = yield {"place": place, "speed": speed, "target": 0.7 * target}
            force = motor(action["force"]) + 0.25 * gust + 0.05 * luck.normal(self.size)
            speed = (1 - self.drag) * speed + self.motor * force - self.spring * np.sin(place)
            speed = np.sign(speed) * np.maximum(np.abs(speed) - self.friction, 0)
            place = (place + speed).clip(-2, 2)
            speed = speed * (np.abs(place) < 2)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        effort = 0.05 * np.minimum(np.abs(action["force"]), 2)
        return self.goal((after["place"] - before["target"]) / self.tolerance) - effort + 0.5 * self.can_end

    def ended(self, after: Values) -> NDArray:
        return np.abs(after["place"]) > 1.9

    def rule(self, knobs: Knobs) -> Policy:
        pid, sign, damping = Pid(knobs, -1, 1, self.size), np.sign(self.motor), knobs.linear(0, 15)

        def act(seen: Values, t: int) -> Values:
            holding = self.spring * np.sin(seen["target"]) / self.motor - damping * sign * seen.get("speed", 0)
            return {"force": pid(sign * seen["target"], sign * seen["place"], holding)}

        return act

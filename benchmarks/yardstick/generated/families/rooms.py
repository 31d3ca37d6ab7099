"""Rooms in a row, each with a heater, under the weather and a thermostat's changing setting."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Goal, Push, Response, Targets, wander
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Pid


class Rooms(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 3)
        self.loss, self.power = draw.column(0.04, 0.15, size), draw.column(24, 40, size)  # Degrees, at full heat.
        walls = draw.uniform(0, 0.08) * (np.eye(size, k=1) + np.eye(size, k=-1))
        self.exchange = walls - np.diag(walls.sum(axis=1))
        self.response, self.sun, self.day = Response(draw, lag=0.7), Push(draw, size), Cycle(draw)
        self.targets, self.goal, self.tolerance = Targets(draw), Goal(draw), draw.uniform(0.8, 1.6)
        self.start, self.fuel = draw.uniform(10, 20), draw.uniform(0.05, 0.4)
        self.gauges = {
            "temperature": Signal(0, 45, size, tolerance=self.tolerance, floor=15),
            "outside": Signal(-15, 25),
            "target": Signal(16, 24),
            **self.day.gauges,
        }
        switched = draw.has("all or nothing", 0.2)
        self.levers = {"heat": Signal(0, 1, size, "switch") if switched else Signal(0, 1, size, stretches=True)}

    def run(self, luck: Luck) -> Run:
        temperature, radiators = self.start + luck.normal(self.size), self.response.follower()
        for t, sun, target, weather in zip(count(), self.sun.path(luck), self.targets.path(luck), wander(luck, 0.97)):
            outside = 5 + 4 * self.day(t) + 3 * weather
            action = yield {
                "temperature": temperature,
                "outside": outside,
                "target": 20 + 3.5 * target,
            } | self.day.reading(t)
            settles_at = outside + self.power * radiators(action["heat"]) + 7 * sun
            temperature = temperature + self.loss * (settles_at - temperature) + self.exchange @ temperature

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return self.goal((after["temperature"] - before["target"]) / self.tolerance) - self.fuel * np.minimum(
            action["heat"], 1.5
        )

    def rule(self, knobs: Knobs) -> Policy:
        pid, forward, offset = Pid(knobs, 0, 1, self.size), knobs.linear(0, 1.3), knobs.linear(-1.5, 1.5)

        def act(seen: Values, t: int) -> Values:
            need = forward * (seen["target"] - seen["outside"] - 15) / self.power
            return {"heat": pid((seen["target"] + offset) / self.power, seen["temperature"] / self.power, need)}

        return act

"""A stirred reactor that gives off heat. It yields most just below the temperature at which it must be shut down."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Push, Response
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Pid


class Reactor(Plant):
    def __init__(self, draw: Draw) -> None:
        self.speed, self.steepness = draw.between(0.015, 0.04), draw.uniform(2, 3.5)
        self.flush, self.heat, self.cooling = draw.uniform(0.08, 0.2), draw.uniform(0.6, 1.6), draw.uniform(0.12, 0.3)
        self.response, self.upset = Response(draw, longest=4), Push(draw)
        self.limit, self.feed_cost = draw.uniform(0.9, 1.2), draw.uniform(0.15, 0.35)
        self.can_end = draw.has("ending", 0.4)
        self.fine = draw.uniform(1, 3) * draw.has("cliff", not self.can_end)
        self.gauges = {
            "temperature": Signal(-1, 2.5, tolerance=0.08, floor=0.2),
            "output": Signal(0, 3, tolerance=0.06),
        }
        if draw.flip():
            self.gauges["reactant"] = Signal(0, 2, tolerance=0.08)
        self.levers = {"feed": Signal(0, 1), "jacket": Signal(-0.6, 1)}

    def run(self, luck: Luck) -> Run:
        reactant, temperature, made = 0.2 * luck.uniform(), 0.1 * luck.normal(), np.zeros(1)
        jacket = self.response.follower()
        for upset in self.upset.path(luck):
            action = yield {"temperature": temperature, "output": made / self.flush, "reactant": reactant}
            reactant = reactant + self.flush * (action["feed"] - reactant)
            made = -reactant * np.expm1(-self.speed * np.exp(self.steepness * np.minimum(temperature, 2.5)))
            reactant = reactant - made
            temperature = (
                temperature + self.heat * made + self.cooling * (jacket(action["jacket"]) + 0.25 * upset - temperature)
            )

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return after["output"] - self.feed_cost * action["feed"] - self.fine * self.ended(after)

    def ended(self, after: Values) -> NDArray:
        return after["temperature"] > self.limit

    def rule(self, knobs: Knobs) -> Policy:
        pid, target = Pid(knobs, -0.6, 1), knobs.linear(0.4, self.limit)
        feed, cut, ramp = knobs.linear(0.3, 1.3), knobs.linear(0, 8), knobs.log(1, 30)

        def act(seen: Values, t: int) -> Values:
            excess = np.maximum(seen["temperature"] - target, 0)
            return {
                "feed": feed * np.minimum((t + 1) / ramp, 1) - cut * excess,
                "jacket": pid(target, seen["temperature"]),
            }

        return act

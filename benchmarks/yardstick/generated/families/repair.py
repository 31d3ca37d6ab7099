"""Machines that wear and then break, and one crew that can service one of them at a step."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Push, scatter
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Repair(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(2, 4)
        self.wearing, self.worth = draw.column(0.025, 0.1, size), draw.column(0.6, 1.6, size)
        self.spread, self.shock = 2 * scatter(draw), Push(draw, size)
        self.downtime = draw.whole(1, 3) * draw.has("dead time", 0.5)
        self.fading = 0.0 if draw.has("cliff", 0.5) else draw.uniform(0.3, 0.7)  # How much wear shows in the output.
        self.fee, self.surcharge = size * draw.uniform(0.6, 1.2), draw.uniform(1, 5)
        self.numbers = draw.rng.permutation(size + 1)[:size, None]  # The one left over sends the crew nowhere.
        self.horizon = draw.horizon
        self.gauges = {"wear": Signal(0, 1.5, size, tolerance=0.15, floor=0.4), "running": Signal(0, 1, size, "switch")}
        self.levers = {"crew": Signal(0, size, kind="category")}

    def run(self, luck: Luck) -> Run:
        wear, resting = 0.6 * luck.uniform(self.size), np.zeros(1)
        broken = np.zeros(1, bool)
        for shock in self.shock.path(luck):
            running = ~broken & (resting == 0)
            action = yield {"wear": wear, "running": 1.0 * running}
            wear = wear + running * self.wearing * (1 + shock) * luck.factor(self.spread, self.size)
            broken = broken | (running & (luck.uniform(self.size) < 0.5 * wear**8))
            serviced = action["crew"] == self.numbers
            wear, broken = np.where(broken, np.maximum(wear, 1), wear) * ~serviced, broken & ~serviced
            resting = np.where(serviced, self.downtime, np.maximum(resting - 1, 0))

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        serviced = np.rint(action["crew"]) == self.numbers
        output = self.worth * after["running"] * (1 - self.fading * after["wear"])
        return output - serviced * (self.fee + self.surcharge * (1 - before["running"]))

    def rule(self, knobs: Knobs) -> Policy:
        limit, stop = knobs.linear(0.3, 1.2, self.size), knobs.linear(0, 10)
        nowhere = self.size * (self.size + 1) // 2 - self.numbers.sum()

        def act(seen: Values, t: int) -> Values:
            due = seen["wear"] - limit
            goes = (due.max(axis=0) > 0) & (t + stop < self.horizon)
            return {"crew": np.where(goes, self.numbers[due.argmax(axis=0), 0], nowhere)}

        return act

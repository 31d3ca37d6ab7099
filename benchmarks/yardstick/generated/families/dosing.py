"""A drug that lowers a marker, late and for long. Meals raise the marker, and too low is worse than too high."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Goal, Push, Response
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs, Pid


class Dosing(Plant):
    def __init__(self, draw: Draw) -> None:
        self.absorption, self.meals = Response(draw, dead=0.7, lag=0.9, wrong=0.1), Push(draw, early=0.7)
        self.untreated, self.recovery = draw.uniform(1.6, 2.6), draw.between(0.05, 0.2)  # The healthy level is 1.
        self.potency, self.meal_size = (self.untreated - 1) / draw.uniform(0.15, 0.45), draw.uniform(0.5, 1.5)
        self.habituation = draw.uniform(0.5, 1.5) * draw.flip(0.3)
        self.rhythm, self.start = Cycle(draw, 0.4), draw.uniform(1, self.untreated)
        self.goal = None if draw.has("lopsided reward", 0.4) else Goal(draw)
        self.tolerance, self.can_end = draw.uniform(0.15, 0.3), draw.has("ending", 0.3)
        self.gauges = {
            "marker": Signal(0.05, 4, tolerance=self.tolerance / 2, floor=None if self.can_end else 0.55),
            **self.rhythm.gauges,
        }
        if draw.flip(0.4):
            self.gauges["meal"] = Signal(0, 5)
        self.levers = {"dose": Signal(0, 1, stretches=True)}

    def run(self, luck: Luck) -> Run:
        marker, habit, blood = self.start * luck.factor(0.05), np.zeros(1), self.absorption.follower()
        for t, meal in enumerate(self.meals.path(luck)):
            action = yield {"marker": marker, "meal": meal} | self.rhythm.reading(t)
            drug = blood(action["dose"])
            habit = habit + 0.03 * (np.maximum(drug, 0) - habit)
            clearing = self.recovery * np.maximum(1 + self.potency * drug / (1 + self.habituation * habit), 0.2)
            source = self.recovery * (self.untreated * (1 + 0.25 * self.rhythm(t)) + self.meal_size * meal)
            marker = (marker + (source / clearing - marker) * -np.expm1(-clearing)) * luck.factor(0.01)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        if self.goal is None:
            risk = np.log(np.maximum(after["marker"], 0.05)) ** 2 * np.where(after["marker"] < 1, 4, 2)
            return 1 - np.minimum(risk, 3) + 0.5 * self.can_end
        return self.goal((after["marker"] - 1) / self.tolerance) + 0.5 * self.can_end

    def ended(self, after: Values) -> NDArray:
        return after["marker"] < 0.4

    def rule(self, knobs: Knobs) -> Policy:
        pid, aim, bolus, daily = Pid(knobs, 0, 1), knobs.linear(0.85, 1.25), knobs.linear(0, 0.6), knobs.linear(0, 0.3)

        def act(seen: Values, t: int) -> Values:
            forward = bolus * seen.get("meal", 0) + daily * self.rhythm(t + self.absorption.lateness)
            return {"dose": pid(-aim / self.potency, -seen["marker"] / self.potency, forward)}

        return act

"""A crop that grows by what it has least of, and is paid for at each cutting. Too much water washes out its food."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, scatter
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Crop(Plant):
    def __init__(self, draw: Draw) -> None:
        self.growth, self.thirst, self.hunger = (
            draw.uniform(0.15, 0.3),
            draw.uniform(0.05, 0.14),
            draw.uniform(0.3, 0.8),
        )
        self.release, self.rain, self.sun = Response(draw, lag=0.8, longest=5), Push(draw), Cycle(draw, 0.5)
        self.period = draw.whole(10, 20) if draw.has("all or nothing", 0.5) else 1  # Steps between cuttings.
        self.water_cost, self.food_cost = draw.uniform(0.2, 0.8), draw.uniform(1, 3)
        self.spread = scatter(draw) / 2
        self.gauges = {
            "water": Signal(0, 1.5, tolerance=0.08, floor=0.25),
            "crop": Signal(0, 2, tolerance=0.02),
            "cut": Signal(0, 2),
            **self.sun.gauges,
        }
        if self.period > 1:
            self.gauges["age"] = Signal(0, self.period - 1, kind="count")
        if not draw.has("hidden lag", 0.4):
            self.gauges["food"] = Signal(0, 2, tolerance=0.08)
        self.levers = {"irrigate": Signal(0, 0.3, stretches=True), "fertilise": Signal(0, 0.1, stretches=True)}

    def run(self, luck: Luck) -> Run:
        water, food, crop, cut = 0.3 + 0.3 * luck.uniform(), 0.3 * luck.uniform(), np.full(1, 0.2), np.zeros(1)
        soil = self.release.follower()
        for t, rain in enumerate(self.rain.path(luck)):
            action = yield {
                "water": water,
                "food": food,
                "crop": crop,
                "cut": cut,
                "age": t % self.period,
            } | self.sun.reading(t)
            health = np.minimum(np.exp(-(((water - 0.6) / 0.25) ** 2)), food / (food + 0.15)) * (1.2 - 0.5 * food).clip(
                0, 1
            )
            grown = self.growth * (health - 0.1) * (crop + 0.05) * (1 - crop) * luck.factor(self.spread)
            drained = 0.4 * np.maximum(water - 0.75, 0)
            drying = self.thirst * (1 + 0.6 * self.sun(t)) * 2 * water * (0.6 + crop)
            water = (water + action["irrigate"] + 0.12 * rain - drying - drained).clip(0, 1.5)
            food = (food * (0.98 - drained) + soil(action["fertilise"]) - self.hunger * np.maximum(grown, 0)).clip(0, 2)
            crop = np.maximum(crop + grown, 0)
            cut = 0.07 * crop if self.period == 1 else np.maximum(crop - 0.2, 0) * ((t + 1) % self.period == 0)
            crop = crop - cut

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        # What the pumps cannot deliver is not paid for.
        costs = self.water_cost * np.minimum(action["irrigate"], 0.4) + self.food_cost * np.minimum(
            action["fertilise"], 0.15
        )
        return 30 * after["cut"] - costs

    def rule(self, knobs: Knobs) -> Policy:
        aim, gain, usual = knobs.linear(0.4, 0.75), knobs.linear(0, 1), knobs.linear(0, 0.2)
        ration, fed, appetite, opening = (
            knobs.linear(0, 0.06),
            knobs.linear(0.1, 0.8),
            knobs.linear(0, 0.4),
            knobs.linear(0, 8),
        )

        def act(seen: Values, t: int) -> Values:
            food = ration + appetite * (fed - seen.get("food", fed)) + 0.1 * (t < opening)
            return {"irrigate": usual + gain * (aim - seen["water"]), "fertilise": food.clip(0, 0.1)}

        return act

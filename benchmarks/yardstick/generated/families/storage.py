"""Stores that buy and sell at a moving price, and lose a little each way."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, wander
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Storage(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 2)
        self.rate, self.efficiency = draw.column(0.12, 0.45, size), draw.column(0.86, 0.97, size)
        self.response, self.spike, self.day = (
            Response(draw, dead=0.3, lag=0.2, longest=2),
            Push(draw),
            Cycle(draw, 0.75),
        )
        self.memory, self.volatility = draw.uniform(0.5, 0.9), draw.uniform(0.1, 0.3)
        self.wear, self.horizon = draw.uniform(0, 0.05), draw.horizon
        draw.complications.add("capped flow")
        self.gauges = {
            "charge": Signal(0, 1, size, tolerance=0.04),
            "flow": Signal(-0.5, 0.5, size),
            "price": Signal(0, 6),
            **self.day.gauges,
        }
        self.levers = {"buy": Signal(-1, 1, size, "count" if draw.flip(0.25) else "number")}
        if draw.flip():  # Without a meter, the flow is read from the change in the charge.
            self.gauges = {name: gauge for name, gauge in self.gauges.items() if name != "flow"}
            self.gauges["charge"] = Signal(0, 1, size)

    def run(self, luck: Luck) -> Run:
        charge, flow, inverter = 0.5 * luck.uniform(self.size), np.zeros(1), self.response.follower()
        for t, spike, noise in zip(count(), self.spike.path(luck), wander(luck, self.memory)):
            price = np.exp(0.4 * self.day(t) + self.volatility * noise + 0.4 * spike)
            action = yield {"charge": charge, "flow": flow, "price": price} | self.day.reading(t)
            flow = np.clip(self.rate * inverter(action["buy"]), -charge, 1 - charge)
            charge = charge + flow

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        flow = after["flow"] if "flow" in after else after["charge"] - before["charge"]
        bought = np.where(flow > 0, flow / self.efficiency, flow * self.efficiency)
        return -5 * (before["price"] * bought + self.wear * np.abs(flow))

    def rule(self, knobs: Knobs) -> Policy:
        """Buy below what a unit in store is worth, sell above it, and empty it at the end."""
        worth, fullness, gap = knobs.linear(-0.3, 0.5), knobs.linear(0, 0.6), knobs.linear(0, 0.3)
        gain, trust, outlook = knobs.log(2, 50), knobs.linear(0, 1), knobs.linear(-0.1, 0.4)
        late = self.response.lateness

        def act(seen: Values, t: int) -> Values:
            price = 0.4 * self.day(t + late) + trust * (np.log(seen["price"]) - 0.4 * self.day(t))
            edge = worth - fullness * seen["charge"] + outlook * self.day(t + late + 2) - price
            closing = (self.horizon - t - late - 1) * self.rate < seen["charge"]
            return {"buy": np.where(closing, -1, gain * (edge - edge.clip(-gap, gap)))}

        return act

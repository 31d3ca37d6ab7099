"""A plant behind imperfect gauges and generous levers, simulated for many episodes at once."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import wander
from benchmarks.yardstick.generated.plant import Plant, Policy, Signal, Values


class World:
    """Its `gauges` and `levers` are the plant's as a player meets them, perhaps with "idle" ones that do nothing."""

    def __init__(self, family: type[Plant], draw: Draw) -> None:
        self.plant, self.horizon, self.complications = family(draw), draw.horizon, draw.complications
        self.gauges, self.levers = dict(self.plant.gauges), dict(self.plant.levers)
        self._noise = self._grain = 0.0
        if any(gauge.tolerance for gauge in self.gauges.values()):
            self._noise = draw.uniform(0.15, 0.5) * draw.has("noisy gauge", 0.5)
            self._grain = draw.uniform(0.4, 1) * draw.has("coarse gauge", 0.25)
        for name, gauge in self.gauges.items():
            if gauge.floor is not None and draw.has("gauge with a floor", 0.3):
                self.gauges[name] = replace(gauge, low=gauge.floor)
        for name, lever in self.levers.items():
            if lever.stretches and draw.has("sliver of the range", 0.35):
                stretch = draw.whole(2, 8)
                self.levers[name] = replace(lever, low=min(lever.low, lever.low * stretch), high=lever.high * stretch)
        if any(lever.kind == "number" for lever in self.levers.values()) and draw.has("idle input", 0.2):
            self.levers["idle"] = Signal(0, 1, draw.whole(1, 2))
        if any(gauge.kind == "number" for gauge in self.gauges.values()) and draw.has("idle input", 0.3):
            self.gauges["idle"] = Signal(-4, 4, draw.whole(1, 4))

    def run(self, luck: Luck) -> Generator[Values, Values, None]:
        """Yield what the gauges show, and receive actions that are within the levers' ranges."""
        plant, idle = self.plant.run(luck), self.gauges.get("idle")
        drift, true = wander(luck, 0.9, idle.size if idle else 0), next(plant)
        while True:
            true["idle"] = next(drift) if idle else None
            true = plant.send(
                (yield {name: self._shown(true[name], gauge, luck) for name, gauge in self.gauges.items()})
            )

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return np.atleast_2d(self.plant.reward(before, action, after)).sum(axis=0)

    def ended(self, after: Values) -> NDArray:
        return np.atleast_2d(self.plant.ended(after)).max(axis=0)

    def returns(self, policy: Policy, luck: Luck) -> NDArray:
        """Of each episode (n,)."""
        run, earned, alive = self.run(luck), np.zeros(luck.n), np.ones(luck.n, bool)
        before = next(run)
        for t in range(self.horizon):
            wanted = policy(before, t)
            action = {name: _within(wanted.get(name, 0), lever, luck.n) for name, lever in self.levers.items()}
            after = run.send(action)
            earned += alive * self.reward(before, action, after)
            if self.plant.can_end:
                alive &= ~self.ended(after)
            before = after
        return earned

    def _shown(self, value: NDArray, gauge: Signal, luck: Luck) -> NDArray:
        if gauge.tolerance and self._noise:
            value = value + self._noise * gauge.tolerance * luck.normal(gauge.size)
        if grain := gauge.tolerance * self._grain:
            value = np.rint(value / grain) * grain
        return _within(value, gauge, luck.n)


def _within(value: NDArray, signal: Signal, n: int) -> NDArray:
    inside = np.minimum(np.maximum(value, signal.low), signal.high, out=np.empty((signal.size, n)))
    return inside if signal.kind == "number" else np.rint(inside, out=inside)

"""An arm to be held upright by a motor that is too weak to lift it there directly."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Push, Response
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Swing(Plant):
    def __init__(self, draw: Draw) -> None:
        self.gravity, self.drag = draw.between(0.06, 0.16), draw.between(0.003, 0.02)
        self.motor = self.gravity * draw.uniform(0.3, 0.8)
        self.response, self.gust = Response(draw, dead=0.25, lag=0, longest=1), Push(draw)
        self.sharpness = draw.uniform(3, 8) if draw.has("flat reward", 0.4) else 1.0
        self.gauges = {"tip": Signal(-1.2, 1.2, 2, tolerance=0.04), "speed": Signal(-1.5, 1.5, tolerance=0.02)}
        self.levers = {"torque": Signal(-1, 1, kind="count" if draw.flip(0.3) else "number")}

    def run(self, luck: Luck) -> Run:
        angle, speed, motor = np.pi + 0.3 * luck.normal(), np.zeros(1), self.response.follower()  # Upright is 0.
        for gust in self.gust.path(luck):
            action = yield {"tip": np.vstack([np.cos(angle), np.sin(angle)]), "speed": speed}
            torque = motor(action["torque"]) + 0.15 * gust + 0.03 * luck.normal()
            speed = ((1 - self.drag) * speed + self.gravity * np.sin(angle) + self.motor * torque).clip(-1.5, 1.5)
            angle = angle + speed

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        height = ((1 + after["tip"][:1]) / 2).clip(0, 1)
        return height**self.sharpness - 0.3 * after["speed"] ** 2 - 0.02 * action["torque"] ** 2

    def rule(self, knobs: Knobs) -> Policy:
        """Pump in energy until it is near the top, and then balance."""
        pump, aim, catch = knobs.log(1, 50), knobs.linear(0.8, 1.3), knobs.linear(0.5, 0.99)
        stiffness, damping = knobs.log(1, 15), knobs.log(2, 40)

        def act(seen: Values, t: int) -> Values:
            (height, lean), speed = seen["tip"], seen["speed"]
            pumping = pump * (aim - height - speed**2 / (2 * self.gravity)) * np.where(speed < 0, -1, 1)
            return {"torque": np.where(height > catch, -stiffness * lean - damping * speed, pumping)}

        return act

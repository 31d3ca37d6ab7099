"""Policies that are one line, for whoever knows the problem."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.rivals.player import Player


class Baseline(Player):
    def act(self, observation: Any) -> Any:
        assert self.task.baseline is not None
        return self.task.baseline(observation)


class Escapement(Player):
    """Leaves the stock that grows fastest, and at the last step leaves nothing."""

    def act(self, observation: NDArray) -> NDArray:
        return (observation - (0.5 if self.steps_left > 1 else 0)).clip(0)


class PoleBalancer(Player):
    """Linear feedback, which pushes the cart under the pole."""

    def act(self, observation: NDArray) -> int:
        return int(observation @ [0.05, 0.2, 3, 1] > 0)


class EnergyPump(Player):
    """Pushes the car the way that it is moving, and gently, since force costs its square."""

    def act(self, observation: NDArray) -> NDArray:
        return np.array([0.2 if observation[1] >= 0 else -0.2], dtype=np.float32)


class BestOrders(Player):
    def act(self, observation: NDArray) -> NDArray:
        return self.env.best_orders

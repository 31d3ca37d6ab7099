"""What makes real problems hard, as parts that a family builds in. Each is drawn, and may turn out to be absent."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.plant import Signal, Values


class Response:
    """How an action takes effect: after a dead time, through a hidden lag, and perhaps the wrong way at first."""

    def __init__(self, draw: Draw, dead: float = 0.5, lag: float = 0.5, wrong: float = 0.0, longest: int = 8) -> None:
        """`dead`, `lag` and `wrong` are the chances of each."""
        self.delay = round(draw.between(0.8, min(longest, draw.horizon / 10) + 0.4)) * draw.has("dead time", dead)
        self.rate = 1 / draw.between(2, 8) if draw.has("hidden lag", lag) else 1.0
        self._wrong = draw.uniform(0.8, 2) if draw.has("wrong way first", wrong) else 0.0
        self.lateness = round(self.delay + 1 / self.rate - 1)

    def follower(self, rest: Any = 0.0) -> Callable[[NDArray], NDArray]:
        """A function from each step's action to its effect, after a past in which the action was at `rest`."""
        waiting, lagged, slow = deque([rest] * self.delay), rest, rest

        def follow(action: NDArray) -> NDArray:
            nonlocal lagged, slow
            waiting.append(action)
            lagged = lagged + self.rate * (waiting.popleft() - lagged)
            if not self._wrong:
                return lagged
            slow = slow + 0.25 * (lagged - slow)
            return slow + self._wrong * (slow - lagged)

        return follow


class Push:
    """Unseen pulses from outside, of height about 1. The first may come just as the first actions would show."""

    def __init__(self, draw: Draw, size: int = 1, early: float = 0.45) -> None:
        self._size, self._first = size, draw.whole(1, 5) if draw.has("early push", early) else -1
        self._chance, self._fade = draw.between(0.01, 0.05), draw.uniform(0.7, 0.9)

    def path(self, luck: Luck) -> Iterator[NDArray]:
        source = felt = np.zeros((self._size, 1))
        for t in count():
            comes = (luck.uniform(self._size) < self._chance) | (t == self._first)
            source = self._fade * source + comes * (1 + luck.uniform(self._size))
            felt = (felt + source) / 2
            yield felt


class Cycle:
    """A context that repeats, between −1 and 1. It is shown as a count of steps, or as a point on a circle."""

    def __init__(self, draw: Draw, chance: float = 0.6) -> None:
        self._period, self._as_count = draw.whole(7, 24), draw.flip()
        angles = 2 * np.pi * np.arange(self._period) / self._period + draw.uniform(0, 7)
        wave = np.sin(angles) + draw.uniform(0, 0.6) * np.sin(2 * angles + draw.uniform(0, 7))
        present = draw.has("repeating context", chance, always_as_likely=True)
        self._levels = present * (np.sign(wave) if draw.flip(0.3) else wave / np.abs(wave).max())
        clock = Signal(0, self._period - 1, kind="count") if self._as_count else Signal(-1, 1, 2)
        self.gauges = {"clock": clock} if present else {}

    def __call__(self, t: int) -> float:
        return self._levels[t % self._period]

    def reading(self, t: int) -> Values:
        angle = 2 * np.pi * t / self._period
        return {"clock": t % self._period if self._as_count else np.array([[np.cos(angle)], [np.sin(angle)]])}


class Targets:
    """Set points between −1 and 1, which jump now and then."""

    def __init__(self, draw: Draw, size: int = 1) -> None:
        self._size, self._hold = size, draw.whole(18, 45)

    def path(self, luck: Luck) -> Iterator[NDArray]:
        side = np.sign(luck.normal(self._size))
        while True:
            side = -side
            yield from [side * (0.2 + 0.8 * luck.uniform(self._size))] * self._hold


class Goal:
    """The reward for a miss that is measured in tolerances. It is 1 for none."""

    def __init__(self, draw: Draw) -> None:
        self._side = draw.signs(1).item()
        if draw.has("flat reward", 0.4):
            self._shape = "band" if draw.flip(0.6) else "bell"
        elif draw.has("cliff", 0.45):
            self._shape = "cliff"
        elif draw.has("lopsided reward", 0.5):
            self._shape = "lopsided"
        else:
            self._shape = "square" if draw.flip(0.4) else "distance"

    def __call__(self, miss: NDArray) -> NDArray:
        size = np.abs(miss)
        match self._shape:
            case "band":
                return 1.0 * (size < 1)
            case "bell":
                return np.exp(-size * size / 2)
            case "cliff":
                return (size < 1) - 0.02 * size
            case "lopsided":
                return 1 - size * np.where(self._side * miss > 0, 0.6, 0.1)
            case "square":
                return 1 - 0.05 * size * size
        return 1 - 0.2 * size


def wander(luck: Luck, memory: float, size: int = 1) -> Iterator[NDArray]:
    """An autoregression with a standard deviation of 1."""
    value = luck.normal(size)
    while True:
        yield value
        value = memory * value + (1 - memory**2) ** 0.5 * luck.normal(size)


def scatter(draw: Draw, chance: float = 0.6) -> float:
    """The spread of a factor on some flow, for `Luck.factor`."""
    return draw.uniform(0.15, 0.45) if draw.has("noise grows with level", chance) else 0.0

"""Parts of the informed rules."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

MOST_KNOBS = 40


class Knobs:
    """Hands out a rule's settings, from `shares` (MOST_KNOBS, n) of their ranges."""

    def __init__(self, shares: NDArray) -> None:
        self._shares, self._used = shares, 0

    def linear(self, low: float, high: float, size: int = 1) -> NDArray:
        self._used += size
        return low + (high - low) * self._shares[np.arange(self._used - size, self._used)]

    def log(self, low: float, high: float, size: int = 1) -> NDArray:
        return np.exp(self.linear(np.log(low), np.log(high), size))


class Smoother:
    """A fading mean, which begins at its first value."""

    def __init__(self, rate: NDArray | float) -> None:
        self._rate = rate
        self._mean: NDArray | None = None

    def __call__(self, value: NDArray) -> NDArray:
        self._mean = value if self._mean is None else self._mean + self._rate * (value - self._mean)
        return self._mean


class Pid:
    """PID control within `low..high`. It holds back for its own recent moves, which may not have shown yet."""

    def __init__(self, knobs: Knobs, low: float, high: float, size: int = 1) -> None:
        self._low, self._high = low, high
        self._integral, self._gain = knobs.linear(low, high, size), knobs.log(0.03, 30, size)
        self._reset, self._lead = knobs.log(0.002, 0.5), knobs.log(0.1, 15)
        self._patience, self._memory = knobs.linear(-1, 4).clip(0), knobs.log(0.05, 0.7)
        self._smooth = Smoother(knobs.linear(0.2, 1.3).clip(max=1))
        self._recent: NDArray | float = 0.0
        self._last: NDArray | None = None

    def __call__(self, target: NDArray | float, value: NDArray, forward: NDArray | float = 0.0) -> NDArray:
        """The `target` and the `value` are in units of what one unit of action does in the end."""
        value = self._smooth(value)
        trend, self._last = value - (value if self._last is None else self._last), value
        error, usual = target - value, self._integral + forward
        wanted = usual + self._gain * (error - self._lead * trend) - self._patience * self._recent
        action = wanted.clip(self._low, self._high)
        self._integral = self._integral + self._reset * self._gain * error * (action == wanted)
        self._recent = self._recent + self._memory * (action - usual - self._recent)
        return action


class Pipeline:
    """What was sent in the last `steps` steps, and so has not arrived."""

    def __init__(self, steps: int) -> None:
        self._sent = deque[NDArray](maxlen=steps)

    def send(self, amount: NDArray) -> NDArray:
        self._sent.append(amount)
        return amount

    @property
    def pending(self) -> NDArray | int:
        return sum(self._sent)

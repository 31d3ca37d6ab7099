"""What a generated family writes: a true model in its natural units, and the form of a good rule for it.

Every array is (coordinates, n), for a batch of n episodes. A constant for each coordinate is a column.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.rules import Knobs

Values = dict[str, Any]  # Readings or actions by name: anything that broadcasts to (coordinates, n).
Run = Generator[Values, Values, None]
Policy = Callable[[Values, int], Values]  # From the readings and the step's number to the actions.


@dataclass(frozen=True)
class Signal:
    """A gauge or a lever, with `size` coordinates that are clipped to `low..high`.

    Args:
        kind: A "category" has one coordinate, and its values have no order. A "switch" is 0 or 1.
        tolerance: Of a gauge, the least difference that matters. Only a gauge with one can be noisy or coarse.
        floor: Of a gauge, where it may stick.
        stretches: Of a lever, whether its bounds may be far more generous than is useful.
    """

    low: float
    high: float
    size: int = 1
    kind: Literal["number", "count", "category", "switch"] = "number"
    _: KW_ONLY
    tolerance: float = 0.0
    floor: float | None = None
    stretches: bool = False


class Plant(ABC):
    """A system whose size and constants are drawn when it is built."""

    gauges: dict[str, Signal]
    levers: dict[str, Signal]
    can_end = False

    @abstractmethod
    def __init__(self, draw: Draw) -> None: ...

    @abstractmethod
    def run(self, luck: Luck) -> Run:
        """Yield the true readings and receive the actions, for ever. What is drawn from `luck` ignores the actions."""

    @abstractmethod
    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        """From the readings as the gauges show them. Its rows, if it has several, are added up."""

    def ended(self, after: Values) -> NDArray:
        """Asked only if it `can_end`. Any true row ends the episode."""
        return np.zeros(1, bool)

    @abstractmethod
    def rule(self, knobs: Knobs) -> Policy:
        """A rule for one episode. It knows the constants, but sees only the gauges. A search sets its `knobs`."""

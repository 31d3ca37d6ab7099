"""Named signals as a Gymnasium space, with drawn units, signs and order, so that a player can assume none of them."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw
from benchmarks.yardstick.generated.plant import Signal, Values


class Disguise:
    """Signals of one kind share a block of the `space`, which is a `Dict` only if there are several blocks."""

    def __init__(self, signals: dict[str, Signal], draw: Draw, gauges: bool) -> None:
        # Many simulators show everything that has an order as one vector of floats.
        merged = gauges and draw.flip(0.6)
        groups: dict[str, dict[str, Signal]] = {}
        for name, signal in signals.items():
            block = name if signal.kind == "category" else "number" if merged else signal.kind
            groups.setdefault(block, {})[name] = signal
        self._blocks = {name: _Block(group, draw, gauges) for name, group in groups.items()}
        parts = {name: block.space for name, block in self._blocks.items()}
        self._only = next(iter(parts)) if len(parts) == 1 else None
        self.space = spaces.Dict(parts) if self._only is None else parts[self._only]

    def element(self, values: Values) -> Any:
        """The element of the space for a batch of one."""
        parts = {name: block.element(values) for name, block in self._blocks.items()}
        return parts if self._only is None else parts[self._only]

    def values(self, batch: Any) -> Values:
        """The signals in a batch of elements."""
        parts = batch if self._only is None else {self._only: batch}
        return {name: rows for key, block in self._blocks.items() for name, rows in block.values(parts[key]).items()}


class _Block:
    def __init__(self, signals: dict[str, Signal], draw: Draw, gauges: bool) -> None:
        ends = np.cumsum([signal.size for signal in signals.values()])
        self._rows = {name: slice(end - signals[name].size, end) for name, end in zip(signals, ends, strict=True)}
        drawn = [_units(signal, draw, gauges) for signal in signals.values()]
        self._unit, self._zero, low, high = np.repeat(drawn, np.diff(ends, prepend=0), axis=0).T[..., None]
        self._order = draw.rng.permutation(ends[-1])
        self._place = np.argsort(self._order)
        low, high = np.sort([self._shown(low), self._shown(high)], axis=0)
        self.space = _space({signal.kind for signal in signals.values()}, low, high, gauges and draw.flip(0.4))

    def element(self, values: Values) -> Any:
        shown = self._shown(np.vstack([values[name] for name in self._rows]))
        return shown.astype(self.space.dtype).reshape(self.space.shape or ())[()]

    def values(self, batch: NDArray) -> Values:
        natural = (np.reshape(batch, (len(batch), -1)).T[self._place] - self._zero) / self._unit
        return {name: natural[rows] for name, rows in self._rows.items()}

    def _shown(self, natural: NDArray) -> NDArray:
        return (natural * self._unit + self._zero)[self._order, 0]


def _units(signal: Signal, draw: Draw, gauge: bool) -> tuple[float, float, float, float]:
    """The unit and the zero that it is shown in, and then its natural bounds."""
    if signal.kind != "number":
        return 1, 0, signal.low, signal.high
    unit = draw.between(0.1, 300) / (signal.high - signal.low) * (-1 if draw.flip(0.25) else 1)
    zero = draw.uniform(-1, 3) * abs(unit) * (signal.high - signal.low) * draw.flip(0.4 if gauge else 0.15)
    return unit, zero, signal.low, signal.high


def _space(kinds: set[str], low: NDArray, high: NDArray, unbounded: bool) -> spaces.Space:
    if kinds == {"category"}:
        return spaces.Discrete(int(high[0]) + 1)
    if kinds == {"switch"}:
        return spaces.MultiBinary(len(low))
    if kinds == {"count"}:
        return spaces.Box(low.astype(np.int64), high.astype(np.int64), dtype=np.int64)
    if unbounded:
        return spaces.Box(-np.inf, np.inf, low.shape, np.float64)
    return spaces.Box(low, high, dtype=np.float64)

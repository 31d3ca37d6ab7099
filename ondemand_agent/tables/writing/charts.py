"""The geometry of the report's charts, in hundredths of their width and height.

A plotting library would take minutes for 1,000 items, and its text would not follow a phone's width.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.words import exact

Tick = tuple[float, str]
_MARGIN = 0.04
_MOST_POINTS = 200


@dataclass
class Chart:
    """It spans the `xs` and the `ys`. Each of its `paths` is a CSS class and the data of an SVG path."""

    xs: Array
    ys: Array
    x_ticks: list[Tick] = field(default_factory=list)
    paths: list[tuple[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._x_range, self._y_range = _range(self.xs), _range(self.ys)

    @property
    def y_ticks(self) -> list[Tick]:
        return [(round(float(self.y(value)), 1), exact(value)) for value in _round_values(*self._y_range)]

    def x(self, values: Any) -> Any:
        return 100 * (values - self._x_range[0]) / (self._x_range[1] - self._x_range[0])

    def y(self, values: Any) -> Any:
        return 100 * (self._y_range[1] - values) / (self._y_range[1] - self._y_range[0])

    def label(self, values: Sequence[Any] | Array, text: Callable[[Any], str]) -> None:
        self.x_ticks = [(round(float(self.x(value)), 1), text(value)) for value in values]

    def line(self, style: str, xs: Array, ys: Array) -> None:
        """It breaks at each NaN, and a point that stands alone shows as a dot."""
        self.paths.append((style, "".join(f"M{self._points(xs[run], ys[run])}h0" for run in _runs(ys))))

    def dots(self, style: str, xs: Array, ys: Array) -> None:
        self.paths.append(
            (style, "".join(f"M{self._points(xs[[at]], ys[[at]])}h0" for at in np.flatnonzero(~np.isnan(ys))))
        )

    def band(self, xs: Array, lows: Array, highs: Array, overhang: float) -> None:
        outlines = []
        for run in _runs(lows):
            there, ends = np.r_[xs[run[0]] - overhang, xs[run], xs[run[-1]] + overhang], np.r_[run[0], run, run[-1]]
            outlines.append(f"M{self._points(np.r_[there, there[::-1]], np.r_[lows[ends], highs[ends][::-1]])}z")
        self.paths.append(("band", "".join(outlines)))

    def _points(self, xs: Array, ys: Array) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(self.x(xs).tolist(), self.y(ys).tolist(), strict=True))


def recent_chart(recent: pd.DataFrame, date_text: Callable[[pd.Timestamp], str]) -> Chart:
    """The recorded values, and the forecasts with their band."""
    xs, (mean, low, high, recorded) = np.arange(len(recent)), recent.to_numpy(float).T
    chart = Chart(xs, recent.to_numpy(float))
    chart.band(xs, low, high, 0.5)
    chart.line("forecast", xs, mean)
    chart.line("recorded", xs, recorded)
    chart.dots("advised", xs, np.where(xs > np.flatnonzero(~np.isnan(recorded)).max(initial=-1), mean, np.nan))
    chart.label(_three(len(xs)), lambda x: date_text(recent.index[x]))
    return chart


def curve_chart(xs: Array, ys: Array, advised: float, good: tuple[float, float], words: Mapping[float, Any]) -> Chart:
    """The objective against a decision, which is a quantity or else one of some `words`."""
    if words:
        places = {value: float(place) for place, value in enumerate(xs)}
        chart = Chart(np.array([-0.5, len(xs) - 0.5]), ys)
        chart.label(range(len(xs)), lambda place: words[xs[place]])
        xs, advised = np.arange(len(xs)), places.get(advised, np.nan)
        chart.dots("choices", xs, ys)
    else:
        chart = Chart(xs, ys)
        chart.label(_round_values(*_range(xs)), exact)
        left, right = np.clip(chart.x(np.array(good)), 0, 100)
        chart.paths.append(("band", f"M{left:.1f},0H{right:.1f}V100H{left:.1f}z"))
        chart.line("recorded", xs, ys)
    chart.dots("advised", xs, np.where(xs == advised, ys, np.nan))
    return chart


def lead_chart(lead: pd.Series, date_text: Callable[[pd.Timestamp], str]) -> Chart:
    xs = np.unique(np.linspace(0, len(lead) - 1, _MOST_POINTS).astype(int))
    chart = Chart(xs, np.append(lead, 0))
    chart.line("zero", xs[[0, -1]], np.zeros(2))
    chart.line("forecast", xs, lead.to_numpy()[xs])
    chart.label(_three(len(lead)), lambda x: date_text(lead.index[x]))
    return chart


def _range(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 1)
    margin = _MARGIN * (high - low) if high - low > 1e-9 * abs(high) else max(abs(high) / 10, 1)
    return low - margin, high + margin


def _round_values(low: float, high: float) -> list[float]:
    values = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [round(float(value), 10) + 0.0 for value in values if low <= value <= high]


def _three(count: int) -> Array:
    return np.unique(np.rint(np.array([0.08, 0.5, 0.92]) * (count - 1)).astype(int))


def _runs(values: Array) -> list[Array]:
    """The indices of each stretch without NaN."""
    known = np.flatnonzero(~np.isnan(values))
    return np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []

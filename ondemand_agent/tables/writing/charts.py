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
from ondemand_agent.tables.words import together

Tick = tuple[float, str]
_MARGIN = 0.04
_MOST_POINTS = 200
_LONG = 10_000  # From here on, fewer labels fit side by side.
_THIN = 0.3  # A narrower band would not be seen.
_YEARS = pd.Timedelta(days=300)  # Over a longer span, a date needs its year.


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
        values = _round_values(*self._y_range)
        return [(round(float(self.y(value)), 1), text) for value, text in zip(values, together(values), strict=True)]

    def draws(self, style: str) -> bool:
        return any(outline for own, outline in self.paths if own == style)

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
        for run in (run for run in _runs(lows) if (highs[run] > lows[run]).any()):
            there, ends = np.r_[xs[run[0]] - overhang, xs[run], xs[run[-1]] + overhang], np.r_[run[0], run, run[-1]]
            outlines.append(f"M{self._points(np.r_[there, there[::-1]], np.r_[lows[ends], highs[ends][::-1]])}z")
        self.paths.append(("band", "".join(outlines)))

    def _points(self, xs: Array, ys: Array) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(self.x(xs).tolist(), self.y(ys).tolist(), strict=True))


def recent_chart(recent: pd.DataFrame, date_text: Callable[[pd.Timestamp], str]) -> Chart:
    """The recorded values, and the forecasts with their band."""
    xs, (mean, low, high, recorded) = np.arange(len(recent)), recent.to_numpy(float).T
    chart = Chart(np.array([-0.5, len(xs) - 0.5]), recent.to_numpy(float))
    chart.band(xs, low, high, 0.5)
    chart.line("forecast", xs, mean)
    chart.line("recorded", xs, recorded)
    last = max(np.flatnonzero(~np.isnan(recorded)), default=len(xs))
    ahead = np.flatnonzero(~np.isnan(mean) & (xs > last))[:1]
    chart.dots("advised", xs[ahead], mean[ahead])
    _date(chart, recent.index, date_text)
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
        ticks = _round_values(*_range(xs), most=3 if xs.max() >= _LONG else 4)
        chart.label(ticks, dict(zip(ticks, together(ticks), strict=True)).__getitem__)
        left, right = np.clip(chart.x(np.array(good)), 0, 100)
        chart.paths.append(("band", f"M{left:.1f},0H{right:.1f}V100H{left:.1f}z" * bool(right - left > _THIN)))
        chart.line("recorded", xs, ys)
    chart.dots("advised", np.array([advised]), np.interp([advised], xs, ys, np.nan, np.nan))
    return chart


def lead_chart(lead: pd.Series, date_text: Callable[[pd.Timestamp], str]) -> Chart:
    xs = np.unique(np.linspace(0, len(lead) - 1, _MOST_POINTS).astype(int))
    chart = Chart(xs, np.append(lead, 0))
    chart.line("zero", xs[[0, -1]], np.zeros(2))
    chart.line("forecast", xs, lead.to_numpy()[xs])
    _date(chart, lead.index, date_text)
    return chart


def _range(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 1)
    margin = _MARGIN * (high - low) if high - low > 1e-9 * abs(high) else max(abs(high) / 10, 1)
    return low - margin, high + margin


def _round_values(low: float, high: float, most: int = 4) -> list[float]:
    values = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [round(float(value), 10) + 0.0 for value in values if low <= value <= high]


def _date(chart: Chart, dates: pd.Index, text: Callable[[pd.Timestamp], str]) -> None:
    """Label the first date and the last, and the middle one if there is room."""
    text = "{:%b %Y}".format if dates[-1] - dates[0] > _YEARS else text
    places = np.linspace(0, len(dates) - 1, 2 if len(text(dates[0])) > len("Sep 2025") else 3)
    chart.label(np.unique(np.rint(places).astype(int)), lambda x: text(dates[x]))


def _runs(values: Array) -> list[Array]:
    """The indices of each stretch without NaN."""
    known = np.flatnonzero(~np.isnan(values))
    return np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []

"""The comparison as pictures. They bypass pyplot, so they open no window."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from benchmarks.harness.measured import Sample
from benchmarks.harness.report import mean_interval

# Okabe and Ito's colours, which stay distinct under colour blindness.
_OURS = ("#0072B2", "#56B4E9")
_THEIRS = ("#D55E00", "#009E73")
_GREY = "#555555"


@dataclass(frozen=True)
class Race:
    """One problem's scores: ours, and by baseline its curve and its own first episode."""

    title: str
    scale: str
    ours: Sample
    curves: Mapping[str, Mapping[int, Sample]]
    firsts: Mapping[str, Sample]


def headline(cells: Sequence[str], shares: Mapping[str, np.ndarray], episodes: int, seeds: int) -> Figure:
    """Each arm's share of the trained DQN in each of the `cells`, of which the last is their average."""
    figure = _figure((8.5, 5.6), f"One episode against {episodes}: the fishing problem", seeds)
    axes, heights = figure.subplots(), np.arange(len(cells))
    axes.axvline(1, color=_THEIRS[0], label=f"DQN after {episodes} episodes")
    colours, shifts = (*_OURS, _THEIRS[1], _GREY), np.linspace(-0.27, 0.27, len(shares))
    for (label, samples), colour, shift in zip(shares.items(), colours, shifts, strict=True):
        means, margins = _estimates(samples)
        axes.errorbar(means, heights + shift, xerr=margins, fmt="o", markersize=4, color=colour, label=label)
    axes.axhspan(heights[-1] - 0.5, heights[-1] + 0.5, color="0.93", zorder=0)
    axes.set_yticks(heights, cells)
    axes.set(ylim=(len(cells) - 0.5, -0.5), xlabel="return, as a share of the trained DQN's")
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    _tidy(axes)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def learning_curves(races: Sequence[Race], seeds: int) -> Figure:
    figure = _figure((11, 4.4), "How long the baselines take to match our one episode", seeds)
    for axes, race in zip(figure.subplots(1, len(races)), races, strict=True):
        (mean,), (margin,) = _estimates([race.ours])
        axes.axhline(mean, color=_OURS[0], label="our one episode")
        axes.axhspan(mean - margin, mean + margin, color=_OURS[0], alpha=0.15, linewidth=0)
        for (name, curve), colour in zip(race.curves.items(), _THEIRS, strict=False):
            means, margins = _estimates(curve.values())
            axes.plot(list(curve), means, "o-", color=colour, markersize=4, label=f"{name}, after training")
            axes.fill_between(list(curve), means - margins, means + margins, color=colour, alpha=0.15, linewidth=0)
            first, _ = _estimates([race.firsts[name]])
            axes.plot([1], first, "D", color=colour, markerfacecolor="white", label=f"{name}, in its first episode")
        axes.set(title=race.title, xlabel="real episodes", ylabel=race.scale, xscale="log")
        axes.set_xticks(sorted({episodes for curve in race.curves.values() for episodes in curve}))
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
        axes.legend(loc="lower right", frameon=False, fontsize="small")
        _tidy(axes)
    return figure


def _figure(inches: tuple[float, float], title: str, seeds: int) -> Figure:
    figure = Figure(figsize=inches, dpi=110, layout="constrained")
    figure.suptitle(f"{title}\n(means and 95% intervals; seeds: {seeds})")
    return figure


def _estimates(samples: Iterable[Sample]) -> np.ndarray:
    """Means and half-widths (2, samples), with NaN for the width of a single seed."""
    pairs = np.array([mean_interval(sample) for sample in samples])
    return np.where(np.isfinite(pairs), pairs, np.nan).T


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)

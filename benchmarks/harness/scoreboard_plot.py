"""A scoreboard as a picture: a panel for each problem, with every seed. It bypasses pyplot, so it opens no window."""

import math
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from benchmarks.harness.measured import Measured
from benchmarks.harness.scoreboard import Line, Scoreboard

_AGENT, _RIVAL, _TARGET = "#0072B2", "#555555", "#D55E00"
_COLUMNS = 4
_SEED: dict[str, Any] = {"marker": ".", "markersize": 5, "alpha": 0.35, "markeredgewidth": 0}
_ESTIMATE: dict[str, Any] = {"marker": "D", "markersize": 6, "markeredgecolor": "white"}
_MARK: dict[str, Any] = {"marker": "|", "markersize": 15, "markeredgewidth": 2}


def plot_scoreboard(title: str, board: Scoreboard, measured: Measured) -> Figure:
    """Each problem's first line."""
    lines = board.measured_lines(measured)
    firsts = [line for index, line in enumerate(lines) if line.problem not in [own.problem for own in lines[:index]]]
    columns, rows = min(_COLUMNS, len(firsts)), math.ceil(len(firsts) / _COLUMNS)
    figure = Figure(figsize=(3.2 + 2.1 * columns, 0.9 + 1.9 * rows), dpi=110, layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).flatten()
    for axes, line in zip(panels, firsts, strict=False):
        _panel(axes, board, measured, line)
    for axes in panels[len(firsts) :]:
        axes.remove()
    keys = [("a seed", _RIVAL, _SEED), ("mean, or median", _RIVAL, _ESTIMATE), ("target", _TARGET, _MARK)]
    handles = [Line2D([], [], linestyle="", label=label, color=colour, **style) for label, colour, style in keys]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(keys), frameon=False)
    failed = f" (FAILED trials: {len(measured.failures)})" if measured.failures else ""
    figure.suptitle(f"{title}{failed}")
    return figure


def _panel(axes: Axes, board: Scoreboard, measured: Measured, line: Line) -> None:
    sizes = list[float]()
    for height, arm in enumerate(board.arms):
        colour = _AGENT if arm in board.agents else _RIVAL
        if sample := board.sample(measured, line, arm):
            axes.plot(list(sample.values()), [height] * len(sample), linestyle="", color=colour, **_SEED)
            axes.plot(line.estimate(sample), height, color=colour, **_ESTIMATE)
            sizes += map(abs, sample.values())
        if (target := _target(board, measured, line, arm)) is not None:
            axes.plot(target, height, color=_TARGET, **_MARK)
    if line.statistic == "share":
        axes.xaxis.set_major_formatter("{x:.0%}")
    elif line.statistic == "median" and sizes and max(sizes) > 1e4 * max(min(sizes), 1):  # Some runs diverge.
        axes.set_xscale("symlog")
        axes.locator_params(axis="x", numticks=4)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4))
        if max(sizes, default=0) > 1e4:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if line.lower_is_better:
        axes.invert_xaxis()
    axes.set_yticks(range(len(board.arms)), board.arms)
    axes.set_ylim(len(board.arms) - 0.5, -0.5)
    axes.set_title(f"{line.problem}: {line.label}", fontsize="medium")
    axes.tick_params(labelsize="small")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def _target(board: Scoreboard, measured: Measured, line: Line, arm: str) -> float | None:
    """The arm's target in the units of `line`, even if it is stated as a share of another arm."""
    for other in board.lines:
        if other.problem == line.problem and other.relative_to and arm in other.targets:
            reference = board.sample(measured, line, other.relative_to)
            return other.targets[arm] * fmean(reference.values()) if reference else None
    return line.targets.get(arm)

"""The picture of an episode. It bypasses pyplot, so it opens no window and leaves the backend alone."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ondemand_agent.agent import OnDemandAgent, internals
from ondemand_agent.cli.report import Report, amount
from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.plots import COLOURS, GREY, coordinate_names, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = (".png", ".jpg", ".jpeg", ".svg", ".pdf")

_SMALLEST_ERROR = 1e-3  # A logarithmic axis has no place for an exact prediction.
_DASHES = {"oracle": "--", "best_constant": "-.", "random": ":"}


def check_destination(path: Path) -> Path:
    """Refuse now what could not be saved after the run, and leave the disk as it was."""
    if path.suffix.lower() not in FORMATS:
        raise ValueError(
            f"--plot cannot tell a format from {str(path)!r}. End the name in one of {', '.join(FORMATS)}."
        )
    path = Path(os.path.realpath(path.expanduser()))
    try:
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise _unwritable(path, error) from None
    return path


def save_episode(path: Path, report: Report, agent: OnDemandAgent, errors: dict[str, Array]) -> None:
    try:
        episode_figure(report, agent, errors).savefig(path, dpi=130)
    except OSError as error:
        raise _unwritable(path, error) from None


def episode_figure(report: Report, agent: OnDemandAgent, errors: dict[str, Array]) -> "Figure":
    """The actions, the rewards and the model's `errors`, one above the other."""
    from matplotlib.figure import Figure

    experience = internals(agent).record.experience()
    steps = np.arange(1, len(experience) + 1)
    figure = Figure(figsize=(10, 6.2), layout="constrained")
    panels = figure.subplots(3, sharex=True)
    _draw_actions(panels[0], steps, experience.actions, internals(agent).layout.action)
    _draw_rewards(panels[1], steps, experience.rewards, report.references or {})
    _draw_errors(panels[2], steps, errors)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        if panel.get_legend_handles_labels()[0]:
            panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    panels[2].set_xlabel("step")
    panels[2].locator_params(axis="x", integer=True, min_n_ticks=1)
    oracle = (report.references or {}).get("oracle", 0)
    share = f", {report.total_reward / oracle:.0%} of the oracle's" if oracle > 0 else ""
    figure.suptitle(literal(f"{report.env_id}: return {amount(report.total_reward)}{share}"), fontweight="bold")
    figure.supxlabel(report.method, x=0.99, ha="right", color=GREY, fontsize=9)
    figure.align_ylabels()
    return figure


def _draw_actions(ax: "Axes", steps: Array, actions: Array, layout: ActionLayout) -> None:
    _title(ax, "Actions")
    # Actions may lie outside the range of an open-ended space.
    lows, highs = np.minimum(layout.low, actions.min(axis=0)), np.maximum(layout.high, actions.max(axis=0))
    names, low, high = coordinate_names(layout), lows[0], highs[0]
    alike = (lows == low).all() and (highs == high).all()
    if not alike:
        actions, low, high = (actions - lows) / np.where(highs > lows, highs - lows, 1), 0, 1
    scale = "action" if alike else "share of its range"
    if layout.width > len(COLOURS):
        extent = (0.5, len(steps) + 0.5, layout.width - 0.5, -0.5)
        image = ax.imshow(actions.T, aspect="auto", interpolation="nearest", extent=extent, vmin=low, vmax=high)
        ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.02, 1)), label=scale)
        ax.set_ylabel("coordinate")
        ax.locator_params(axis="y", integer=True)
        return
    for values, name, colour in zip(actions.T, names, COLOURS, strict=False):
        ax.plot(steps, values, "o", color=colour, markersize=_dot_size(steps), label=name if len(names) > 1 else None)
    margin = 0.06 * (high - low) or 0.5
    ax.set(ylim=(low - margin, high + margin), ylabel=names[0] if len(names) == 1 else scale)
    if alike and layout.whole.all():
        ax.locator_params(axis="y", integer=True, min_n_ticks=1)


def _draw_rewards(ax: "Axes", steps: Array, rewards: Array, references: dict[str, float]) -> None:
    _title(ax, "Rewards")
    _dots_and_trend(ax, steps, rewards, COLOURS[0], "agent")
    for name, total in references.items():
        label = f"{name.replace('_', ' ')} (mean)"
        ax.axhline(total / len(steps), color=GREY, linewidth=1, linestyle=_DASHES[name], label=label)
    ax.set_ylabel("reward")


def _draw_errors(ax: "Axes", steps: Array, errors: dict[str, Array]) -> None:
    _title(ax, "The model's error on each step, before learning from it")
    predicted = {name: values for name, values in errors.items() if not np.isnan(values).all()}
    if not predicted:
        ax.text(0.5, 0.5, "nothing that varied was predicted", color=GREY, ha="center", transform=ax.transAxes)
        ax.set_yticks([])
        return
    for (name, values), colour in zip(predicted.items(), (COLOURS[3], COLOURS[2]), strict=False):
        made = ~np.isnan(values)
        _dots_and_trend(ax, steps[made], values[made].clip(_SMALLEST_ERROR), colour, name)
    ax.set(yscale="log", ylabel="standard deviations")
    ax.yaxis.set_major_formatter("{x:g}")


def _dots_and_trend(ax: "Axes", steps: Array, values: Array, colour: str, label: str) -> None:
    ax.plot(steps, values, "o", color=colour, alpha=0.3, markersize=_dot_size(steps), markeredgewidth=0)
    ax.plot(steps, _moving_mean(values), color=colour, linewidth=1.8, label=label)


def _moving_mean(values: Array) -> Array:
    """Centred means (n,) over about a fifteenth of the values."""
    window = np.ones(2 * (len(values) // 30) + 1)
    return np.convolve(values, window, "same") / np.convolve(np.ones(len(values)), window, "same")


def _dot_size(steps: Array) -> float:
    return 4 if len(steps) <= 150 else 2.5


def _title(ax: "Axes", text: str) -> None:
    ax.set_title(text, loc="left", fontsize=10, fontweight="bold")


def _unwritable(path: Path, error: OSError) -> ValueError:
    return ValueError(
        f"--plot cannot write {str(path)!r}: {error.strerror or error}. Name a file in a writable folder that exists."
    )

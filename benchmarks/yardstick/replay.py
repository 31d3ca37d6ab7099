"""One task, played again by each side and drawn step by step."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from benchmarks.yardstick.pool import Crash, in_workers
from benchmarks.yardstick.runs import Task
from benchmarks.yardstick.scale import score
from benchmarks.yardstick.sides import Side
from benchmarks.yardstick.trial import run_agent

_MOST_PANELS = 8  # For the observation, and again for the action.


def replay(task: Task, sides: Mapping[str, Side], file: Path) -> str:
    """Draw the runs in `file`, and describe them."""
    lines, runs = [], {}
    for name, side in sides.items():
        ((_, outcome),) = in_workers([partial(_series, task, side.factory)], side.folder, jobs=1)
        if isinstance(outcome, Crash):
            lines.append(f"{name} crashed:\n{outcome.trace}")
            continue
        about, runs[name] = outcome
        earned = runs[name]["return so far"]
        lines.append(f"{name} scores {score(earned[-1], task.scale):.2f}, for {earned[-1]:.6g} in {len(earned)} steps.")
    returns = {
        "random play": task.scale.random,
        "best constant": task.scale.constant,
        "reference": task.scale.reference,
    }
    lines.append("Returns: " + ", ".join(f"{name} {earned:.6g}" for name, earned in returns.items()) + ".")
    if runs:
        _plot(f"{task.case.name}, seed {task.case.seed}, {task.mode}", runs, returns, file)
        lines += [f"The problem is {about}.", f"Drawn in {file}."]
    return "\n".join(lines)


def _series(task: Task, factory: str) -> tuple[str, dict[str, NDArray]]:
    problem = task.case.family.draw(task.drawn)
    steps, _ = run_agent(problem, factory, task.drawn, task.mode == "told")
    series: dict[str, NDArray] = {}
    for name, values in (
        ("observation", [step.observation for step in steps]),
        ("action", [step.action for step in steps]),
    ):
        series |= dict(list(_columns(name, values).items())[:_MOST_PANELS])
    rewards = np.array([step.reward for step in steps])
    return str(problem.env), {**series, "reward": rewards, "return so far": rewards.cumsum()}


def _columns(name: str, values: list[Any]) -> dict[str, NDArray]:
    if isinstance(values[0], dict):
        blocks = (_columns(f"{name}\n{key}", [value[key] for value in values]) for key in values[0])
        return {label: column for block in blocks for label, column in block.items()}
    return {f"{name} {index}": column for index, column in enumerate(np.reshape(values, (len(values), -1)).T)}


def _plot(title: str, runs: Mapping[str, Mapping[str, NDArray]], returns: Mapping[str, float], file: Path) -> None:
    labels = list(next(iter(runs.values())))
    figure = Figure((10, 1 + 1.1 * len(labels)), layout="constrained")
    panels = figure.subplots(len(labels), sharex=True)
    for panel, label in zip(panels, labels, strict=True):
        for name, series in runs.items():
            panel.plot(series[label], drawstyle="steps-post", linewidth=1, label=name)
        panel.set_ylabel(label, rotation=0, horizontalalignment="right", verticalalignment="center")
    for (name, earned), style in zip(returns.items(), (":", "-.", "--"), strict=True):
        panels[-1].axhline(earned, color="grey", linestyle=style, linewidth=1, label=name)
    panels[-1].set_xlabel("step")
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(title)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file)

"""What the baselines earn after so many episodes, beside the agent's only one, on each problem's default setting.

A baseline's policy is scored greedily on fresh episodes, whereas the agent's score includes all of its exploring.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness.measured import Measured, Sample
from benchmarks.harness.report import cell, table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.rivals.paper import expect_returns
from benchmarks.rivals.trained import curve_row
from benchmarks.rivals.training.runs import ladder
from benchmarks.suites.arms import play_agent
from benchmarks.suites.comparison import plots
from benchmarks.suites.comparison.size import Size

_BASELINES = {"fishing": ("DQN",), "tariff": ("PPO", "SAC")}


def section(size: Size) -> Section:
    rows = []
    for name, problem in _problems(size).items():
        rows.append(Row(f"{name}/default", play_agent, {**problem, "declared": True}))
        rows += [
            curve_row(f"{name}/{own}", own, episodes=size.episodes, **problem) for own in _BASELINES[problem["problem"]]
        ]
        rows.append(Row(f"{name}/expected", expect_returns, problem))
    return Section("curves", rows, size.seeds, partial(_tables, size), {"curves": partial(_plot, size)})


def episodes_to_match(curve: Mapping[int, Sample], ours: Sample) -> str:
    """Where the mean curve first reaches our mean. It is known only to lie between two rungs."""
    behind = 0
    for episodes, scores in curve.items():
        if np.isnan(lead := np.mean(scores - ours)):
            return ""
        if lead >= 0:
            return str(episodes) if episodes == behind + 1 else f"{behind + 1} to {episodes}"
        behind = episodes
    return f"more than {behind}"


def _problems(size: Size) -> dict[str, dict[str, Any]]:
    lakes = {f"fishing, {days} days": {"problem": "fishing", "days": days} for days in size.fishing_days}
    return {**lakes, "tariff": {"problem": "tariff", **size.tariff}}


def _race(name: str, size: Size, measured: Measured) -> plots.Race:
    problem = _problems(size)[name]["problem"]
    random, oracle = (measured.sample(f"{name}/expected", policy) for policy in ("random", "oracle"))
    zero, scale = (random, "score: random 0, oracle 1") if problem == "tariff" else (0, "share of the oracle")

    def scores(arm: str, measure: str) -> Sample:
        return (measured.sample(f"{name}/{arm}", measure) - zero) / (oracle - zero)

    firsts = {own: scores(own, "first return") for own in _BASELINES[problem]}
    curves = {own: {rung: scores(own, f"return after {rung}") for rung in ladder(size.episodes)} for own in firsts}
    return plots.Race(name, scale, scores("default", "return"), curves, firsts)


def _tables(size: Size, measured: Measured) -> dict[str, str]:
    lines = []
    for race in (_race(name, size, measured) for name in _problems(size)):
        for baseline, curve in race.curves.items():
            scores = (cell(own, ".3f") for own in (race.ours, race.firsts[baseline], curve[size.episodes]))
            lines.append([race.title, baseline, *scores, episodes_to_match(curve, race.ours)])
    header = [
        "score",
        "baseline",
        "our one episode",
        "its first episode",
        f"after {size.episodes}",
        "episodes to match",
    ]
    return {"curves": table(header, lines)}


def _plot(size: Size, measured: Measured) -> Figure:
    return plots.learning_curves([_race(name, size, measured) for name in _problems(size)], len(measured.seeds))

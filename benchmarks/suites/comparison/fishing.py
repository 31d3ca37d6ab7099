"""The paper's Table 1. Within a seed, every arm meets the same lake."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness.measured import Measured, ratio_of_means
from benchmarks.harness.report import cell, table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.problems.paper import FISHING_VARIANTS
from benchmarks.rivals.paper import expect_returns
from benchmarks.rivals.trained import trained_row
from benchmarks.suites.arms import play_agent
from benchmarks.suites.comparison import plots
from benchmarks.suites.comparison.size import Size

Lakes = Mapping[str, dict[str, Any]]  # The problem's keywords, by name: the short lakes, and then the long ones.

# The paper's share of its trained DQN's return, by days and in the order of FISHING_VARIANTS.
_IN_THE_PAPER = {75: (0.942, 0.978, 0.837, 0.886), 365: (0.967, 0.968, 0.959, 0.981)}
_OURS: dict[str, dict[str, Any]] = {
    "paper's method": {"declared": True, "paper": True, "algorithm": "DQN"},
    "default": {"declared": True},
    "default with DQN": {"declared": True, "algorithm": "DQN"},
    "blind, reward learned": {"known_reward": False},
}
_TRAINED = "trained DQN"
_PLAYED = (*_OURS, _TRAINED)
_EXPECTED = ("best constant", "random", "oracle")


def section(size: Size) -> Section:
    lakes: Lakes = {
        ", ".join([f"{days} days", *variant]).replace("_", " "): {"problem": "fishing", "days": days, **variant}
        for days in size.fishing_days
        for variant in FISHING_VARIANTS
    }
    rows = []
    for name, lake in lakes.items():
        rows += [Row(f"{name}/{arm}", play_agent, lake | method) for arm, method in _OURS.items()]
        rows.append(trained_row(f"{name}/{_TRAINED}", "DQN", episodes=size.episodes, **lake))
        rows.append(Row(f"{name}/expected", expect_returns, lake))
    return Section(
        "fishing", rows, size.seeds, partial(_tables, lakes, size), {"headline": partial(_plot, lakes, size)}
    )


def _samples(lakes: Lakes, measured: Measured, arm: str, measure: str = "return") -> np.ndarray:
    """(lakes, seeds)"""
    row, measure = ("expected", arm) if arm in _EXPECTED else (arm, measure)
    return np.array([measured.sample(f"{lake}/{row}", measure) for lake in lakes])


def _shares(lakes: Lakes, measured: Measured, arm: str, whole: str) -> np.ndarray:
    """Of the return of the arm `whole` (lakes + 1, seeds), where the last is each seed's average."""
    divide = ratio_of_means if whole == _TRAINED else np.divide
    shares = [divide(*pair) for pair in zip(*(_samples(lakes, measured, own) for own in (arm, whole)), strict=True)]
    return np.array([*shares, np.mean(shares, axis=0)])


def _tables(lakes: Lakes, size: Size, measured: Measured) -> dict[str, str]:
    def by_lake(title: str, columns: Mapping[str, np.ndarray], spec: str) -> str:
        lines = zip([*lakes, "average"], *columns.values(), strict=False)
        return table([title, *columns], [[lake, *(cell(own, spec) for own in samples)] for lake, *samples in lines])

    def summary(arm: str) -> list[str]:
        costs = (
            _samples(lakes, measured, arm, measure).reshape(2, -1).mean(axis=1) for measure in ("steps", "seconds")
        )
        shown = [
            " / ".join(cell(mean, spec) for mean in means) for means, spec in zip(costs, (",.0f", ".1f"), strict=True)
        ]
        shares = (cell(_shares(lakes, measured, arm, whole)[-1], ".1%") for whole in ("oracle", _TRAINED))
        return [arm, *shares, *(shown if arm in _PLAYED else ("", ""))]

    paper = np.ravel([_IN_THE_PAPER.get(days, [np.nan] * len(FISHING_VARIANTS)) for days in size.fishing_days])
    of_trained = {"in the paper, of its own DQN": np.append(paper, paper.mean())}
    of_trained |= {arm: _shares(lakes, measured, arm, _TRAINED) for arm in _OURS}
    arms, days = (*_PLAYED, "best constant", "random"), "{} / {} days".format(*size.fishing_days)
    header = ["average of the lakes", "of the oracle", f"of the {_TRAINED}", f"real steps, {days}", f"CPU s, {days}"]
    return {
        "fishing-summary": table(header, map(summary, arms)),
        "fishing-trained": by_lake(f"share of the {_TRAINED}", of_trained, ".1%"),
        "fishing-oracle": by_lake(
            "share of the oracle", {arm: _shares(lakes, measured, arm, "oracle") for arm in arms}, ".1%"
        ),
        "fishing-returns": by_lake(
            "return", {arm: _samples(lakes, measured, arm) for arm in (*_PLAYED, "oracle")}, ",.0f"
        ),
    }


def _plot(lakes: Lakes, size: Size, measured: Measured) -> Figure:
    arms = {"our default": "default", "ours, blind with the reward learned": "blind, reward learned"}
    arms |= {"our run of the paper's method": "paper's method", "best constant action": "best constant"}
    shares = {label: _shares(lakes, measured, arm, _TRAINED) for label, arm in arms.items()}
    return plots.headline([*lakes, "average"], shares, size.episodes, len(measured.seeds))

"""What the baselines earn after so many episodes, beside the agent's only one, on each problem's default setting.

A baseline's policy is scored greedily on fresh episodes, whereas the agent's score includes all of its exploring.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from operator import truediv
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from benchmarks.harness.measured import Measured, Sample, paired
from benchmarks.harness.report import table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.rivals.paper import expect_returns
from benchmarks.rivals.trained import curve_row
from benchmarks.suites.agents import KNOWLEDGE, agent_row
from benchmarks.suites.comparison import plots, tariff
from benchmarks.suites.comparison.size import Size

_RUNG = "return after "


@dataclass(frozen=True)
class Race:
    name: str
    problem: str
    keywords: Mapping[str, Any]
    algorithms: tuple[str, ...]

    def scores(self, measured: Measured, arm: str, measure: str = "return") -> Sample:
        earned = measured.sample(f"{self.name}/{arm}", measure)
        random, oracle = (measured.sample(f"{self.name}/expected", name) for name in ("random", "oracle"))
        return (
            paired(tariff.score, earned, random, oracle)
            if self.problem == "tariff"
            else paired(truediv, earned, oracle)
        )

    def curve(self, measured: Measured, algorithm: str) -> dict[int, Sample]:
        """Scores by the number of episodes trained for."""
        names = {name for result in measured.results.get(f"{self.name}/{algorithm}", ()) for name in result.values}
        ladder = sorted(int(name.removeprefix(_RUNG)) for name in names if name.startswith(_RUNG))
        return {episodes: self.scores(measured, algorithm, f"{_RUNG}{episodes}") for episodes in ladder}


def section(size: Size) -> Section:
    races = [
        *(Race(f"fishing, {days} days", "fishing", {"days": days}, ("DQN",)) for days in size.fishing_days),
        Race("tariff", "tariff", size.tariff, ("PPO", "SAC")),
    ]
    rows = [row for race in races for row in _rows(race, size)]
    tables, figures = {"curves": partial(_table, races, size)}, {"curves": partial(_plot, races)}
    return Section("curves", size.command("curves"), rows, tables, figures)


def episodes_to_match(curve: Mapping[int, Sample], ours: Sample) -> str:
    """Where the mean curve first reaches our mean, on shared seeds. It is known only to lie between two rungs."""
    behind = 0
    for episodes, scores in curve.items():
        if not (leads := paired(lambda theirs, own: theirs - own, scores, ours)):
            break
        if fmean(leads.values()) >= 0:
            return str(episodes) if episodes == behind + 1 else f"{behind + 1} to {episodes}"
        behind = episodes
    return f"more than {behind}" if behind else "FAILED"


def _rows(race: Race, size: Size) -> list[Row]:
    problem, how = {"problem": race.problem, **race.keywords}, {"episodes": size.episodes, **race.keywords}
    return [
        agent_row(f"{race.name}/default", {**problem, **KNOWLEDGE["declared-known"]}, seeds=size.seeds),
        *(curve_row(f"{race.name}/{name}", name, race.problem, seeds=size.seeds, **how) for name in race.algorithms),
        Row(f"{race.name}/expected", expect_returns, problem, seeds=size.seeds),
    ]


def _table(races: list[Race], size: Size, measured: Measured) -> str:
    def line(race: Race, algorithm: str) -> list[str]:
        ours, curve = race.scores(measured, "default"), race.curve(measured, algorithm)
        scores = (ours, race.scores(measured, algorithm, "first return"), curve.get(size.episodes, {}))
        return [race.name, algorithm, *(measured.cell(own, ".3f") for own in scores), episodes_to_match(curve, ours)]

    header = [
        "score",
        "baseline",
        "our one episode",
        "its first episode",
        f"after {size.episodes}",
        "episodes to match",
    ]
    return table(header, [line(race, algorithm) for race in races for algorithm in race.algorithms])


def _plot(races: list[Race], measured: Measured) -> Figure:
    panels = [
        plots.Panel(
            race.name,
            "score: random 0, oracle 1" if race.problem == "tariff" else "share of the oracle",
            race.scores(measured, "default"),
            {name: race.curve(measured, name) for name in race.algorithms},
            {name: race.scores(measured, name, "first return") for name in race.algorithms},
        )
        for race in races
    ]
    return plots.learning_curves(panels, measured)

"""Every algorithm as the subsolver: by the paper's method on the default lake, and by our defaults on tariffs."""

import numpy as np

from benchmarks.harness.measured import Measured
from benchmarks.harness.report import cell, table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites.arms import ALGORITHMS, play_agent
from benchmarks.suites.comparison.size import Size


def section(size: Size) -> Section:
    short, long = size.fishing_days
    paper = {"problem": "fishing", "days": short, "declared": True, "paper": True, "algorithm": "DQN"}
    tariff = {"problem": "tariff", **size.tariff, "declared": True}
    rows = [
        *(Row(f"paper/fishing-{short}/{name}", play_agent, {**paper, "algorithm": name}) for name in ALGORITHMS),
        Row(f"paper/fishing-{short}/DQN/reward-learned", play_agent, {**paper, "known_reward": False}),
        Row(f"paper/fishing-{long}/DQN", play_agent, {**paper, "days": long}),
        *(Row(f"random/fishing-{days}", play_randomly, {"problem": "fishing", "days": days}) for days in (short, long)),
        *(Row(f"default/tariff/{name}", play_agent, {**tariff, "algorithm": name}) for name in ("PPO", "SAC")),
    ]
    return Section("algorithms", rows, min(size.seeds, 10), _tables)


def _tables(measured: Measured) -> dict[str, str]:
    def line(row: str) -> list[str]:
        scores, seconds = (measured.sample(row, measure) for measure in ("score", "seconds"))
        return [row, cell(scores, ".3f"), cell(scores.min(), ".3f"), cell(np.median(seconds), ".1f")]

    return {
        "algorithms": table(["method/problem/subsolver", "score", "worst", "median CPU s"], map(line, measured.values))
    }

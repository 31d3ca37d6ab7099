"""The default agent, declared and with the reward known, with one change at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from benchmarks.harness.measured import Measured
from benchmarks.harness.report import cell, table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.problems.paper import FISHING_VARIANTS
from benchmarks.suites.arms import play_agent
from benchmarks.suites.comparison.size import Size

_CHANGES: dict[str, dict[str, Any]] = {
    "none": {},
    "warp on": {"warp": True},
    "the paper's exploration": {"exploration": "epsilon"},
    "no exploration": {"exploration": "none"},
    "the paper's trust factor": {"paper_trust": True},
    "blind inputs": {"declared": False},
    "reward learned": {"known_reward": False},
}


def section(size: Size) -> Section:
    days = size.fishing_days[0]
    problems: dict[str, tuple[dict[str, Any], Any]] = {
        f"fishing, {days} days": ({"problem": "fishing", "days": days}, FISHING_VARIANTS),
        "tariff": ({"problem": "tariff", **size.tariff}, [{}]),
    }
    rows = [
        Row(f"{name}/{change}", play_agent, {**problem, "declared": True, **keywords}, variants)
        for name, (problem, variants) in problems.items()
        for change, keywords in _CHANGES.items()
    ]
    return Section("ablation", rows, size.seeds, partial(_tables, list(problems)))


def _tables(problems: Iterable[str], measured: Measured) -> dict[str, str]:
    def cells(change: str) -> Iterator[str]:
        for problem in problems:
            changed, default = (measured.sample(f"{problem}/{name}", "score") for name in (change, "none"))
            yield cell(changed, ".3f")
            yield "" if change == "none" else cell(changed - default, "+.3f")

    header = ["change", *(title for problem in problems for title in (f"{problem}: score", "paired difference"))]
    return {"ablation": table(header, [[change, *cells(change)] for change in _CHANGES])}

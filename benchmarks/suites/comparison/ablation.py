"""The default agent, declared and with the reward known, with one change at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from operator import sub
from typing import Any

from benchmarks.harness.measured import Measured, paired
from benchmarks.harness.report import table
from benchmarks.harness.sections import Section
from benchmarks.problems.paper import FISHING_VARIANTS
from benchmarks.suites.agents import KNOWLEDGE, agent_row
from benchmarks.suites.comparison.size import Size

_UNCHANGED = "none"
_CHANGES: dict[str, dict[str, Any]] = {
    _UNCHANGED: {},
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
        agent_row(
            f"{name}/{change}",
            {**problem, **KNOWLEDGE["declared-known"], **keywords},
            seeds=size.seeds,
            variants=variants,
        )
        for name, (problem, variants) in problems.items()
        for change, keywords in _CHANGES.items()
    ]
    return Section("ablation", size.command("ablation"), rows, {"ablation": partial(_table, list(problems))})


def _table(problems: Iterable[str], measured: Measured) -> str:
    def cells(change: str) -> Iterator[str]:
        for problem in problems:
            changed, default = (measured.sample(f"{problem}/{name}", "score") for name in (change, _UNCHANGED))
            yield measured.cell(changed, ".3f")
            yield "" if change == _UNCHANGED else measured.cell(paired(sub, changed, default), "+.3f")

    header = ["change", *(title for problem in problems for title in (f"{problem}: score", "paired difference"))]
    return table(header, [[change, *cells(change)] for change in _CHANGES])

"""How well the agent does with its defaults, however much it is told.

A row is named subsolver/problem/knowledge. "declared" names each block's true inputs and the clock, and "blind"
passes no transition; the reward is "known" or "learned". A fishing score is the share of the oracle's return,
averaged over the four variants. A tariff score runs from 0 for random play to 1 for the oracle.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from statistics import median
from typing import Any

from benchmarks.harness.command import run_section
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import rows_section
from benchmarks.harness.trials import Values
from benchmarks.problems.paper import FISHING_VARIANTS
from benchmarks.rivals.paper import play_best_tariffs
from benchmarks.suites.agents import KNOWLEDGE, agent_row


def _rows(name: str, settings: dict[str, Any], levels: Iterable[str] = KNOWLEDGE, **how: Any) -> list[Row]:
    return [agent_row(f"{name}/{level}", {**settings, **KNOWLEDGE[level]}, **how) for level in levels]


def _fishing(days: int, algorithm: str | None = None) -> list[Row]:
    name, levels = f"{algorithm or 'planner'}/fishing-{days}", ["declared-known"] if algorithm else KNOWLEDGE
    return _rows(name, {"problem": "fishing", "days": days, "algorithm": algorithm}, levels, variants=FISHING_VARIANTS)


def _settling(runs: Sequence[Values]) -> str:
    never = sum(not run["settled"] for run in runs)
    return f"median {median(run['upright from'] for run in runs):g}; {never} never, counted as the last step"


ROWS = [
    *_fishing(75),
    *_fishing(365),
    *_rows("planner/tariff", {"problem": "tariff"}),
    *_rows("planner/tariff-cycle", {"problem": "tariff", "cycle": 0.5}),
    *_rows("planner/tariff-memory", {"problem": "tariff", "memory": 0.5}, measure="return", digits=0),
    Row("best-constant/tariff-memory", play_best_tariffs, {"memory": 0.5}, measure="return", digits=0),
    *_rows(
        "planner/pendulum",
        {"problem": "pendulum"},
        ["blind-known", "blind-learned"],
        measure="upright from",
        digits=0,
        lower_is_better=True,
        note=_settling,
    ),
    *_fishing(75, "DQN"),
    *_fishing(365, "DQN"),
]
SECTION = rows_section("scores", ROWS)
main = partial(run_section, __doc__, SECTION)

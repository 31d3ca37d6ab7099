"""The tariff problem in five settings, against PPO and SAC."""

from typing import Any

from benchmarks.harness.measured import Measured, Sample, average, paired
from benchmarks.harness.report import table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.rivals.paper import expect_returns, play_best_tariffs
from benchmarks.rivals.trained import trained_row
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites.agents import KNOWLEDGE, agent_row
from benchmarks.suites.comparison.size import Size

_SETTINGS: dict[str, dict[str, Any]] = {
    "standard": {},
    "cycle=0.5": {"cycle": 0.5},
    "rationality=0.5": {"rationality": 0.5},
    "rationality=50": {"rationality": 50},
    "memory=0.5": {"memory": 0.5},
}
_WITH_ORACLE = [name for name, keywords in _SETTINGS.items() if "memory" not in keywords]
_OURS = {"default": KNOWLEDGE["declared-known"], "blind, reward learned": KNOWLEDGE["blind-learned"]}
_TRAINED = {"trained PPO": "PPO", "trained SAC": "SAC"}
_PLAYED = (*_OURS, *_TRAINED)


def section(size: Size) -> Section:
    rows = [row for setting in _SETTINGS for row in _rows(setting, size)]
    tables = {"tariff-scores": _scores_table, "tariff-returns": _returns_table, "tariff-costs": _costs_table}
    return Section("tariff", size.command("tariff"), rows, tables)


def _rows(setting: str, size: Size) -> list[Row]:
    keywords: dict[str, Any] = {**size.tariff, **_SETTINGS[setting]}
    seeds = size.seeds
    problem = {"problem": "tariff", **keywords}
    played = [
        *(agent_row(f"{setting}/{arm}", {**problem, **method}, seeds=seeds) for arm, method in _OURS.items()),
        *(
            trained_row(f"{setting}/{arm}", algorithm, "tariff", episodes=size.episodes, seeds=seeds, **keywords)
            for arm, algorithm in _TRAINED.items()
        ),
    ]
    if setting in _WITH_ORACLE:
        return [*played, Row(f"{setting}/expected", expect_returns, problem, seeds=seeds)]
    return [
        *played,
        Row(f"{setting}/random", play_randomly, problem, seeds=seeds),
        Row(f"{setting}/best constant", play_best_tariffs, {**keywords, **size.simulation}, seeds=seeds),
    ]


def score(earned: float, random: float, oracle: float) -> float:
    return (earned - random) / (oracle - random)


def _is_expected(setting: str, arm: str) -> bool:
    """Whether the figure comes from the true model, and so has no interval."""
    return setting in _WITH_ORACLE and arm not in _PLAYED


def _returns(measured: Measured, setting: str, arm: str) -> Sample:
    if _is_expected(setting, arm):
        return measured.sample(f"{setting}/expected", arm)
    return measured.sample(f"{setting}/{arm}")


def _scores_table(measured: Measured) -> str:
    def cell(setting: str, arm: str) -> str:
        scores = paired(score, *(_returns(measured, setting, name) for name in (arm, "random", "oracle")))
        return measured.cell(scores, ".2f", interval=not _is_expected(setting, arm))

    arms = (*_PLAYED, "best constant")
    lines = [[setting, *(cell(setting, arm) for arm in arms)] for setting in _WITH_ORACLE]
    return table(["score: random 0, oracle 1", *arms], lines)


def _returns_table(measured: Measured) -> str:
    def cell(setting: str, arm: str) -> str:
        if arm == "oracle" and setting not in _WITH_ORACLE:
            return "unknown"
        return measured.cell(_returns(measured, setting, arm), ",.0f", interval=not _is_expected(setting, arm))

    arms = (*_PLAYED, "random", "best constant", "oracle")
    return table(["return", *arms], [[setting, *(cell(setting, arm) for arm in arms)] for setting in _SETTINGS])


def _costs_table(measured: Measured) -> str:
    def cell(arm: str, measure: str, spec: str) -> str:
        costs = average([measured.sample(f"{setting}/{arm}", measure) for setting in _SETTINGS])
        return measured.cell(costs, spec, interval=False)

    lines = [[arm, cell(arm, "steps", ",.0f"), cell(arm, "seconds", ".1f")] for arm in _PLAYED]
    return table(["average of the settings", "real steps", "CPU s"], lines)

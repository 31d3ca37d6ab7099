"""The tariff problem in five settings, against PPO and SAC."""

from typing import Any

import numpy as np

from benchmarks.harness.measured import Measured, Sample
from benchmarks.harness.report import cell, table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.rivals.paper import expect_returns, play_best_tariffs
from benchmarks.rivals.trained import trained_row
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites.arms import play_agent
from benchmarks.suites.comparison.size import Size

_SETTINGS: dict[str, dict[str, Any]] = {
    "standard": {},
    "cycle=0.5": {"cycle": 0.5},
    "rationality=0.5": {"rationality": 0.5},
    "rationality=50": {"rationality": 50},
    "memory=0.5": {"memory": 0.5},
}
_WITH_ORACLE = [name for name, keywords in _SETTINGS.items() if "memory" not in keywords]
_OURS = {"default": {"declared": True}, "blind, reward learned": {"known_reward": False}}
_TRAINED = {"trained PPO": "PPO", "trained SAC": "SAC"}
_PLAYED = (*_OURS, *_TRAINED)


def section(size: Size) -> Section:
    rows = []
    for setting, own in _SETTINGS.items():
        keywords = {**size.tariff, **own}
        problem = {"problem": "tariff", **keywords}
        rows += [Row(f"{setting}/{arm}", play_agent, problem | method) for arm, method in _OURS.items()]
        rows += [
            trained_row(f"{setting}/{arm}", name, episodes=size.episodes, **problem) for arm, name in _TRAINED.items()
        ]
        if setting in _WITH_ORACLE:
            rows.append(Row(f"{setting}/expected", expect_returns, problem))
        else:
            rows.append(Row(f"{setting}/random", play_randomly, problem))
            rows.append(Row(f"{setting}/best constant", play_best_tariffs, {**keywords, **size.simulation}))
    return Section("tariff", rows, size.seeds, _tables)


def _tables(measured: Measured) -> dict[str, str]:
    def returns(setting: str, arm: str) -> Sample:
        if setting in _WITH_ORACLE and arm not in _PLAYED:
            return measured.sample(f"{setting}/expected", arm)[:1]  # The same on every seed, so it has no interval.
        return measured.sample(f"{setting}/{arm}")

    def score(setting: str, arm: str) -> Sample:
        earned, random, oracle = (returns(setting, own) for own in (arm, "random", "oracle"))
        return (earned - random) / (oracle - random)

    def cost(arm: str, measure: str) -> float:
        return np.mean([measured.sample(f"{setting}/{arm}", measure) for setting in _SETTINGS]).item()

    scored, arms = (*_PLAYED, "best constant"), (*_PLAYED, "random", "best constant", "oracle")
    scores = [[setting, *(cell(score(setting, arm), ".2f") for arm in scored)] for setting in _WITH_ORACLE]
    earned = [[setting, *(cell(returns(setting, arm), ",.0f") for arm in arms)] for setting in _SETTINGS]
    costs = [[arm, cell(cost(arm, "steps"), ",.0f"), cell(cost(arm, "seconds"), ".1f")] for arm in _PLAYED]
    return {
        "tariff-scores": table(["score: random 0, oracle 1", *scored], scores),
        "tariff-returns": table(["return", *arms], earned),
        "tariff-costs": table(["average of the settings", "real steps", "CPU s"], costs),
    }

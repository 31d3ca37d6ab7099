"""Rows for the baselines that train on the real environment, with the settings that tuning chose."""

import json
from pathlib import Path
from typing import Any

from benchmarks.harness.rows import Row
from benchmarks.rivals.training.learners import FULL_BUDGET
from benchmarks.rivals.training.runs import Tuned, curve, train

TUNING_FILE = Path(__file__).parents[1] / "results" / "tuning.jsonl"


def trained_row(name: str, algorithm: str, problem: str, *, episodes: int = FULL_BUDGET, **keywords: Any) -> Row:
    """The "return" and "score" of the policy after so many `episodes`, and the "steps" and "seconds" they took."""
    tuned = chosen(algorithm, problem, keywords.get("days"), "trained")
    return Row(
        name, train, {"algorithm": algorithm, "problem": problem, "episodes": episodes, "tuned": tuned, **keywords}
    )


def curve_row(name: str, algorithm: str, problem: str, **options: Any) -> Row:
    """The "first return", and the "return after K" episodes up to `episodes`. Options as for `trained_row`."""
    settings = trained_row(name, algorithm, problem, **options).settings
    return Row(name, curve, {**settings, "tuned_first": chosen(algorithm, problem, options.get("days"), "first")})


def chosen(algorithm: str, problem: str, days: int | None, goal: str, file: Path = TUNING_FILE) -> Tuned:
    """The settings that tuning chose for the `goal`, at the nearest horizon, or the longest if `days` is None."""
    wanted = {"algorithm": algorithm, "problem": problem, "goal": goal, "chosen": True}
    records = map(json.loads, file.read_text().splitlines())
    by_days = {record["days"]: record["tuned"] for record in records if wanted.items() <= record.items()}
    if not by_days:
        raise ValueError(f"{algorithm} is not tuned for {problem}. See python -m benchmarks tuning --help.")
    return by_days[min(by_days, key=lambda horizon: abs(horizon - (days or max(by_days))))]

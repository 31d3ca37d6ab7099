"""Rows for the baselines that train on the real environment, with the settings that tuning chose."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from benchmarks.rows import Row
from benchmarks.training.runs import curve, train


def trained_row(
    name: str,
    algorithm: str,
    problem: str,
    *,
    episodes: int = 200,
    seeds: int = 20,
    variants: Sequence[Mapping[str, Any]] = ({},),
    **keywords: Any,
) -> Row:
    """The "return" and "score" of the policy after so many `episodes`, and the "steps" and "seconds" it took."""
    tuned = {"learning_rate": 0.003, "gamma": 0.5, **({"exploration_decay": 0.98} if algorithm == "DQN" else {})}
    settings = {"algorithm": algorithm, "problem": problem, "episodes": episodes, "tuned": tuned, **keywords}
    return Row(name, train, settings, seeds=seeds, variants=variants)


def curve_row(name: str, algorithm: str, problem: str, **options: Any) -> Row:
    """The "first return", and the "return after K" episodes up to `episodes`. Options as for `trained_row`."""
    return replace(trained_row(name, algorithm, problem, **options), function=curve, measure="first return")

"""The suite's problems as one more group. The agent was shaped on them, so they only guard what it can already do."""

from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.yardstick.problem import Family, Problem, Scale
from benchmarks.yardstick.scale import played_scale

_PLAIN = "regulator", "seats", "river", "bandit", "heating", "network", "pole", "car", "pendulum", "fishery", "tariff"
_SIMULATORS = "pyRDDLGym", "rddlrepository"


def _draw(name: str, seed: int, **keywords: Any) -> Problem:
    # Only now, in a worker: these import the agent, and the worker chooses whose.
    from benchmarks.problems import PROBLEMS
    from benchmarks.problems.paper import FISHING_VARIANTS
    from benchmarks.rivals.specialists import ORACLES, SPECIALISTS
    from ondemand_envs import reference_returns

    if name == "fishing":
        keywords |= FISHING_VARIANTS[seed % len(FISHING_VARIANTS)]
    task = PROBLEMS[name](seed, **keywords)
    problem = Problem(
        task.env,
        task.horizon,
        reward=task.reward.function if task.reward else None,
        termination=task.termination.function if task.termination else None,
        options={key: value for key in ("limits", "baseline") if (value := getattr(task, key)) is not None},
        history=tuple(task.history),
    )

    def scale(luck: int) -> Scale:
        if name in ("fishing", "tariff"):
            task.env.reset(seed=luck)
            expected = reference_returns(task.env)
            return Scale(expected.random, 0.0, expected.oracle, expected.best_constant)
        player = ORACLES.get(name) or SPECIALISTS[name]
        return played_scale(problem, luck, player(task, luck).play()["return"])

    return replace(problem, scale=scale)


FAMILIES = (
    *(Family(name, partial(_draw, name), _SIMULATORS) for name in _PLAIN),
    *(Family(f"fishing-{days}", partial(_draw, "fishing", days=days)) for days in (75, 365)),
)

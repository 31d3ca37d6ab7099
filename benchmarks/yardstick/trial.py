"""One agent's run on one problem, in a worker that has chosen whose `ondemand_agent` it imports."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from threadpoolctl import threadpool_limits

from benchmarks.yardstick.episode import Step, play
from benchmarks.yardstick.problem import Problem

_WARM_UP_STEPS = 12
_UNDECLARED = dict.fromkeys(["reward", "termination", "limits", "baseline"])


def run_agent(problem: Problem, factory: str, seed: int, told: bool) -> tuple[list[Step], float]:
    """The steps, and the CPU seconds of the agent alone."""
    from ondemand_agent import Known

    known = {"reward": problem.reward, "termination": problem.termination} if told else {}
    options = {**_UNDECLARED, **problem.options, **{name: Known(given) for name, given in known.items() if given}}
    build, env, clock = _warmed_up(factory), problem.env, _Clock()
    with threadpool_limits(1):
        agent = clock.timed(build)(
            env.observation_space, env.action_space, horizon=problem.horizon, seed=seed, **options
        )
        if problem.history and not told and hasattr(agent, "learn_from"):
            clock.timed(agent.learn_from)(problem.history)
        return play(problem, clock.timed(agent.act), seed, clock.timed(agent.observe)), clock.seconds


class _Clock:
    seconds = 0.0

    def timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            started = time.process_time()
            answer = function(*arguments, **keywords)
            self.seconds += time.process_time() - started
            return answer

        return call


@cache
def _warmed_up(factory: str) -> Callable[..., Any]:
    """The factory, after a few steps that load whatever it would otherwise load during the first timed run."""
    build, space = resolve_name(factory), Box(0, 1, (1,), np.float64)
    with suppress(Exception):  # An agent need not handle these spaces. Real runs show its faults.
        agent, seen = build(space, space, horizon=_WARM_UP_STEPS, seed=0, **_UNDECLARED), np.zeros(1)
        for _ in range(_WARM_UP_STEPS):
            action = agent.act(seen)
            agent.observe(seen, action, float(seen[0]), seen := (seen + action) / 2, False)
    return build

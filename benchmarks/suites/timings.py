"""Timed runs, each in a fresh process. This module must not load torch, which would count in every peak."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pkgutil import resolve_name
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, Space

from benchmarks.suites.arms import warmed_up
from ondemand_agent import OnDemandAgent, Step

_HISTORY = 100
_UNIT = Box(0, 1, (1,))
SPACES: dict[str, tuple[Space, Space]] = {  # Each wide case, and then the one that it is set against.
    "200 named blocks": (Dict({f"block {number}": _UNIT for number in range(200)}), _UNIT),
    "one Box of 200": (Box(0, 1, (200,)), _UNIT),
    "MultiBinary(100)": (MultiBinary(100), _UNIT),
    "one Box of 100": (Box(0, 1, (100,)), _UNIT),
    "1,000 observed categories": (Discrete(1000), _UNIT),
    "100 observed categories": (Discrete(100), _UNIT),
    "1,000 actions": (_UNIT, Discrete(1000)),
    "100 actions": (_UNIT, Discrete(100)),
}


def afresh(function: str, **settings: Any) -> dict[str, float]:
    """The values of the trial named module:function, and its "peak" memory."""
    # A process that is spawned from this one would inherit its peak memory.
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, settings).result()


def time_training(**settings: Any) -> dict[str, float]:
    from benchmarks.rivals.training.runs import train

    with warmed_up(torch=True):
        return train(**settings)


def time_first_act(seed: int, spaces: str) -> dict[str, float]:
    """A blind agent's first `act`, after a history of random steps."""
    (observations, actions), rng = SPACES[spaces], np.random.default_rng(seed)
    observations.seed(seed)
    actions.seed(seed + 1)
    seen = [observations.sample() for _ in range(_HISTORY + 1)]
    with warmed_up():
        agent = OnDemandAgent(observations, actions, seed=seed)
        agent.learn_from([Step(seen[t], actions.sample(), rng.normal(), seen[t + 1]) for t in range(_HISTORY)])
        started = time.process_time()
        agent.act(seen[-1])
        return {"seconds": time.process_time() - started}


def time_last_steps(seed: int, steps: int, timed: int = 1000) -> dict[str, float]:
    """The last of a blind agent's `steps`, where the best action follows a context.

    To save minutes, it acts only in the `timed` steps and as many before them. In the earlier ones it observes
    random actions. Their rows are left out of the peak memory.
    """
    rng, context = np.random.default_rng(seed), np.zeros(2)
    with warmed_up():
        agent = OnDemandAgent(Box(-np.inf, np.inf, (2,), np.float64), _UNIT, seed=seed)
        for left in range(steps, 0, -1):
            if left == timed:
                started = time.process_time()
            action = agent.act(context) if left <= 2 * timed else rng.random(1)
            reward = rng.normal(-((action[0] - 0.5 - 0.1 * context[0]) ** 2), 0.05)
            agent.observe(context, action, reward, context := rng.normal(size=2))
    rows = steps * (2 * context.nbytes + 3 * context.itemsize) / 1e6
    return {"seconds": time.process_time() - started, "peak": _peak_megabytes() - rows}


def _with_peak(function: str, settings: dict[str, Any]) -> dict[str, float]:
    values = resolve_name(function)(**settings)
    return {"peak": _peak_megabytes(), **values}


def _peak_megabytes() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6

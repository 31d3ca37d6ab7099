"""How long an action's effect lasts, measured on pairs of random plans that differ only in their first action."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.view import FlatProblem

SHORT_DEPTH = 20
_PAIRS = 16
_NEGLIGIBLE = 0.1  # The share of an effect that may be left out.
_REMEASURE_GROWTH = 1.2

Measure = TypeVar("Measure")


def _remembered(measure: Callable[[FlatProblem], Measure]) -> Callable[[FlatProblem], Measure]:
    """An agent measures again only once its data has grown."""

    @wraps(measure)
    def recall(flat: FlatProblem) -> Measure:
        memory, seen, key = flat.problem.memory, flat.problem.steps_seen, (__name__, measure.__name__)
        if key not in memory or seen >= memory[key][0] * _REMEASURE_GROWTH:
            memory[key] = max(seen, 1), measure(flat)
        return memory[key][1]

    return recall


@_remembered
def short_depth(flat: FlatProblem) -> int:
    """How many steps a plan must cover to value its first action, `SHORT_DEPTH` at most."""
    plans = _pairs(flat)
    rewards = flat.rewards(flat.problem.start, plans, scenarios=_PAIRS if draws_categories(flat) else None)
    effect = np.cumsum(np.abs(rewards[:_PAIRS] - rewards[_PAIRS:]).mean(axis=0))
    delay = int(np.searchsorted(effect, (1 - _NEGLIGIBLE) * effect[-1])) if effect[-1] else SHORT_DEPTH
    # The first action pays through those that follow it within the delay, and these through theirs. All of them
    # must come before the last `delay` actions, which are short-sighted.
    return min(SHORT_DEPTH, 1 + 3 * delay)


@_remembered
def lasts(flat: FlatProblem) -> bool:
    """Whether an action's mark on the state does not wear off."""
    if draws_categories(flat):
        return False
    plans, states, gaps = _pairs(flat), np.tile(flat.problem.start, (2 * _PAIRS, 1)), []
    for actions in plans.swapaxes(0, 1):
        states = flat.step(states, actions)[0]
        gaps.append(np.abs(states[:_PAIRS] - states[_PAIRS:]).mean())
        if gaps[-1] <= _NEGLIGIBLE * max(gaps):
            # A budget that random plans soon use up shows as a gap that does not shrink until it is gone.
            return len(gaps) > SHORT_DEPTH // 4 and gaps[SHORT_DEPTH // 4] > (1 - _NEGLIGIBLE) * gaps[0]
    return True


@_remembered
def draws_categories(flat: FlatProblem) -> bool:
    """Whether a category is left to chance, so that the mean step is only the likeliest one."""
    if not flat.observation.categorical.any():
        return False
    rng = np.random.default_rng(flat.problem.seed)
    actions = np.tile(flat.action.sample(rng, _PAIRS), (_PAIRS, 1))
    following = flat.observations(flat.step(np.tile(flat.problem.start, (len(actions), 1)), actions, rng)[0])
    return bool(np.ptp(following[:, flat.observation.categorical].reshape(_PAIRS, -1), axis=0).any())


def _pairs(flat: FlatProblem) -> Array:
    rng = np.random.default_rng(flat.problem.seed)
    plans = np.tile(flat.action.sample(rng, _PAIRS * SHORT_DEPTH).reshape(_PAIRS, SHORT_DEPTH, -1), (2, 1, 1))
    plans[:_PAIRS, 0] = flat.action.sample(rng, _PAIRS)
    return plans

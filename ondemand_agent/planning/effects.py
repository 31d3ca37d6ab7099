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
_REMEASURE_GROWTH = 1.3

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


def short_depth(flat: FlatProblem) -> int:
    """How many steps a plan must cover to value its first action, `SHORT_DEPTH` at most."""
    effects = _effects(flat)
    # Later effects are timed apart from the first: a cost of effort is large for a random action, but flat near none.
    later = np.cumsum(effects[1:])
    if later[-1] <= _NEGLIGIBLE**2 * effects[0]:
        return 1 if effects[0] else SHORT_DEPTH
    delay = 1 + int(np.searchsorted(later, (1 - _NEGLIGIBLE) * later[-1]))
    # The first action pays through those that follow it within the delay, and each of these must see as far.
    return min(SHORT_DEPTH, 2 * (delay + 1))


def total_effect(flat: FlatProblem) -> float:
    """By how much one action typically moves the return."""
    return float(_effects(flat).sum())


@_remembered
def risky_steps(flat: FlatProblem) -> int:
    """How many steps to sample: to the first reward that the action reaches through the state, as after a lead time.

    Until then no later action can make up for bad luck. It is 1 where luck does not change the action's worth there.
    """
    later = _effects(flat)[1:]
    steps = 2 + int(np.argmax(later > _NEGLIGIBLE**2 * later.max()))
    if lasts(flat):
        return steps
    plans = _pairs(flat)[:, :steps]
    mean, sampled = (_gaps(flat.rewards(flat.problem.start, plans, scenarios=count)) for count in (None, _PAIRS // 2))
    return steps if np.abs(sampled - mean)[:, -1].mean() > _NEGLIGIBLE * np.abs(mean).mean(axis=0).sum() else 1


@_remembered
def lasts(flat: FlatProblem) -> bool:
    """Whether an action's mark on the state does not wear off."""
    if draws_categories(flat):
        return False
    plans, states, gaps = _pairs(flat), np.tile(flat.problem.start, (2 * _PAIRS, 1)), []
    for actions in plans.swapaxes(0, 1):
        states = flat.step(states, actions)[0]
        gaps.append(np.abs(_gaps(states)).mean())
        if gaps[-1] <= _NEGLIGIBLE * max(gaps):
            # A budget that random plans soon use up shows as a gap that does not shrink until it is gone.
            return len(gaps) > SHORT_DEPTH // 4 and gaps[SHORT_DEPTH // 4] > (1 - _NEGLIGIBLE) * gaps[0]
    return True


@_remembered
def steers(flat: FlatProblem) -> bool:
    """Whether an action's worth lies in where it steers the state, and short plans see that: as in dense control."""
    effects = np.abs(
        _gaps(flat.problem.rollout(flat.problem.start, flat.action.unflattened(_pairs(flat)), optimism=False))
    )
    return bool(effects[:, :2].sum() < 2 * _NEGLIGIBLE * effects.sum())


@_remembered
def draws_categories(flat: FlatProblem) -> bool:
    """Whether a category is left to chance, so that the mean step is only the likeliest one."""
    if not flat.observation.categorical.any():
        return False
    rng = np.random.default_rng(flat.problem.seed)
    actions = np.tile(flat.action.sample(rng, _PAIRS), (_PAIRS, 1))
    following = flat.observations(flat.step(np.tile(flat.problem.start, (len(actions), 1)), actions, rng)[0])
    return bool(np.ptp(following[:, flat.observation.categorical].reshape(_PAIRS, -1), axis=0).any())


@_remembered
def is_narrow(flat: FlatProblem) -> bool:
    """Whether the action is several choices, of whose combinations the limits permit few."""
    if flat.action.width == 1 or not (flat.action.categorical | flat.action.flags).all():
        return False
    actions = _pairs(flat)[:, 0]
    return bool((flat.permitted(flat.problem.start, actions) == actions).all(axis=1).mean() < _NEGLIGIBLE)


@_remembered
def _effects(flat: FlatProblem) -> Array:
    """By how much the first action moves the reward of each step: (SHORT_DEPTH,)."""
    rewards = flat.rewards(flat.problem.start, _pairs(flat), scenarios=_PAIRS if draws_categories(flat) else None)
    return np.abs(_gaps(rewards)).mean(axis=0)


def _gaps(outcomes: Array) -> Array:
    return outcomes[:_PAIRS] - outcomes[_PAIRS:]


def _pairs(flat: FlatProblem) -> Array:
    rng = np.random.default_rng(flat.problem.seed)
    plans = np.tile(flat.action.sample(rng, _PAIRS * SHORT_DEPTH).reshape(_PAIRS, SHORT_DEPTH, -1), (2, 1, 1))
    plans[:_PAIRS, 0] = flat.action.sample(rng, _PAIRS)
    return plans

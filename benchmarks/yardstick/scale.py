"""What a return is worth: the scale from random play to the reference, and the score on it."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache
from statistics import fmean, stdev
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from benchmarks.yardstick.episode import batch_of_one, play, total
from benchmarks.yardstick.problem import Family, Problem, Rule, Scale

WORST, BEST = -1.0, 1.2
_RANDOM_EPISODES = 16
_CLEAR = 4  # Standard errors by which the reference must beat random play.
_DRAWS, _REDRAW = 40, 1_000_003  # The stride keeps redraws apart from every seed that is asked for.
_OTHER_LUCK = (2**30, 2**30 + 1)
_MOST_CONSTANTS = 40


def score(earned: float, scale: Scale) -> float:
    """0 for random play and 1 for the reference, clipped so that no one run outweighs the others."""
    return min(max((earned - scale.random) / (scale.reference - scale.random), WORST), BEST)


def settle(family: Family, seed: int) -> tuple[int, Scale]:
    """The seed to draw and to play in place of `seed`, and its scale: the first whose reference clearly wins."""
    for drawn in range(seed, seed + _DRAWS * _REDRAW, _REDRAW):
        problem = family.draw(drawn)
        scale = problem.scale(drawn) if problem.scale else played_scale(problem, drawn)
        lead = scale.reference - scale.random
        if lead > _CLEAR * scale.random_error + 1e-9 * abs(scale.random) and not scale.doubtful:
            return drawn, scale
    raise RuntimeError(f"The reference of {family.name} beat random play in none of {_DRAWS} draws. Improve it.")


def played_scale(problem: Problem, seed: int, reference: float | None = None) -> Scale:
    """The scale of any problem, from about a hundred episodes. The `reference`'s return may be known already."""
    if reference is None:
        if problem.reference is None:
            raise ValueError("The problem has neither a reference nor a scale. Give it one of them.")
        reference = total(play(problem, problem.reference(), seed))
    rule = random_rule(problem, seed)
    random = [total(play(problem, rule, seed)) for _ in range(_RANDOM_EPISODES)]
    action = _best_constant(problem)
    constant = total(play(problem, lambda _: action, seed))
    return Scale(fmean(random), stdev(random) / len(random) ** 0.5, reference, constant)


def random_rule(problem: Problem, seed: int) -> Rule:
    """Draws uniformly from the actions that the problem's limits allow."""
    space = deepcopy(problem.env.action_space)
    space.seed(int(np.random.default_rng([seed, 3]).integers(2**63)))  # Or it would draw the environment's numbers.

    def draw(observation: Any) -> Any:
        while not _is_allowed(problem, observation, action := space.sample()):
            pass
        return action

    return draw


def action_at(space: spaces.Space, shares: NDArray) -> Any:
    """The action, or batch, at these `shares` (..., width) of its ranges. A category is one coordinate."""
    if isinstance(space, spaces.Dict):
        parts = np.split(shares, np.cumsum([width(part) for part in space.values()])[:-1], axis=-1)
        return {name: action_at(space[name], part) for name, part in zip(space, parts, strict=True)}
    low, high = bounds(space)
    shares = shares.reshape(shares.shape[:-1] + low.shape)
    if np.issubdtype(space.dtype, np.floating):
        return (low + shares * (high - low)).clip(low, high).astype(space.dtype)
    return np.minimum(low + np.floor(shares * (high - low + 1)), high).astype(space.dtype)[()]


def bounds(space: Any) -> tuple[NDArray, NDArray]:
    if isinstance(space, spaces.Box):
        return space.low.astype(float), space.high.astype(float)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return np.asarray(space.start, float), np.asarray(space.start + counts - 1, float)


def width(space: spaces.Space) -> int:
    return sum(map(width, space.values())) if isinstance(space, spaces.Dict) else bounds(space)[0].size


def _best_constant(problem: Problem) -> Any:
    """The end of a short compass search from the best point of the diagonal."""
    space, tried = problem.env.action_space, dict[tuple, float]()
    start = problem.env.reset(seed=_OTHER_LUCK[0])[0]

    @cache
    def earned(shares: tuple[float, ...]) -> float:
        action = action_at(space, np.array(shares))
        key = tuple(spaces.flatten(space, action))
        if key not in tried and len(tried) < _MOST_CONSTANTS and _is_allowed(problem, start, action):
            tried[key] = sum(total(play(problem, lambda _: action, luck)) for luck in _OTHER_LUCK)
        return tried.get(key, -np.inf)

    return action_at(space, _compass(lambda shares: earned(tuple(shares)), width(space)))


def _compass(value: Callable[[NDArray], float], size: int) -> NDArray:
    best = max(np.linspace(np.zeros(size), 1, 11), key=value)
    directions, step = np.vstack([np.eye(size), -np.eye(size)]), 0.5
    while step > 0.002:
        moved = max([best, *(best + step * directions).clip(0, 1)], key=value)
        best, step = moved, step / 3 if moved is best else step
    return best


def _is_allowed(problem: Problem, observation: Any, action: Any) -> bool:
    allowed = getattr(problem.options.get("limits"), "allowed", None)
    return allowed is None or bool(allowed(batch_of_one(observation), batch_of_one(action))[0])

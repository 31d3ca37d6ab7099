"""Dynamic programming, for problems whose observations and actions can all be listed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ondemand_agent.data.encoding import Array, SpaceLayout
from ondemand_agent.planning.problem import Policy
from ondemand_agent.planning.view import FlatProblem

_MOST_CELLS = 4096
_SAMPLES, _MOST_SAMPLES = 2048, 2**16  # Simulated steps in all.
_LEAST_SAMPLES = 8  # For each cell.
_SAMPLES_PER_STEP = 4  # Of those seen, so that sampling adds little to the model's own error.
_IMPATIENCE = 1e-9  # Of equal returns the earlier is taken, or a goal could be put off for ever.
_MOST_SWEEPS = 500


def is_tabular(flat: FlatProblem) -> bool:
    layouts = (flat.observation, flat.action)
    listable = all(layout.categorical.all() for layout in layouts)
    return listable and sum(np.log(layout.high - layout.low + 1).sum() for layout in layouts) <= np.log(_MOST_CELLS)


def elements(layout: SpaceLayout) -> Array:
    """Every row of a space of categories."""
    return layout.low + np.array(list(np.ndindex(_counts(layout))))


def value_iteration(flat: FlatProblem, lookahead: int | None) -> Policy:
    """The best policy for transitions and rewards that are estimated by sampling each observation with each action."""
    return partial(_look_up, flat, elements(flat.action)[_action_values(flat, lookahead).argmax(axis=2)])


def state_values(flat: FlatProblem) -> Callable[[Array], Array]:
    """The best return (n,) from each of some states (n, size)."""
    values = _action_values(flat, None)[0].max(axis=1)
    return lambda states: values[_index(flat.observation, flat.observations(states))]


def _action_values(flat: FlatProblem, lookahead: int | None) -> Array:
    """Now, and a step nearer to the horizon: (2, observations, actions)."""
    problem, rng = flat.problem, np.random.default_rng(flat.problem.seed)
    observations, actions = elements(flat.observation), elements(flat.action)
    shape = (len(observations), len(actions))
    evidence = problem.steps_seen if problem.learns_transition else np.inf
    budget = int(np.clip(_SAMPLES_PER_STEP * evidence, _SAMPLES, _MOST_SAMPLES))
    samples = int(np.clip(budget // (shape[0] * shape[1]), _LEAST_SAMPLES, _SAMPLES))
    cells = np.arange(shape[0] * shape[1]).repeat(samples)
    states, steps = flat.states(observations), []
    for part in np.array_split(cells, -(-len(cells) // _SAMPLES)):
        following, *outcomes = flat.step(states[part // shape[1]], actions[part % shape[1]], rng)
        steps.append((_index(flat.observation, flat.observations(following)), *outcomes))
    successors, rewards, ended = map(np.concatenate, zip(*steps, strict=True))
    weights = problem.discount * (1 - _IMPATIENCE) * ~ended / samples
    moves = csr_array((weights, (cells, successors)), (shape[0] * shape[1], shape[0]))
    values = later = immediate = rewards.reshape(*shape, samples).mean(axis=2)
    for _ in range((depth := min(lookahead or _MOST_SWEEPS, problem.steps_left or _MOST_SWEEPS)) - 1):
        values, later = immediate + (moves @ values.max(axis=1)).reshape(shape), values
    return np.array([values, later if depth == problem.steps_left else values])


def _look_up(flat: FlatProblem, best_actions: Array, state: Array) -> Any:
    observation = flat.observations(np.asarray(state)[None])
    is_later = not np.allclose(state, flat.states(observation))
    return flat.action.element(best_actions[int(is_later), _index(flat.observation, observation)[0]])


def _counts(layout: SpaceLayout) -> tuple[int, ...]:
    return tuple((layout.high - layout.low + 1).astype(int))


def _index(layout: SpaceLayout, rows: Array) -> Array:
    return np.ravel_multi_index(tuple((rows - layout.low).astype(int).T), _counts(layout))

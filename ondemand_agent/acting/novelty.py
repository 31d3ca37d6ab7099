"""A bonus for going where no step has been, for as long as a reward may be hiding there."""

from dataclasses import dataclass

import numpy as np

from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.expansion import powers
from ondemand_agent.model.gp.kernels import distance_matrix
from ondemand_agent.planning.view import FlatProblem

_PRIZE = 30  # A hidden reward is taken to be this many times the range of those seen.
_BINS = 8  # Into how many cells the range seen of a number is divided.
_DECAY = 4.0  # One visit leaves exp(-this) of a cell's bonus.
_MOST_PLACES = 1024
_PROBES = 32
_FLAT = 0.02  # A reward ignores the state if that explains less than this share of its variance.
_APART = 6.0  # The distance, in cells, between unequal categories.


@dataclass(frozen=True, eq=False)
class Novelty:
    """worth · exp(-decay · visits), where a visit counts less the more cells away it was."""

    worth: float
    origin: Array
    scales: Array  # Cells per unit of each number of an observation and an action. 0 leaves it out.
    closeness: Array  # The matrix from the powers of a place to minus its squared distances from those visited.
    visits: Array

    def __call__(self, observations: Array, actions: Array, sds: Array) -> Array:
        places = _places(observations, actions, self.origin, self.scales)
        return self.worth * np.exp(-_DECAY * np.exp(powers(places) @ self.closeness) @ self.visits)


def novelty(outlook: Outlook, steps_left: float, weight: float) -> Novelty | None:
    """The bonus, if one is called for. Any one of the cells may hold a prize that pays in all the steps left."""
    flat, seen, rewards = FlatProblem(outlook.problem), outlook.observations, outlook.rewards
    rewards = rewards[~np.isnan(rewards)]
    if not len(rewards) or (outlook.can_end and rewards.mean() > 0):  # A new place may as well end a paying episode.
        return None
    layout, choices = flat.observation, flat.action.categorical
    categories, numbers = outlook.learned & layout.categorical, outlook.learned & ~layout.categorical
    numbers &= np.ptp(seen, axis=0) > 0
    log_cells = np.log(np.append((layout.high - layout.low + 1)[categories], flat.action.extent[choices])).sum()
    # A reward that responds to the numbers leads the way itself, and too many cells cannot be searched anyway.
    if numbers.any() and log_cells + numbers.sum() * np.log(_BINS) < np.log1p(steps_left) and _ignores_state(outlook):
        log_cells += numbers.sum() * np.log(_BINS)
        share = 1.0
    elif categories.any() and outlook.learns_reward and log_cells < np.log1p(len(seen) + steps_left):
        numbers, share = np.zeros_like(numbers), _control(outlook, categories) ** 2
    else:
        return None
    per_unit = np.where(numbers, _BINS / np.where(numbers, np.ptp(seen, axis=0), 1), _APART * categories)
    scales = np.append(per_unit, _APART * choices)
    places = np.rint(_places(seen, outlook.actions, seen[0], scales))
    places, firsts, visits = np.unique(places, axis=0, return_index=True, return_counts=True)
    if len(seen) - firsts.max() > steps_left:  # What has not been reached for so long is likely out of reach.
        return None
    kept = np.argsort(-visits, kind="stable")[:_MOST_PLACES]
    # Equal rewards give no scale, but then any bonus breaks the tie.
    prize = _PRIZE * (np.ptp(rewards) or 1e-3 * (abs(rewards[0]) or 1))
    closeness = distance_matrix(places[kept], np.arange(places.shape[1]), -1.0)
    return Novelty(weight * share * prize * steps_left * np.exp(-log_cells), seen[0], scales, closeness, visits[kept])


def _places(observations: Array, actions: Array, origin: Array, scales: Array) -> Array:
    return (np.concatenate([observations - origin, actions], axis=1) * scales)[:, scales > 0]


def _control(outlook: Outlook, columns: Array) -> float:
    """How often, luck being equal, other actions lead to other categories. It is near 0 for a mere context."""
    flat, rng = FlatProblem(outlook.problem), outlook.rng
    states, seed = flat.states(rng.choice(outlook.observations, 4 * _PROBES)), rng.integers(2**32)
    actions = flat.action.sample(rng, 4 * len(states)).reshape(4, len(states), -1)
    ends = [flat.observations(flat.step(states, each, np.random.default_rng(seed))[0]) for each in actions]
    return float(np.ptp(ends, axis=0)[:, columns].any(axis=1).mean())


def _ignores_state(outlook: Outlook) -> bool:
    """Whether the action alone settles the reward, in states far and near."""
    flat, rng = FlatProblem(outlook.problem), outlook.rng
    states = flat.states(flat.observations(rng.uniform(-1.5, 1.5, (_PROBES, len(outlook.problem.start)))))
    actions = flat.action.sample(rng, 4).repeat(_PROBES, axis=0)
    rewards = flat.step(np.tile(states, (4, 1)), actions, rng)[1].reshape(4, -1)
    return bool(rewards.var(axis=1).mean() <= _FLAT * rewards.var() + 1e-12 * np.mean(rewards**2))

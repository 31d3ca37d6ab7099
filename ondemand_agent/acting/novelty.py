"""A bonus for going where no step has been, for as long as a reward may be hiding there."""

from dataclasses import dataclass

import numpy as np

from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.planning.simulator import Bonus
from ondemand_agent.planning.tabular import is_tabular
from ondemand_agent.planning.view import FlatProblem

_PRIZE = 30  # A hidden reward is taken to be this many times the range of those seen.
_BINS = 8  # Into how many cells the range seen of a number is divided.
_DECAY = 3.0  # One visit leaves exp(-this) of a cell's bonus.
_PROBES = 32
_FLAT = 0.02  # A reward that misses a function of the action alone by this share of its range gets half the bonus.
_RECENT, _RECALLED = 24, 1024  # Steps: that show a reward to be flat, and whose visits count.


@dataclass(frozen=True, eq=False)
class NewNumbers:
    """A bonus for the neighbourhood of each of the observation's numbers."""

    tables: dict[int, tuple[Array, Array]]  # By the observation's column: values, and the bonus at each.
    needs_sds = False

    def __call__(self, observations: Array, actions: Array, sds: Array) -> Array:
        return np.sum([np.interp(observations[:, column], *table) for column, table in self.tables.items()], axis=0)


@dataclass(frozen=True, eq=False)
class NewCells:
    """A bonus for each cell of a table, which has an axis for each column of the observation and of the action."""

    low: Array
    cells: Array
    needs_sds = False

    def __call__(self, observations: Array, actions: Array, sds: Array) -> Array:
        return self.cells[tuple((np.hstack([observations, actions]) - self.low).astype(int).T)]


def novelty(outlook: Outlook, steps_left: float, weight: float) -> Bonus | None:
    """The bonus for where the model cannot carry the reward over from the steps seen, if it may hide a prize there."""
    flat, rewards = FlatProblem(outlook.problem), outlook.rewards[~np.isnan(outlook.rewards)]
    if not len(rewards) or (outlook.can_end and rewards.mean() > 0):  # A new place may as well end a paying episode.
        return None
    return (_new_cells if is_tabular(flat) else _new_numbers)(flat, outlook, rewards, steps_left, weight)


def _bonuses(visits: Array, rewards: Array, steps_per_cell: float, weight: float) -> Array:
    # Equal rewards give no scale, but then any bonus breaks the tie.
    prize = _PRIZE * (np.ptp(rewards) or _FLAT**2 * (abs(rewards[0]) or 1))
    return weight * prize * min(steps_per_cell, 1) * np.exp(-_DECAY * visits)


def _new_cells(flat: FlatProblem, outlook: Outlook, rewards: Array, steps_left: float, weight: float) -> Bonus | None:
    low, high = np.append(flat.observation.low, flat.action.low), np.append(flat.observation.high, flat.action.high)
    visits = np.zeros(shape := (high - low + 1).astype(int))
    np.add.at(visits, tuple((np.hstack([outlook.observations, outlook.actions]) - low).astype(int).T), 1)
    visits = visits.sum(axis=tuple(np.flatnonzero(~outlook.learned)), keepdims=True)
    if not outlook.learns_reward or not outlook.learned.any() or visits.size > len(outlook.actions) + steps_left:
        return None
    cells = np.broadcast_to(_bonuses(visits, rewards, steps_left / visits.size, weight), tuple(shape))
    return NewCells(low, _control(outlook) * cells)


def _new_numbers(flat: FlatProblem, outlook: Outlook, rewards: Array, steps_left: float, weight: float) -> Bonus | None:
    seen, tables, places = outlook.observations, {}, np.arange(-_BINS, 2 * _BINS + 1)
    flatness = _flatness(flat.action, outlook.actions[~np.isnan(outlook.rewards)], rewards)
    numbers = outlook.learned & ~flat.observation.categorical & (np.ptp(seen, axis=0) > 0)
    for column in np.flatnonzero(flatness * numbers).tolist():
        least, cell = seen[:, column].min(), np.ptp(seen[:, column]) / _BINS
        visits = (1 / (1 + (places[:, None] - (seen[-_RECALLED:, column] - least) / cell) ** 4)).sum(axis=1)
        bonuses = _bonuses(visits, rewards[-_RECENT:], steps_left / _BINS**2, weight)
        tables[column] = least + cell * places, flatness * bonuses
    return NewNumbers(tables) if tables else None


def _control(outlook: Outlook) -> float:
    """How often, luck being equal, other actions lead to other categories. It is near 0 for a mere context."""
    flat, rng = FlatProblem(outlook.problem), outlook.rng
    states, seed = flat.states(rng.choice(outlook.observations, 4 * _PROBES)), rng.integers(2**32)
    actions = flat.action.sample(rng, 4 * len(states)).reshape(4, len(states), -1)
    ends = [flat.observations(flat.step(states, each, np.random.default_rng(seed))[0]) for each in actions]
    return float(np.ptp(ends, axis=0)[:, outlook.learned].any(axis=1).mean())


def _flatness(layout: ActionLayout, actions: Array, rewards: Array) -> float:
    """How fully, from 0 to 1, the action alone has lately settled the reward, at no better a level than before."""
    features, recent = layout.features(actions[-_RECENT:]), rewards[-_RECENT:]
    units = features / np.where(features.any(axis=0), np.abs(features).max(axis=0), 1)
    x = np.column_stack([np.ones(len(units)), units, np.abs(units), units**2])
    slopes, _, rank, _ = np.linalg.lstsq(x, recent - recent[0], rcond=_FLAT**2)
    if len(x) < 2 * rank or recent.min() > np.median(rewards):
        return 0.0
    misfit = np.abs(recent - recent[0] - x @ slopes).max() / (np.ptp(recent) or 1)
    return float(max(1 - misfit / (2 * _FLAT), 0))

"""A bonus for going where no step has been, since a reward may hide there. It is a fine where an ending weighs more."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.planning.simulator import Bonus
from ondemand_agent.planning.tabular import is_tabular
from ondemand_agent.planning.view import FlatProblem

_PRIZE = 30  # A hidden reward, in ranges of those seen.
_FINE = 0.1  # The most that a new place costs, as a share of a step's reward.
_SLIGHT = 1e-3  # A number's prize falls to 0 as the state comes to account for this share of the rewards' variance.
_TIE = 3e-4  # Equal rewards have no range, and this share of their size stands in.
_BINS = 8  # Into how many cells the range seen of a number is divided.
_DECAY = 3.0  # One visit leaves exp(-this) of a cell's bonus.
_RECENT, _RECALLED = 24, 1024  # Steps: whose rewards give the scale, and whose visits count.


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
    """The bonus for where the model cannot carry the reward over from the steps seen."""
    flat, recorded = FlatProblem(outlook.problem), ~np.isnan(outlook.rewards)
    if not len(rewards := outlook.rewards[recorded]):
        return None
    if is_tabular(flat):
        prize = _prize(rewards, steps_left * outlook.can_end)
        return _new_cells(flat, outlook, steps_left, weight * max(prize, 0))
    # A table's cells run out, but a number can always go further. So any slope that the state shows must outweigh it.
    flatness = max(1 - _unexplained(flat.action, outlook.actions[recorded], rewards) / _SLIGHT, 0)
    # A reward that is paid whatever happens may be for lasting, unless its user declared it and named no ending.
    steps_at_stake = steps_left * (outlook.can_end or outlook.learns_reward)
    return _new_numbers(flat, outlook, steps_left, weight * flatness * _prize(rewards[-_RECENT:], steps_at_stake))


def _new_cells(flat: FlatProblem, outlook: Outlook, steps_left: float, prize: float) -> Bonus | None:
    low, high = np.append(flat.observation.low, flat.action.low), np.append(flat.observation.high, flat.action.high)
    visits = np.zeros(shape := (high - low + 1).astype(int))
    np.add.at(visits, tuple((np.hstack([outlook.observations, outlook.actions]) - low).astype(int).T), 1)
    visits = visits.sum(axis=tuple(np.flatnonzero(~outlook.learned)), keepdims=True)
    if not outlook.learns_reward or not outlook.learned.any() or visits.size > len(outlook.actions) + steps_left:
        return None
    return NewCells(low, np.broadcast_to(prize * _newness(visits, steps_left / visits.size), tuple(shape)))


def _new_numbers(flat: FlatProblem, outlook: Outlook, steps_left: float, prize: float) -> Bonus | None:
    seen, tables, places = outlook.observations, {}, np.arange(-_BINS, 2 * _BINS + 1)
    numbers = outlook.learned & ~flat.observation.categorical & (np.ptp(seen, axis=0) > 0)
    for column in np.flatnonzero(prize * numbers).tolist():
        least, cell = seen[:, column].min(), np.ptp(seen[:, column]) / _BINS
        squares = (places[:, None] - (seen[-_RECALLED:, column] - least) / cell) ** 2
        visits = (1 / (1 + squares**2)).sum(axis=1)
        tables[column] = least + cell * places, prize * _newness(visits, steps_left / _BINS**2)
    return NewNumbers(tables) if tables else None


def _unexplained(layout: ActionLayout, actions: Array, rewards: Array) -> float:
    """The share of the rewards' variance that is left by a cost of effort: of an action's size, and of its change.

    Any other dependence on the action may be all that there is to find. A fit to few steps proves little.
    """
    rows = np.linspace(0, len(rewards) - 1, min(len(rewards), 2 * _RECENT)).astype(int)
    idle = np.clip(0, layout.low, layout.high)[None]
    now, before = layout.features(actions[rows]), layout.features(np.vstack([idle, actions])[rows])
    moves = np.hstack([now - layout.features(idle), now - before])
    efforts = np.hstack([moves, -moves]).clip(0)
    efforts /= np.where(efforts.any(axis=0), efforts.max(axis=0), 1)
    x, y = np.hstack([efforts, efforts**2]), (rewards[rows] - rewards[0]) / (np.ptp(rewards) or 1)
    costs, misfit = nnls(x.mean(axis=0) - x, y - y.mean())
    return float(misfit**2 / len(y) / (np.var(y) or 1) + 0.1 ** (len(y) - 1 - 2 * np.count_nonzero(costs)))


def _newness(visits: Array, steps_per_cell: float) -> Array:
    return min(steps_per_cell, 1) * np.exp(-_DECAY * visits)


def _prize(rewards: Array, steps_at_stake: float) -> float:
    """What a new place may be worth, less what an unforeseen ending there would forfeit."""
    hoped, pay = _PRIZE * (np.ptp(rewards) or _TIE * (abs(rewards[0]) or 1)), max(rewards.mean(), 0)
    return max(hoped - steps_at_stake * pay, -_FINE * pay)

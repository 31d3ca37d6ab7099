"""A bonus for going where no step has been, for as long as a reward may be hiding there."""

from dataclasses import dataclass

import numpy as np

from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.planning.view import FlatProblem

_PRIZE = 30  # A hidden reward is taken to be this many times the range of those seen.
_BINS = 8  # Into how many cells the range seen of a number is divided.
_DECAY = 3.0  # One visit leaves exp(-this) of a cell's bonus.
_PROBES = 32
_FLAT = 0.02  # The share of its range by which a flat reward may miss a function of the action alone.
_RECENT, _RECALLED = 24, 1024  # Steps: that show a reward to be flat, and whose visits count.


@dataclass(frozen=True, eq=False)
class Novelty:
    """worth · exp(-decay · visits), for each number's neighbourhood and for each cell of the categories."""

    numbers: dict[int, tuple[Array, Array]]  # By the observation's column: values, and the bonus at each.
    radix: Array  # (observation width + action width,): what each category counts toward a cell's place
    first: float  # The count of the first cell.
    cells: Array
    needs_sds = False

    def __call__(self, observations: Array, actions: Array, sds: Array) -> Array:
        places = observations @ self.radix[: observations.shape[1]] + actions @ self.radix[observations.shape[1] :]
        bonuses = self.cells[(places - self.first).astype(int)]
        return sum((np.interp(observations[:, column], *table) for column, table in self.numbers.items()), bonuses)


def novelty(outlook: Outlook, steps_left: float, weight: float) -> Novelty | None:
    """The bonus for where the model cannot carry the reward over from the steps seen, if it may hide a prize there."""
    flat, recorded = FlatProblem(outlook.problem), ~np.isnan(outlook.rewards)
    layout, choices, seen, rewards = flat.observation, flat.action, outlook.observations, outlook.rewards[recorded]
    if not len(rewards) or (outlook.can_end and rewards.mean() > 0):  # A new place may as well end a paying episode.
        return None
    categories = outlook.learned & layout.categorical
    numbers = outlook.learned & ~categories & (np.ptp(seen, axis=0) > 0)
    numbers &= numbers.any() and _is_flat(choices, outlook.actions[recorded], rewards)
    counted, low, high = map(
        np.append, (categories, layout.low, layout.high), (choices.categorical, choices.low, choices.high)
    )
    counts = np.where(counted, high - low + 1, 1)
    # Too many cells cannot be searched.
    counted &= outlook.learns_reward and categories.any() and counts.prod() <= len(seen) + steps_left
    if not (numbers.any() or counted.any()):
        return None

    def bonuses(visits: Array, rewards: Array, cells: float) -> Array:
        # Equal rewards give no scale, but then any bonus breaks the tie.
        prize = _PRIZE * (np.ptp(rewards) or _FLAT**2 * (abs(rewards[0]) or 1))
        return weight * prize * min(steps_left / cells, 1) * np.exp(-_DECAY * visits)

    tables = {}
    for column in np.flatnonzero(numbers).tolist():
        places = np.arange(-_BINS, 2 * _BINS + 1)
        least, cell = seen[:, column].min(), np.ptp(seen[:, column]) / _BINS
        visits = (1 / (1 + (places[:, None] - (seen[-_RECALLED:, column] - least) / cell) ** 4)).sum(axis=1)
        tables[column] = least + cell * places, bonuses(visits, rewards[-_RECENT:], _BINS**2)
    counts = np.where(counted, counts, 1)
    radix = counted * counts.cumprod() / counts
    first = float(radix[counted] @ low[counted])
    visits = np.bincount((np.hstack([seen, outlook.actions]) @ radix - first).astype(int), minlength=int(counts.prod()))
    control = _control(outlook, categories) if counted.any() else 0
    return Novelty(tables, radix, first, control * bonuses(visits, rewards, len(visits)))


def _control(outlook: Outlook, columns: Array) -> float:
    """How often, luck being equal, other actions lead to other categories. It is near 0 for a mere context."""
    flat, rng = FlatProblem(outlook.problem), outlook.rng
    states, seed = flat.states(rng.choice(outlook.observations, 4 * _PROBES)), rng.integers(2**32)
    actions = flat.action.sample(rng, 4 * len(states)).reshape(4, len(states), -1)
    ends = [flat.observations(flat.step(states, each, np.random.default_rng(seed))[0]) for each in actions]
    return float(np.ptp(ends, axis=0)[:, columns].any(axis=1).mean())


def _is_flat(layout: ActionLayout, actions: Array, rewards: Array) -> bool:
    """Whether the action alone has lately settled the reward, at no better a level than before."""
    features, recent = layout.features(actions[-_RECENT:]), rewards[-_RECENT:]
    units = features / np.where(features.any(axis=0), np.abs(features).max(axis=0), 1)
    x = np.column_stack([np.ones(len(units)), units, np.abs(units), units**2])
    slopes, _, rank, _ = np.linalg.lstsq(x, recent - recent[0], rcond=_FLAT**2)
    explained = len(x) >= 2 * rank and np.abs(recent - recent[0] - x @ slopes).max() <= _FLAT * np.ptp(recent)
    return bool(explained and recent.min() <= np.median(rewards))

"""The default exploration: plan in the best of the worlds that the data still allows."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.acting.novelty import novelty
from ondemand_agent.acting.opening import opening_action, opening_length
from ondemand_agent.checks import check_count, check_number
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.problem import SimulatedProblem, WarmStart
from ondemand_agent.planning.simulator import Bonus
from ondemand_agent.planning.tabular import elements, is_tabular, state_values
from ondemand_agent.planning.view import FlatProblem

_CONFIDENCE = 2.0  # In sds. It shrinks once the steps left are few beside those seen.
_URGENCY = 0.5  # The share of it that depends on how far the rewards have fallen.
_RECENT = 8
_FADE = 0.0  # A plan's later steps will be taken with more known, so they get none of the optimism.
_DIRECTION_GROWTH = 1.35
_PROBES, _TABLE_PROBES = 6, 128
_SCENARIOS = 16
_PROBE_DEPTH = 3
_MOST_PROBE_ROWS = 1400
_MOST_AXES = 32
_BATCH_OUTPUTS = 256  # With more outputs, the shifts are tried in batches, which bounds the memory.


@dataclass(frozen=True)
class Optimistic:
    """Open with a few well-spread actions, then plan in a world that is shifted, within its uncertainty, in our favour.

    Args:
        weight: Multiplies the optimism. 0 turns it off.
        opening: How many actions to open with, history included. 0 is none, and `None` suits the action's width.
    """

    _: KW_ONLY
    weight: float = 1.0
    opening: int | None = None

    def __post_init__(self) -> None:
        check_number("weight", self.weight, 0, 100)
        check_count("opening", self.opening, least=0)

    def action(self, outlook: Outlook) -> Any | None:
        length = opening_length(outlook) if self.opening is None else self.opening
        if len(outlook.actions) >= length or outlook.has_baseline or not outlook.learns_from_actions:
            return None
        return FlatProblem(outlook.problem).action.element(opening_action(outlook, length))

    def problem(self, outlook: Outlook) -> SimulatedProblem:
        if not self.weight or not outlook.learns_from_actions:
            return outlook.problem
        optimism: _Optimism = outlook.problem.memory.setdefault(self, _Optimism())
        if optimism.seen != outlook.problem.steps_seen or len(optimism.shifts) != outlook.outputs:
            optimism.update(outlook, self.weight)
        # While the model lags, what was hoped for has been tried already.
        shifts = optimism.shifts if optimism.elapsed == outlook.elapsed else None
        return outlook.problem.optimistic(shifts=shifts, bonus=optimism.bonus, fade=_FADE, teachable=True)


@dataclass
class _Optimism(WarmStart):
    """How the world is shifted, which holds until the model has more steps."""

    seen: int = -1
    elapsed: int = -1
    shifts: Array = field(default_factory=lambda: np.zeros(0))
    bonus: Bonus | None = None
    direction: Array = field(default_factory=lambda: np.zeros(0))
    direction_due: float = 0

    def update(self, outlook: Outlook, weight: float) -> None:
        tried, seen = max(len(outlook.actions), 1), outlook.problem.steps_seen
        later = _steps_later(outlook.problem, tried)
        radius = weight * _CONFIDENCE * math.sqrt(min(math.log1p(later / tried), 1))
        bonus = novelty(outlook, later, weight)
        if seen >= self.direction_due or len(self.direction) != outlook.outputs:
            self.direction, self.direction_due = _best_direction(outlook, bonus), seen * _DIRECTION_GROWTH
        self.shifts = radius * (1 + _URGENCY * (2 * _shortfall(outlook.rewards) - 1)) * self.direction
        self.bonus, self.elapsed = bonus, outlook.elapsed
        self.seen = seen  # Last, so that it is all done again if a function of the user's has raised.


def _shortfall(rewards: Array) -> float:
    """Where the last few rewards lie between the best run of them, 0, and the worst, 1."""
    rewards = np.append(0, rewards[~np.isnan(rewards)].cumsum())
    window = min(_RECENT, len(rewards) // 2)
    runs = rewards[window:] - rewards[: len(rewards) - window]
    return float((runs.max() - runs[-1]) / np.ptp(runs)) if np.ptp(runs) else 1.0


def _steps_later(problem: SimulatedProblem, tried: int) -> float:
    """With no known end, the episode is expected to last as long again, or for as long as discounting allows."""
    return max(tried, 1 / max(1 - problem.discount, 0.01)) if problem.steps_left is None else problem.steps_left - 1


def _best_direction(outlook: Outlook, bonus: Bonus | None) -> Array:
    """The unit vector (outputs,) of shifts along which the return rises fastest."""
    axes = _axes(outlook)
    probe = _best_returns if is_tabular(FlatProblem(outlook.problem)) else _held_returns
    returns = probe(outlook, np.vstack([axes, -axes]), bonus)
    up, down = returns.reshape(2, len(axes), -1).mean(axis=2)
    length = math.hypot(*up - down)
    if length <= 1e-9 * np.abs(returns).max():
        return np.zeros(outlook.outputs)
    return (up - down) / length @ axes


def _held_returns(outlook: Outlook, shifts: Array, bonus: Bonus | None) -> Array:
    """The returns (len(shifts), probes) of holding some random actions for a few steps."""
    problem, flat = outlook.problem, FlatProblem(outlook.problem)
    scenarios = _SCENARIOS if (flat.observation.categorical & outlook.learned).any() else None
    probes = flat.action.sample(outlook.rng, min(_PROBES, _MOST_PROBE_ROWS // (len(shifts) * (scenarios or 1))))
    returns = []
    for part in np.array_split(shifts, min(1 + outlook.outputs // _BATCH_OUTPUTS, len(shifts))):
        plans = np.tile(probes[:, None], (len(part), _PROBE_DEPTH, 1))
        shifted = FlatProblem(problem.optimistic(shifts=part.repeat(len(probes), axis=0), bonus=bonus, teachable=True))
        returns.append(shifted.rewards(problem.start, plans, scenarios=scenarios).sum(axis=1))
    return np.concatenate(returns).reshape(len(shifts), -1)


def _best_returns(outlook: Outlook, shifts: Array, bonus: Bonus | None) -> Array:
    """The returns (len(shifts), probes) of a shifted step from random cells of a table, and the best policy after it.

    So what is unknown of a cell leads to the most valuable states, however many steps away their reward is.
    """
    problem, flat, rng = outlook.problem, FlatProblem(outlook.problem), outlook.rng
    value = state_values(FlatProblem(problem.optimistic(bonus=bonus)))
    states = flat.states(rng.choice(elements(flat.observation), _TABLE_PROBES))
    actions = flat.action.sample(rng, _TABLE_PROBES)
    seed, returns = rng.integers(2**32), []
    for shift in shifts:
        shifted = FlatProblem(problem.optimistic(shifts=shift, teachable=True))
        following, rewards, ended = shifted.step(states, actions, np.random.default_rng(seed))
        returns.append(rewards + problem.discount * ~ended * value(following))
    return np.array(returns)


def _axes(outlook: Outlook) -> Array:
    """Orthonormal shifts to try: of each output or, with many, of the reward, of all together, and of random mixes."""
    each = np.eye(outlook.outputs)
    if outlook.outputs <= _MOST_AXES:
        return each
    mixes = outlook.rng.standard_normal((outlook.outputs, _MOST_AXES - 2))
    return np.linalg.qr(np.column_stack([each[-1], each.sum(axis=0), mixes]))[0].T

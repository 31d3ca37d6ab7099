"""The default exploration: plan in the best of the worlds that the data still allows."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from ondemand_agent.acting.caution import DiminishingReturns, Extrapolation
from ondemand_agent.acting.exploration import Outlook
from ondemand_agent.acting.novelty import novelty
from ondemand_agent.acting.opening import opening_action, opening_length
from ondemand_agent.checks import check_count, check_number
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.effects import lasts
from ondemand_agent.planning.problem import SimulatedProblem
from ondemand_agent.planning.simulator import Bonus
from ondemand_agent.planning.view import FlatProblem

_CONFIDENCE = 2
_FADE = 0.8  # A plan's later steps will be taken with more known, so they get less of the optimism.
# Where an action's mark lasts, so does that of a wishful one, and steering such a state teaches much by itself.
_LASTING_SHARE = 0.2
_REWARD_SHARE = 0.7  # A learned reward may drift, and so never be free of uncertainty.
_CONCAVE_OPENINGS = 3  # For how many openings' time the belief in diminishing returns holds.
_PROBES = 6
_SCENARIOS = 16
_PROBE_DEPTH = 3
_MOST_PROBE_ROWS = 1024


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
        problem, tried = outlook.problem, max(len(outlook.actions), 1)
        if not self.weight or not outlook.learns_from_actions:
            return problem
        # With no known end, the episode is expected to last as long again, or for as long as discounting allows.
        later = (
            max(tried, 1 / max(1 - problem.discount, 0.01)) if problem.steps_left is None else problem.steps_left - 1
        )
        radius = self.weight * _CONFIDENCE * math.sqrt(math.log1p(later / tried))
        bonus, lasting = novelty(outlook, later, self.weight), lasts(FlatProblem(problem))
        shifts = radius * _best_direction(outlook, bonus)
        shifts[-1] *= _REWARD_SHARE
        caution: Bonus | None
        if lasting:
            shifts[:-1] *= _LASTING_SHARE
            caution = None if bonus else Extrapolation.of(outlook)
        else:
            caution = DiminishingReturns.of(outlook, _CONCAVE_OPENINGS * opening_length(outlook))
        total = partial(_total, bonus, caution) if bonus and caution else bonus or caution
        return problem.optimistic(shifts=shifts, bonus=total, fade=_FADE)


def _total(first: Bonus, second: Bonus, observations: Array, actions: Array, sds: Array) -> Array:
    return first(observations, actions, sds) + second(observations, actions, sds)


def _best_direction(outlook: Outlook, bonus: Bonus | None) -> Array:
    """The unit vector (outputs,) of shifts along which the return of some held actions rises fastest."""
    problem, outputs = outlook.problem, outlook.outputs
    flat = FlatProblem(problem)
    probes = flat.action.sample(outlook.rng, max(1, min(_PROBES, _MOST_PROBE_ROWS // (2 * outputs))))
    plans = np.tile(probes[:, None], (2 * outputs, _PROBE_DEPTH, 1))
    shifts = np.vstack([np.eye(outputs), -np.eye(outputs)]).repeat(len(probes), axis=0)
    scenarios = _SCENARIOS if (flat.observation.categorical & outlook.learned).any() else None
    shifted = FlatProblem(problem.optimistic(shifts=shifts, bonus=bonus))
    rewards = shifted.rewards(problem.start, plans, scenarios=scenarios)
    up, down = rewards.sum(axis=1).reshape(2, outputs, -1).mean(axis=2)
    slopes = up - down
    length = np.linalg.norm(slopes)
    if length <= 1e-9 * np.abs(rewards).max():
        return np.zeros(outputs)
    return slopes / length

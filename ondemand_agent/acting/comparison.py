"""What it would gain to depart from the user's rule, and how sure that is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ondemand_agent.acting.departures import Imitation, Runs, depart_once, keep_up, straying
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

CAUTION = 1.5  # How many of its epistemic sds each output is taken to be wrong by.
_MOST_VARIED = 16


class Advantage(NamedTuple):
    """Arrays are (n,). Rewards are per step, against the first candidate, whose own is `value`."""

    gain: Array
    downside: Array
    upside: Array
    value: float
    strays: Array  # Whether it is expected to lead where no step has been, and the model can only guess.
    may_stray: Array  # Whether it does if some output is wrong.


def compare(simulator: Simulator, situation: DecisionPoint, candidates: Array, imitation: Imitation) -> Advantage:
    """Compare each candidate (n, width) with the first, the rule's.

    One departure is judged, after which the rule takes over. A difference that is kept up shows where departures would
    drift to, and may speak for a choice that only repays keeping it. Each learned output, and a learned ending, is
    made wrong in turn, both ways.
    """
    world, count = simulator.world, len(candidates)
    observations = np.tile(situation.observation, (count, 1))
    first = world.step(observations, candidates)
    varied = np.flatnonzero(world.output_sd)
    if len(varied) > _MOST_VARIED:
        unsure = first.sds.max(axis=0)[varied] / world.output_sd[varied]
        varied = varied[np.argsort(-unsure, kind="stable")[:_MOST_VARIED]]
    varied = np.append(varied, np.full(int(world.termination is not None), -1))
    axes = np.eye(len(world.output_sd) + 1)[varied]
    errors = CAUTION * np.vstack([np.zeros(axes.shape[1]), axes, -axes])
    shared = world.correlations((observations, candidates, first.following)).T[varied]

    def judged(run: Callable[..., Runs], actions: Array) -> Advantage:
        runs = run(simulator, situation, actions, errors, imitation)
        return _judged(shared, runs.rewards, straying(simulator, runs, count))

    if not world.learns_from_actions:
        rewards = depart_once(simulator, situation, candidates, errors, imitation).rewards
        return _judged(shared, rewards, np.zeros((1, count), dtype=bool))
    numbers = np.where(simulator.layout.action.categorical, candidates[0], candidates)
    once, drift = judged(depart_once, candidates), judged(keep_up, numbers)
    # Kept up, a choice may stray where one departure does not. Its numbers still answer for their slow drift.
    chooses = (candidates != numbers).any(axis=1)
    once.strays[:] = drift.strays | (chooses & once.strays)
    once.may_stray[:] = drift.may_stray | (chooses & once.may_stray)
    drawn = simulator.layout.observation.categorical & world.declarations.learned_columns & ~world.clocks.ticking
    if chooses.any() and not drawn.any():  # A kept-up run holds learned categories still.
        kept = judged(keep_up, candidates)
        better = chooses & ~kept.may_stray & (kept.gain - kept.downside > once.gain - once.downside)
        for name in ("gain", "downside", "upside", "strays", "may_stray"):
            getattr(once, name)[better] = getattr(kept, name)[better]
    return once


def _judged(shared: Array, rewards: Array, strays: Array) -> Advantage:
    """From the `rewards` of each of n candidates under each error, and the correlations (outputs, n) with the first."""
    values = rewards.reshape(-1, shared.shape[1])
    effects = (values[1:] - values[0]).reshape(2, *shared.shape)
    # An error that the candidate shares with the rule's action cancels, and only such an error.
    unshared = 2 * (1 - shared) * np.abs(effects * effects[:, :, :1]).min(axis=0)
    differences = effects - effects[:, :, :1]
    downside, upside = (
        np.sqrt((np.maximum(sign * differences, 0).max(axis=0) ** 2 + unshared).sum(axis=0)) for sign in (-1, 1)
    )
    downside[0] = upside[0] = 0
    return Advantage(values[0] - values[0, 0], downside, upside, float(values[0, 0]), strays[0], strays.max(axis=0))

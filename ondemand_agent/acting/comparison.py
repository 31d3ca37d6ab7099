"""What it would gain to depart from the user's rule, and how sure that is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ondemand_agent.acting.departures import SCENARIOS, Imitation, Runs, depart_once, keep_up, straying
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.world import World
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

CAUTION = 1.5  # How many of its epistemic sds each output is taken to be wrong by.
_MOST_VARIED = 16
_RECENT = 256  # Steps.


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

    Where the action's effect is learned, the difference is kept up under today's circumstances. That shows the harm
    that builds slowly, which no single step would. Where it is known, or a category is learned, which such a run holds
    still, one departure is judged, after which the rule takes over. Another choice, or a gain in what is upcoming, may
    be judged either way. Each learned output, and the chance of ending, is made wrong in turn, both ways.
    """
    world, space, count = simulator.world, simulator.layout.observation, len(candidates)
    observations = np.tile(situation.observation, (count, 1))
    first = world.step(observations, candidates)
    varied = np.flatnonzero(world.output_sd)
    if len(varied) > _MOST_VARIED:
        unsure = first.sds.max(axis=0)[varied] / world.output_sd[varied]
        varied = varied[np.argsort(-unsure, kind="stable")[:_MOST_VARIED]]
    varied = np.append(varied, np.full(int(world.can_end), -1))
    axes = np.diag(_simplex_factors(world))[varied]
    errors = CAUTION * np.vstack([np.zeros(axes.shape[1]), axes, -axes])
    shared = world.correlations((observations, candidates, first.following)).T[varied]

    def judged(run: Callable[..., Runs], actions: Array, places: Array) -> Advantage:
        runs = run(simulator, situation, actions[places], errors, imitation)
        return _judged(shared[:, places], runs.rewards, straying(simulator, runs, len(places)))

    if not world.learns_from_actions:
        rewards = depart_once(simulator, situation, candidates, errors, imitation).rewards
        return _judged(shared, rewards, np.zeros((1, count), dtype=bool))
    numbers = np.where(simulator.layout.action.categorical, candidates[0], candidates)
    kept, chooses = judged(keep_up, candidates, np.arange(count)), (candidates != numbers).any(axis=1)
    # An effect on a category that the data has yet to show may still be there.
    moves = (space.categorical & world.declarations.learned_columns & ~world.clocks.ticking).any()
    if len(tried := np.union1d([0], np.flatnonzero(chooses | moves | bool(simulator.upcoming)))) == 1:
        return kept
    once, alone = judged(depart_once, candidates, tried), (chooses | moves)[tried]
    once.downside[1:] = np.hypot(once.downside[1:], moves * _resolution(world, candidates[0]))
    # Kept up, a choice may stray where one departure does not. Its numbers still answer for their slow drift.
    drift = judged(keep_up, numbers, np.arange(count)) if chooses.any() else kept
    once.strays[:] = drift.strays[tried] | (alone & once.strays)
    once.may_stray[:] = drift.may_stray[tried] | (alone & once.may_stray)
    better = (moves | (chooses & kept.may_stray))[tried]
    better |= once.gain - once.downside > (kept.gain - kept.downside)[tried]
    for name in ("gain", "downside", "upside", "strays", "may_stray"):
        getattr(kept, name)[tried[better]] = getattr(once, name)[better]
    return kept


def _simplex_factors(world: World) -> Array:
    """What restores each error's sd (J + 2,). Making k shares add up to 1 takes a k-th off their errors' variance."""
    factors = []
    for process in world.flat:
        count = len(process.regression.scales.y_sd)
        factors += [np.sqrt(count / max(count - process.delta.quantity.on_simplex, 1))] * count
    return np.append(factors, [1, 1])


def _resolution(world: World, usual: Array) -> float:
    """About what it costs if one scenario draws another category. A small step may hide that much by changing none."""
    seen = world.experience.observations[-_RECENT:]
    return float(world.step(seen, np.tile(usual, (len(seen), 1)), with_sd=False).rewards.std() / SCENARIOS)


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

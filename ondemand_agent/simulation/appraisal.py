"""What it would gain to depart from the user's rule for good, and how sure that is."""

from typing import NamedTuple

import numpy as np

from ondemand_agent.encoding import Array
from ondemand_agent.model.chance import Scenarios
from ondemand_agent.simulation.simulator import Simulator, Situation

_CAUTION = 1.5  # How many of its doubts each output is taken to be wrong by.
_STEPS = 50
_SCENARIOS = 32
_SETTLED = 1e-2  # A rollout ends once nothing moves by more than this share of its range.


class Appraisal(NamedTuple):
    """Rewards per step. The first three are (n,), against the first candidate, whose own is `value`."""

    gain: Array
    downside: Array
    upside: Array
    value: float


def appraise(simulator: Simulator, situation: Situation, candidates: Array, response: Array) -> Appraisal:
    """Compare keeping up each candidate's (n, width) difference from the first, under today's circumstances.

    Keeping it up shows the harm that builds slowly, which no single step would. Each learned output is then
    made wrong in turn, both ways, to see what that does to the gain.
    """
    world, count = simulator.world, len(candidates)
    outputs = len(world.output_sd)
    errors = _CAUTION * np.vstack([np.zeros(outputs), np.eye(outputs), -np.eye(outputs)])
    values = _lasting_rewards(
        simulator,
        situation,
        np.tile(candidates, (len(errors), 1)),
        np.repeat(errors, count, axis=0),
        response,
    ).reshape(len(errors), count)
    effects = (values[1:] - values[0]).reshape(2, outputs, count)

    # An error that the candidate shares with the rule's action cancels, and only such an error.
    observations = np.tile(situation.observation, (count, 1))
    shared = world.correlations((observations, candidates, world.step(observations, candidates).following)).T
    unshared = 2 * (1 - shared) * np.abs(effects * effects[:, :, :1]).min(axis=0)
    differences = effects - effects[:, :, :1]
    downside, upside = (
        np.sqrt((np.maximum(sign * differences, 0).max(axis=0) ** 2 + unshared).sum(axis=0)) for sign in (-1, 1)
    )
    downside[0] = upside[0] = 0
    return Appraisal(values[0] - values[0, 0], downside, upside, float(values[0, 0]))


def _lasting_rewards(
    simulator: Simulator, situation: Situation, firsts: Array, errors: Array, response: Array
) -> Array:
    """The mean reward (n,) over a long run in which known blocks and clocks stand still."""
    world, layout, count = simulator.world, simulator.layout, len(firsts)
    start = np.tile(situation.observation, (count, 1))
    tolerance = _SETTLED * np.ptp(world.experience.next_observations, axis=0) / _STEPS**0.5
    held = world.clocks.ticking | (world.declarations.known_columns & ~_responds(simulator, start, firsts))
    observations, actions, alive, rewards = start, firsts, np.ones(count), []
    for _ in range(_STEPS):
        outcome = world.step(observations, actions, shifts=errors)
        rewards.append(alive * outcome.rewards)
        alive = alive * ~outcome.terminated
        following = np.where(held | outcome.terminated[:, None], observations, outcome.following)
        if (np.abs(following - observations) <= tolerance).all():
            break
        observations = following
        drift = (layout.observation.features(observations) - layout.observation.features(start)) @ response
        actions = simulator.fence.repair(observations, layout.action.clip(firsts + drift), actions, situation.anchors)
    sampled = world.step(start, firsts, Scenarios(simulator.seed, _SCENARIOS), errors).rewards
    risk = sampled.reshape(count, -1).mean(axis=1) - rewards[0]
    return (np.sum(rewards, axis=0) + (_STEPS - len(rewards)) * alive * rewards[-1]) / _STEPS + risk


def _responds(simulator: Simulator, observations: Array, actions: Array) -> Array:
    """Which columns (width,) come to differ with the action within two steps, unlike a calendar's."""
    for _ in range(2 if simulator.horizon is None else 1):
        observations = simulator.world.step(observations, actions).following
    return np.ptp(observations, axis=0) > 0

"""Two ways to simulate a departure from the user's rule: made once, or kept up.

Each is run for n actions under each of some `errors` (·, J + 2), in epistemic sds: of the J learned outputs, of the
reward, and of the chance of ending.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.model.sampling import Scenarios
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

_SCENARIOS = 32
_STEPS = 50
_SETTLED = 2e-3  # A run ends once nothing moves by more than this share of its range.
_MARGIN = 0.1  # How far a run may go past the observations seen, as a share of their range.
_TINY = 1e-9

Imitation = Callable[[Array, Array], Array]  # The actions (n, width) that stand for today's at other observations.


class Runs(NamedTuple):
    rewards: Array  # (n,), per step
    first: Array  # (n, width), the observations after one step
    lowest: Array  # (n, width), over the whole run
    highest: Array


def depart_once(
    simulator: Simulator, situation: DecisionPoint, firsts: Array, errors: Array, imitation: Imitation
) -> Runs:
    """For each error and action, the first reward, plus what the rule then earns more than after its own action.

    Where the action's effect is learned, late harm counts in full. Each action's first step may be wrong in its own
    way, so all are held against one of the rule's that has no error.
    """
    world, layout, feasible = simulator.world, simulator.layout, situation.feasible
    spare, discount = (1, 1.0) if world.learns_from_actions else (0, simulator.discount)
    firsts = np.vstack([firsts[:spare], firsts])
    shape = (len(errors), len(firsts), _SCENARIOS)
    actions = np.tile(firsts.repeat(_SCENARIOS, axis=0), (len(errors), 1))
    shifts = errors.repeat(len(firsts) * _SCENARIOS, axis=0)
    errs = np.broadcast_to(np.arange(len(firsts))[:, None] >= spare, shape).reshape(-1, 1)
    observations, alive, total = np.tile(situation.observation, (len(actions), 1)), np.ones(len(actions)), np.zeros(())
    tolerance, path = _SETTLED * np.concatenate([_ranges_seen(simulator)[2], layout.action.span, [1]]), []
    for step in range(int(min(_STEPS, simulator.steps_left(situation)))):
        given = simulator.upcoming.given_after(situation.elapsed + step) if simulator.upcoming else None
        chance = Scenarios(simulator.seed + step, _SCENARIOS, fan_out=False)
        wrong = shifts if step else shifts * errs
        outcome = world.step(observations, actions, chance, wrong[:, :-1], given=given, hazard_shifts=wrong[:, -1])
        rewards = (alive * outcome.rewards).reshape(shape).mean(axis=2)
        total = total + discount**step * (rewards - rewards[:, :1] if step else rewards)
        alive = alive * (1 - outcome.hazards)
        observations = np.where(alive[:, None] > 0, outcome.following, observations)
        usual = imitation(firsts[:1], observations)
        actions = simulator.taken(observations, usual, actions, feasible, situation.elapsed + step + 1)
        runs = np.column_stack([observations, actions, alive]).reshape(*shape, -1)[:, spare:]
        path.append(runs[..., : observations.shape[1]].mean(axis=2))
        if (np.abs(runs - runs[:, :1]).mean(axis=2) <= tolerance).all():
            break
    # An ending forfeits the steps after these too.
    pay, hazards, alive = (values.reshape(shape).mean(axis=2) for values in (outcome.rewards, outcome.hazards, alive))
    later = _lifetime(1 - discount * (1 - hazards), _counted(simulator, situation) - len(path))
    total = total + discount ** len(path) * (alive - alive[:, :1]) * (pay * later)[:, :1]
    return Runs(total[:, spare:].ravel(), path[0], np.min(path, axis=0), np.max(path, axis=0))


def keep_up(simulator: Simulator, situation: DecisionPoint, firsts: Array, errors: Array, imitation: Imitation) -> Runs:
    """Long runs, in which clocks and learned categories stand still, as do known blocks that no action moves."""
    firsts, errors = np.tile(firsts, (len(errors), 1)), errors.repeat(len(firsts), axis=0)
    world, count = simulator.world, len(firsts)
    start = np.tile(situation.observation, (count, 1))
    outcome = first = world.step(start, firsts, shifts=errors[:, :-1])
    # An order in transit reaches the stock through blocks that the first step does not move.
    still = world.declarations.given_columns if world.declarations.uses_outcome else world.declarations.known_columns
    held = world.clocks.ticking | (still & (np.ptp(first.following, axis=0) == 0))
    held |= simulator.layout.observation.categorical & world.declarations.learned_columns
    tolerance = _SETTLED * _ranges_seen(simulator)[2]
    observations = lowest = highest = start
    actions, rewards, steps = firsts, [], _counted(simulator, situation)
    chosen = simulator.layout.action.categorical & (firsts != firsts[0])
    while True:
        rewards.append(outcome.rewards)
        following = np.where(held | (outcome.hazards == 1)[:, None], observations, outcome.following)
        lowest, highest = np.minimum(lowest, following), np.maximum(highest, following)
        if len(rewards) == min(steps, _STEPS) or (np.abs(following - observations) <= tolerance).all():
            break
        observations = following
        wanted = np.where(chosen, firsts, imitation(firsts, observations))
        actions = simulator.constraints.repair(observations, wanted, actions, situation.feasible)
        outcome = world.step(observations, actions, shifts=errors[:, :-1])
    sampled = world.step(start, firsts, Scenarios(simulator.seed, _SCENARIOS), errors[:, :-1]).rewards
    risk = sampled.reshape(count, -1).mean(axis=1) - rewards[0]
    # The last step stands for all later ones, in which slow harm goes on.
    mean = (np.sum(rewards, axis=0) + (steps - len(rewards)) * rewards[-1]) / steps
    return Runs(mean + risk, first.following, lowest, highest)


def _counted(simulator: Simulator, situation: DecisionPoint) -> float:
    """The steps left, or as many as discounting leaves."""
    return min(simulator.steps_left(situation), max(_STEPS, 1 / (1 - simulator.discount + _TINY)))


def _lifetime(hazards: Array, steps: float) -> Array:
    """How many of so many steps an episode is expected to reach."""
    hazards = hazards.clip(_TINY**2, 1 - _TINY)
    return -np.expm1(steps * np.log1p(-hazards)) / hazards


def straying(simulator: Simulator, runs: Runs, count: int) -> Array:
    """Which runs (errors, n) drift, after their first step, past all that was seen and past the rule's own run."""
    low, high, ranges = _ranges_seen(simulator)
    first, lowest, highest = (values.reshape(-1, count, len(low)) for values in runs[1:])
    floor = np.minimum(np.minimum(first, lowest[:, :1]), low) - _MARGIN * ranges
    ceiling = np.maximum(np.maximum(first, highest[:, :1]), high) + _MARGIN * ranges
    learned_numbers = ~simulator.world.declarations.known_columns & ~simulator.layout.observation.categorical
    return np.any(((lowest < floor) | (highest > ceiling)) & learned_numbers, axis=2)


def _ranges_seen(simulator: Simulator) -> tuple[Array, Array, Array]:
    """The least and the most (width,) of each column, and its range, which a multiset's counts share."""
    experience = simulator.world.experience
    seen = np.vstack([experience.observations, experience.next_observations])
    low, high = seen.min(axis=0), seen.max(axis=0)
    ranges = high - low
    for block in simulator.layout.observation.blocks.values():
        if block.kind is Kind.MULTISET:
            ranges[block.columns] = high[block.columns].max()
    return low, high, ranges

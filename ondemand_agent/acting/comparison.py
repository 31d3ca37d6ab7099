"""What it would gain to depart from the user's rule, and how sure that is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.model.sampling import Scenarios
from ondemand_agent.model.world import World
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

CAUTION = 1.5  # How many of its epistemic sds each output is taken to be wrong by.
_STEPS = 50
_SCENARIOS = 32
_MOST_VARIED = 16
_RECENT = 256  # Steps.
_SETTLED = 2e-3  # A run ends once nothing moves by more than this share of its range.
_MARGIN = 0.1  # How far a run may go past the observations seen, as a share of their range.

Imitation = Callable[[Array, Array], Array]  # The actions (n, width) that stand for today's at other observations.


class Advantage(NamedTuple):
    """Arrays are (n,). Rewards are per step, against the first candidate, whose own is `value`."""

    gain: Array
    downside: Array
    upside: Array
    value: float
    strays: Array  # Whether it is expected to lead where no step has been, and the model can only guess.
    may_stray: Array  # Whether it does if some output is wrong.


class _Runs(NamedTuple):
    rewards: Array  # (n,), per step
    first: Array  # (n, width), the observations after one step
    lowest: Array  # (n, width), over the whole run
    highest: Array


def compare(simulator: Simulator, situation: DecisionPoint, candidates: Array, imitation: Imitation) -> Advantage:
    """Compare each candidate (n, width) with the first, the rule's.

    Where the action's effect is learned, the difference is kept up under today's circumstances. That shows the harm
    that builds slowly, which no single step would. Where it is known, or a category is learned, which such a run holds
    still, one departure is judged, after which the rule takes over. Another choice, or a gain in what is upcoming, may
    be judged either way. Each learned output is made wrong in turn, both ways.
    """
    world, space, count = simulator.world, simulator.layout.observation, len(candidates)
    observations = np.tile(situation.observation, (count, 1))
    first = world.step(observations, candidates)
    varied = np.flatnonzero(world.output_sd)
    if len(varied) > _MOST_VARIED:
        unsure = first.sds.max(axis=0)[varied] / world.output_sd[varied]
        varied = varied[np.argsort(-unsure, kind="stable")[:_MOST_VARIED]]
    axes = np.diag(_simplex_factors(world))[varied]
    errors = CAUTION * np.vstack([np.zeros(axes.shape[1]), axes, -axes])
    shared = world.correlations((observations, candidates, first.following)).T[varied]

    def judged(run: Callable[..., _Runs], actions: Array, places: Array) -> Advantage:
        runs = run(simulator, situation, actions[places], errors, imitation)
        return _judged(shared[:, places], runs.rewards, _strays(simulator, runs, len(places)))

    if not world.learns_from_actions:
        rewards = _depart_once(simulator, situation, candidates, errors, imitation).rewards
        return _judged(shared, rewards, np.zeros((1, count), dtype=bool))
    numbers = np.where(simulator.layout.action.categorical, candidates[0], candidates)
    kept, chooses = judged(_keep_up, candidates, np.arange(count)), (candidates != numbers).any(axis=1)
    # An effect on a category that the data has yet to show may still be there.
    moves = (space.categorical & world.declarations.learned_columns & ~world.clocks.ticking).any()
    if len(tried := np.union1d([0], np.flatnonzero(chooses | moves | bool(simulator.upcoming)))) == 1:
        return kept
    once, alone = judged(_depart_once, candidates, tried), (chooses | moves)[tried]
    once.downside[1:] = np.hypot(once.downside[1:], moves * _resolution(world, candidates[0]))
    # Kept up, a choice may stray where one departure does not. Its numbers still answer for their slow drift.
    drift = judged(_keep_up, numbers, np.arange(count)) if chooses.any() else kept
    once.strays[:] = drift.strays[tried] | (alone & once.strays)
    once.may_stray[:] = drift.may_stray[tried] | (alone & once.may_stray)
    better = (moves | (chooses & kept.may_stray))[tried]
    better |= once.gain - once.downside > (kept.gain - kept.downside)[tried]
    for name in ("gain", "downside", "upside", "strays", "may_stray"):
        getattr(kept, name)[tried[better]] = getattr(once, name)[better]
    return kept


def _simplex_factors(world: World) -> Array:
    """What restores each output's sd (J + 1,). Making k shares add up to 1 takes a k-th off their errors' variance."""
    factors = []
    for process in world.flat:
        count = len(process.regression.scales.y_sd)
        factors += [np.sqrt(count / max(count - process.delta.quantity.on_simplex, 1))] * count
    return np.append(factors, 1)


def _resolution(world: World, usual: Array) -> float:
    """About what it costs if one scenario draws another category. A small step may hide that much by changing none."""
    seen = world.experience.observations[-_RECENT:]
    return float(world.step(seen, np.tile(usual, (len(seen), 1)), with_sd=False).rewards.std() / _SCENARIOS)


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


def _depart_once(
    simulator: Simulator, situation: DecisionPoint, firsts: Array, errors: Array, imitation: Imitation
) -> _Runs:
    """For each error and action, the first reward, plus what the rule then earns more than after its own action.

    Where the action's effect is learned, late harm counts in full, as it does in a difference that is kept up. Each
    action's first step may be wrong in its own way, so all are held against one of the rule's that has no error.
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
        outcome = world.step(observations, actions, chance, shifts if step else shifts * errs, given=given)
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
    return _Runs(total[:, spare:].ravel(), path[0], np.min(path, axis=0), np.max(path, axis=0))


def _keep_up(
    simulator: Simulator, situation: DecisionPoint, firsts: Array, errors: Array, imitation: Imitation
) -> _Runs:
    """Long runs, in which clocks and learned categories stand still, as do known blocks that no action moves."""
    firsts, errors = np.tile(firsts, (len(errors), 1)), errors.repeat(len(firsts), axis=0)
    world, count = simulator.world, len(firsts)
    start = np.tile(situation.observation, (count, 1))
    outcome = first = world.step(start, firsts, shifts=errors)
    # An order in transit reaches the stock through blocks that the first step does not move.
    still = world.declarations.given_columns if world.declarations.uses_outcome else world.declarations.known_columns
    held = world.clocks.ticking | (still & (np.ptp(first.following, axis=0) == 0))
    held |= simulator.layout.observation.categorical & world.declarations.learned_columns
    tolerance = _SETTLED * _ranges_seen(simulator)[2]
    observations = lowest = highest = start
    # Harm that has outgrown the gain by the end of the run goes on for all the steps that count.
    steps = min(simulator.steps_left(situation), max(_STEPS, 1 / (1 - simulator.discount + 1e-9)))
    actions, alive, rewards = firsts, np.ones(count), []
    chosen = simulator.layout.action.categorical & (firsts != firsts[0])
    while True:
        rewards.append(alive * outcome.rewards)
        alive = alive * (1 - outcome.hazards)
        following = np.where(held | (alive == 0)[:, None], observations, outcome.following)
        lowest, highest = np.minimum(lowest, following), np.maximum(highest, following)
        if len(rewards) == min(steps, _STEPS) or (np.abs(following - observations) <= tolerance).all():
            break
        observations = following
        wanted = np.where(chosen, firsts, imitation(firsts, observations))
        actions = simulator.constraints.repair(observations, wanted, actions, situation.feasible)
        outcome = world.step(observations, actions, shifts=errors)
    sampled = world.step(start, firsts, Scenarios(simulator.seed, _SCENARIOS), errors).rewards
    risk = sampled.reshape(count, -1).mean(axis=1) - rewards[0]
    mean = (np.sum(rewards, axis=0) + (steps - len(rewards)) * alive * rewards[-1]) / steps
    return _Runs(mean + risk, first.following, lowest, highest)


def _strays(simulator: Simulator, runs: _Runs, count: int) -> Array:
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

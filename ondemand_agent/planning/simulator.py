"""Steps and rollouts of the world model, on flat rows in the user's units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.program import Program
from ondemand_agent.model.sampling import AVERAGE, Average, Chance, Independent, Scenarios
from ondemand_agent.model.world import Move, World
from ondemand_agent.planning.limits import Constraints
from ondemand_agent.planning.upcoming import Upcoming

Bonus = Callable[[Array, Array, Array], Array]  # From observations, actions and epistemic sds to (n,).
_FADED = 0.05  # Shifts of which less is left are not worth the cost of the sds.
_BATCH = 2**18  # A rollout's rewards are computed for about this many numbers of its states at a time.


class DecisionPoint(NamedTuple):
    """Where a decision is made."""

    observation: Array  # (observation width,)
    elapsed: int
    last_action: Array  # (action width,), NaN before the first
    feasible: Array  # (a, action width): actions that the limits' rule allows here
    memory: Array = np.zeros(0)

    @property
    def state(self) -> Array:
        return np.concatenate([self.observation, self.memory])


class Leg(NamedTuple):
    """Some steps of a rollout, one after another in one batch."""

    first: int
    move: Move
    chance: Chance
    alive: Array  # (steps, n): the chance that the episode has not ended before each
    learned_rewards: Array | None = None

    @property
    def steps(self) -> slice:
        return slice(self.first, self.first + len(self.alive))


@dataclass(frozen=True, eq=False)
class Simulator:
    world: World
    constraints: Constraints
    horizon: int | None
    discount: float
    seed: int
    shifts: Array | None = None  # (1 or n, J + 1): by how many epistemic sds each output and the reward are moved
    bonus: Bonus | None = None
    fade: float = 1.0  # The share of the shifts that is left after each simulated step.
    teachable: bool = False  # Whether a transition is shifted only by the doubt that is worth an action to learn.
    upcoming: Upcoming | None = None  # With one, even if it is empty, states count their steps from the present.
    fine: float = 0.0  # For each step that breaks `safe`. A rollout pays it only on the chance above the risk.

    @property
    def layout(self) -> StepLayout:
        return self.world.declarations.layout

    def steps_left(self, situation: DecisionPoint) -> float:
        return np.inf if self.horizon is None else self.horizon - situation.elapsed

    def step(
        self,
        observations: Array,
        actions: Array,
        chance: Chance = AVERAGE,
        ages: Array | int = 0,
        elapsed: Array | int = 0,
    ) -> tuple[Array, Array, Array]:
        """The next observations, rewards and hazards of permitted actions.

        They have the optimism that is left at those `ages` (n, 1). `elapsed` (n,) places each row in what is upcoming.
        """
        shifts = self._shifts(ages, len(actions))
        move = self._move(observations, actions, chance, shifts, elapsed)
        rewards = self._rewards(move, chance, shifts)
        if self.fine:
            rewards = rewards - self.fine * self.constraints.breaches(move[:3], chance)
        return move.following, rewards, self.world.hazards(move[:3], chance)

    def taken(self, observations: Array, actions: Array, last: Array, feasible: Array, elapsed: Array | int) -> Array:
        """The actions (n, width) as the limits leave them. They do not bind a decision that is already made."""
        observations = observations[:, : self.layout.observation.width]
        if not self.upcoming:
            return self.constraints.repair(observations, actions, last, feasible)
        actions = self.upcoming.decided(actions, elapsed)
        return self.upcoming.decided(self.constraints.repair(observations, actions, last, feasible), elapsed)

    def permitted(self, situation: DecisionPoint, actions: Array) -> Array:
        """The actions (n, width), repaired where the limits forbid them in this situation."""
        observations, last = (np.tile(row, (len(actions), 1)) for row in (situation.observation, situation.last_action))
        return self.taken(observations, actions, last, situation.feasible, situation.elapsed)

    def ends(self, situation: DecisionPoint, actions: Array, rng: np.random.Generator) -> Array:
        """Draws (n,) of whether each action ends the episode. Before the first step, learned blocks stay put."""
        states, chance = np.tile(situation.state, (len(actions), 1)), Independent(rng)
        move = self._move(states, actions, chance, None, situation.elapsed)
        return self.world.hazards(move[:3], chance) > rng.random(len(actions))

    def rollout(self, situation: DecisionPoint, plans: Array, gains: Array | None, scenarios: int | None) -> Array:
        """The expected rewards (n, depth) of plans (n, depth, width), with feedback `gains` (n, width, observation)."""
        (count, depth, _), runs = plans.shape, scenarios or 1
        chance = AVERAGE if scenarios is None else Scenarios(self.seed, scenarios)
        rewards = np.zeros((depth, count * runs))
        for leg in self.legs(situation, plans, gains, chance):
            paid = self._rewards(leg.move, leg.chance, self._shifts(leg.first, count * runs), leg.learned_rewards)
            rewards[leg.steps] = leg.alive * paid.reshape(leg.alive.shape)
            if self.fine:
                chances = self.breaches(leg).reshape(-1, count, runs).mean(axis=2)
                rewards[leg.steps] -= self.fine * np.maximum(chances - self.constraints.risk, 0).repeat(runs, axis=1)
        return (rewards.reshape(depth, count, runs) @ np.full(runs, 1 / runs)).T

    def breaches(self, leg: Leg) -> Array:
        """The chance (steps, n) that each step breaks `safe`."""
        return leg.alive * self.constraints.breaches(leg.move[:3], leg.chance).reshape(leg.alive.shape)

    def legs(self, situation: DecisionPoint, plans: Array, gains: Array | None, chance: Chance) -> Iterator[Leg]:
        """A rollout goes step by step while its shifts last, and from there in one compiled call if it can.

        The first step fans each plan out into its scenarios. Rows are stored by column, hence the transposes.
        """
        (count, depth, _), width, world = plans.shape, self.layout.observation.width, self.world
        steps, runs = int(min(depth, self.steps_left(situation))), getattr(chance, "count", 1)
        states, last = (np.tile(row[:, None], count).T for row in (situation.state, situation.last_action))
        read = slice(width if world.declarations.knows_reward else None)  # Only a learned reward reads the memory.
        program, alive, moves = self._program(chance), [np.ones(count * runs)], list[Move]()
        for t in range(steps):
            if isinstance(chance, Scenarios):
                chance = replace(chance, fan_out=not t, step=t)
            elif isinstance(chance, Average):
                chance = Average(t)
            shifts, elapsed = self._shifts(t, len(states)), situation.elapsed + t
            if program is not None and isinstance(chance, Scenarios) and shifts is None:
                rows, rewards = program.run(states, last, plans[:, t:steps], gains, situation.observation, chance)
                going_on = 1 - world.hazards(rows, chance).reshape(steps - t, -1)
                no_sds = rows[0][:, :0]
                yield Leg(t, Move(*rows, no_sds), chance, np.cumprod([*alive, *going_on[:-1]], axis=0), rewards)
                return
            actions = _planned(plans[:, t], gains if t else None, states, situation.observation)
            last = self.taken(states, self.layout.action.in_range(actions), last, situation.feasible, elapsed)
            move = self._move(states, last, chance, shifts, elapsed)
            states, last = move.following, move.actions
            moves.append(Move(move.observations[:, read], last, states[:, :width], move.sds))
            alive.append(alive[-1] * (1 - world.hazards(move[:3], chance)))
            if world.can_end:  # A run that has ended stays where it was.
                states = np.where(alive[-1] > 0, states.T, move.observations.T).T
            done = t + 1 == steps or not alive[-1].any()
            # A leg's steps share their shifts, so a shifted step is a leg of its own.
            if done or shifts is not None or len(moves) * moves[0].observations.size >= _BATCH:
                yield Leg(t + 1 - len(moves), _stacked(moves), chance, np.array(alive[:-1]))
                moves, alive = [], alive[-1:]
            if done:
                return

    def _program(self, chance: Chance) -> Program | None:
        if not isinstance(chance, Scenarios) or self.upcoming or self._needs_sds or self.constraints.box is None:
            return None
        if (key := (chance.count, self.constraints.box.tobytes())) not in self.world.programs:
            self.world.programs[key] = Program.of(self.world, chance.count, self.constraints.box)
        return self.world.programs[key]

    def _shifts(self, ages: Array | int, count: int) -> Array | None:
        if self.shifts is None or np.all((left := self.fade**ages) < _FADED):
            return None
        return left * self.shifts.repeat(max(count // len(self.shifts), 1), axis=0)

    def _move(self, states: Array, actions: Array, chance: Chance, shifts: Array | None, elapsed: Array | int) -> Move:
        given = self.upcoming.given_after(elapsed) if self.upcoming else None
        return self.world.move(states, actions, chance, shifts, self._needs_sds, given, self.teachable)

    @property
    def _needs_sds(self) -> bool:
        return self.bonus is not None and getattr(self.bonus, "needs_sds", True)

    def _rewards(self, move: Move, chance: Chance, shifts: Array | None, rewards: Array | None = None) -> Array:
        """With the reward's shift and the bonus. A `Program` has computed learned `rewards` already."""
        sds = np.zeros(len(move.actions))
        if rewards is None or self.world.declarations.knows_reward:
            rewards, sds = self.world.rewards(move[:3], chance, shifts is not None or self._needs_sds)
        if shifts is not None:
            rewards = rewards + shifts[:, -1] * sds
        if self.bonus is None:
            return rewards
        observations = move.observations[:, : self.layout.observation.width]
        bonuses = self.bonus(observations, move.actions, np.column_stack([move.sds, sds]))
        if np.shape(bonuses) != rewards.shape or not np.isfinite(bonuses).all():
            raise ValueError(
                f"The bonus returned shape {np.shape(bonuses)}. Return finite numbers of shape {rewards.shape}."
            )
        return rewards + bonuses


def _planned(actions: Array, gains: Array | None, states: Array, origin: Array) -> Array:
    """Each plan's action (n, width) in each of its `states`, with feedback on how far that lies from the `origin`."""
    planned = actions[:, :, None].repeat(len(states) // len(actions), axis=2)
    if gains is not None:
        deviations = states.T[: len(origin)] - origin[:, None]
        planned += gains @ deviations.reshape(len(origin), len(actions), -1).swapaxes(0, 1)
    return planned.swapaxes(0, 1).reshape(-1, len(states)).T


def _stacked(moves: list[Move]) -> Move:
    return Move(*(np.concatenate([rows.T for rows in part], axis=1).T for part in zip(*moves, strict=True)))

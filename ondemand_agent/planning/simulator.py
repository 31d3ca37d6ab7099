"""Steps and rollouts of the world model, on flat rows in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.sampling import AVERAGE, Chance, Scenarios
from ondemand_agent.model.world import Move, World
from ondemand_agent.planning.limits import Constraints
from ondemand_agent.planning.upcoming import Upcoming

Bonus = Callable[[Array, Array, Array], Array]  # From observations, actions and epistemic sds to (n,).
_FADED = 0.05  # Shifts of which less is left are not worth the cost of the sds.
_BATCH = 512  # A rollout's rewards are computed for about this many rows at a time.


class Situation(NamedTuple):
    """Where a decision is made."""

    observation: Array  # (observation width,)
    elapsed: int
    last_action: Array  # (action width,), NaN before the first
    feasible: Array  # (a, action width): actions that the limits' rule allows here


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
    upcoming: Upcoming | None = None  # With one, even if it is empty, states count their steps from the present.

    @property
    def layout(self) -> StepLayout:
        return self.world.declarations.layout

    def steps_left(self, situation: Situation) -> float:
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
        rewards = self._rewards(move, chance, None if shifts is None else _spread(shifts[:, -1], len(move.actions)))
        return move.following, rewards, self.world.hazards(move[:3], chance)

    def taken(self, observations: Array, actions: Array, last: Array, feasible: Array, elapsed: Array | int) -> Array:
        """The actions (n, width) as the limits leave them. They do not bind a decision that is already made."""
        if not self.upcoming:
            return self.constraints.repair(observations, actions, last, feasible)
        actions = self.upcoming.decided(actions, elapsed)
        return self.upcoming.decided(self.constraints.repair(observations, actions, last, feasible), elapsed)

    def permitted(self, situation: Situation, actions: Array) -> Array:
        """The actions (n, width), repaired where the limits forbid them in this situation."""
        observations, last = (np.tile(row, (len(actions), 1)) for row in (situation.observation, situation.last_action))
        return self.taken(observations, actions, last, situation.feasible, situation.elapsed)

    def rollout(self, situation: Situation, plans: Array, gains: Array | None, scenarios: int | None) -> Array:
        """The expected rewards (n, depth) of plans (n, depth, width), with feedback `gains` (n, width, observation)."""
        count, depth, _ = plans.shape
        steps, size = int(min(depth, self.steps_left(situation))), count * (scenarios or 1)
        observations, last = (np.tile(row, (count, 1)) for row in (situation.observation, situation.last_action))
        rewards, weights, alive = np.zeros((depth, size)), np.zeros((depth, size)), np.ones(size)
        moves: list[Move] = []
        for t in range(steps):
            # The first step fans each plan out into its scenarios.
            actions = _spread(plans[:, t], len(observations))
            if gains is not None and t:
                deviations = (observations - situation.observation).reshape(count, -1, gains.shape[2])
                actions = actions + (deviations @ gains.transpose(0, 2, 1)).reshape(actions.shape)
            elapsed = situation.elapsed + t
            last = self.taken(observations, self.layout.action.in_range(actions), last, situation.feasible, elapsed)
            chance = AVERAGE if scenarios is None else Scenarios(self.seed + t, scenarios, fan_out=not t)
            moves.append(move := self._move(observations, last, chance, self._shifts(t, len(last)), elapsed))
            weights[t], observations, last = alive, move.following, move.actions
            if self.world.can_end:
                alive = alive * (1 - self.world.hazards(move[:3], chance))
                observations = np.where(alive[:, None] > 0, move.following, move.observations)
            if (done := t + 1 == steps or not alive.any()) or len(moves) * size >= _BATCH:
                ages = np.arange(t + 1 - len(moves), t + 1)
                rewards[ages], moves = self._paid(moves, ages, chance), []
            if done:
                break
        return (rewards * weights).reshape(depth, count, -1).mean(axis=2).T

    def _shifts(self, ages: Array | int, count: int) -> Array | None:
        left = self.fade**ages
        return None if self.shifts is None or np.max(left) < _FADED else left * _spread(self.shifts, count)

    def _move(
        self, observations: Array, actions: Array, chance: Chance, shifts: Array | None, elapsed: Array | int
    ) -> Move:
        given = self.upcoming.given_after(elapsed) if self.upcoming else None
        return self.world.move(observations, actions, chance, shifts, self.bonus is not None, given)

    def _paid(self, moves: list[Move], ages: Array, chance: Chance) -> Array:
        """The rewards (len(moves), n) of a rollout's steps."""
        shifts = None
        if self.shifts is not None and (left := self.fade**ages)[0] >= _FADED:
            shifts = np.outer(left * (left >= _FADED), _spread(self.shifts[:, -1], len(moves[0].actions))).ravel()
        batch = Move(*map(np.concatenate, zip(*moves, strict=True)))
        return self._rewards(batch, chance, shifts).reshape(len(moves), -1)

    def _rewards(self, move: Move, chance: Chance, shifts: Array | None) -> Array:
        """With the reward's `shifts` (n,) and the bonus."""
        rewards, sds = self.world.rewards(move[:3], chance, shifts is not None or self.bonus is not None)
        rewards = rewards if shifts is None else rewards + shifts * sds
        if self.bonus is None:
            return rewards
        bonuses = self.bonus(move.observations, move.actions, np.column_stack([move.sds, sds]))
        if np.shape(bonuses) != rewards.shape or not np.isfinite(bonuses).all():
            raise ValueError(
                f"The bonus returned shape {np.shape(bonuses)}. Return finite numbers of shape {rewards.shape}."
            )
        return rewards + bonuses


def _spread(rows: Array, count: int) -> Array:
    """Each row repeated, so that there are `count` in all."""
    return rows if len(rows) == count else rows.repeat(count // len(rows), axis=0)

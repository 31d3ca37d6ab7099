"""Steps and rollouts of the world model, on flat rows in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.sampling import AVERAGE, Chance, Scenarios
from ondemand_agent.model.world import Outcome, World
from ondemand_agent.planning.limits import Constraints
from ondemand_agent.planning.upcoming import Upcoming

Bonus = Callable[[Array, Array, Array], Array]  # From observations, actions and epistemic sds to (n,).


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
    ) -> Outcome:
        """The world's step for permitted actions, with the optimism that is left at those `ages` (n, 1).

        `elapsed` (n,) places each row in what is upcoming.
        """
        given = self.upcoming.given_after(elapsed) if self.upcoming else None
        left = self.fade**ages
        shifts = None if self.shifts is None or np.max(left) < 0.05 else left * _spread(self.shifts, len(actions))
        outcome = self.world.step(observations, actions, chance, shifts, self.bonus is not None, given)
        if self.bonus is None:
            return outcome
        copies = len(outcome.rewards) // len(actions)
        bonuses = self.bonus(observations, actions, outcome.sds[::copies])
        if np.shape(bonuses) != (len(actions),) or not np.isfinite(bonuses).all():
            raise ValueError(
                f"The bonus returned shape {np.shape(bonuses)}. Return finite numbers of shape ({len(actions)},)."
            )
        return outcome._replace(rewards=outcome.rewards + np.repeat(bonuses, copies))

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
        observations, last = (np.tile(row, (count, 1)) for row in (situation.observation, situation.last_action))
        rewards, alive = np.zeros((count, depth)), np.ones((count, scenarios or 1))
        for t in range(int(min(depth, self.steps_left(situation)))):
            # The first step fans each plan out into its scenarios.
            actions = _spread(plans[:, t], len(observations))
            if gains is not None and t:
                deviations = (observations - situation.observation).reshape(count, -1, gains.shape[2])
                actions = actions + (deviations @ gains.transpose(0, 2, 1)).reshape(actions.shape)
            elapsed = situation.elapsed + t
            last = self.taken(observations, self.layout.action.in_range(actions), last, situation.feasible, elapsed)
            chance = AVERAGE if scenarios is None else Scenarios(self.seed + t, scenarios, fan_out=not t)
            outcome = self.step(observations, last, chance, t, elapsed)
            rewards[:, t] = (alive * outcome.rewards.reshape(count, -1)).sum(axis=1) / alive.shape[1]
            alive = alive * (1 - outcome.hazards.reshape(count, -1))
            if not alive.any():
                break
            last = _spread(last, alive.size)
            observations = np.where(alive.reshape(-1, 1) > 0, outcome.following, _spread(observations, alive.size))
        return rewards


def _spread(rows: Array, count: int) -> Array:
    """Each row repeated, so that there are `count` in all."""
    return rows if len(rows) == count else rows.repeat(count // len(rows), axis=0)

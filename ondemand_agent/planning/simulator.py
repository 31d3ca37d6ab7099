"""Steps and rollouts of the world model, on flat rows in the user's units."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.sampling import AVERAGE, Chance
from ondemand_agent.model.world import Outcome, World
from ondemand_agent.planning.limits import Constraints

_OPTIMISM = 1.5  # How many standard deviations of doubt count as reward, in the long run.
_REWARD_OPTIMISM = 1.0  # Less for a learned reward, which may drift and so never be free of doubt.
_EARLY_OPTIMISM = 3.0  # Added at first, as hyperparameters fitted to a few steps make the doubts too small.
_EARLY_STEPS_PER_INPUT = 2  # When half of that is left: it takes longer to learn which of many inputs matter.
_MOST_EARLY_STEPS = 10
_FADING = 0.5  # The last share of the episode, over which the bonus falls to nothing.
_DOUBT_CAP = 2.0  # In units of an output's spread; beyond it, one unknown place is as good as another.
_CURIOSITY = 0.02  # The least worth of an output's spread, as a share of the reward's.
_PROBES = 8
_PROBE_DEPTH = 2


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
    memory: dict[Any, Any] = field(repr=False)  # What subsolvers keep between one agent's solves.
    worth: Array | None = None  # (J + 1,): the bonus for one unit of doubt in each output and the reward

    @property
    def layout(self) -> StepLayout:
        return self.world.declarations.layout

    def steps_left(self, situation: Situation) -> float:
        return np.inf if self.horizon is None else self.horizon - situation.elapsed

    def step(
        self, observations: Array, actions: Array, chance: Chance = AVERAGE, shifts: Array | None = None
    ) -> Outcome:
        """The world's step for permitted actions, with the bonus in its rewards."""
        outcome = self.world.step(observations, actions, chance, shifts)
        if self.worth is None:
            return outcome
        doubts = np.minimum(outcome.doubts, _DOUBT_CAP * self.world.output_sd)
        return outcome._replace(rewards=outcome.rewards + np.linalg.norm(doubts * self.worth, axis=1))

    def permitted(self, situation: Situation, actions: Array) -> Array:
        """The actions (n, width), repaired where the limits forbid them in this situation."""
        observations, last = (np.tile(row, (len(actions), 1)) for row in (situation.observation, situation.last_action))
        return self.constraints.repair(observations, actions, last, situation.feasible)

    def rollout(
        self,
        situation: Situation,
        plans: Array,
        chances: list[Chance] | None = None,
        shifts: Array | None = None,
    ) -> tuple[Array, Array]:
        """Follow plans (n, depth, width): the plans as the limits left them, and discounted rewards (n, depth).

        `chances` has one entry a step. `shifts` applies to the first step alone.
        """
        count, depth, _ = plans.shape
        observations, last = (np.tile(row, (count, 1)) for row in (situation.observation, situation.last_action))
        followed, rewards, weights = np.empty_like(plans), np.zeros((count, depth)), np.ones(count)
        for t in range(depth):
            last = followed[:, t] = self.constraints.repair(observations, plans[:, t], last, situation.feasible)
            outcome = self.step(observations, last, chances[t] if chances else AVERAGE, None if t else shifts)
            rewards[:, t] = weights * outcome.rewards
            weights = weights * self.discount * ~outcome.terminated
            observations = np.where(outcome.terminated[:, None], observations, outcome.following)
        return followed, rewards

    def optimistic(self, situation: Situation, rng: np.random.Generator) -> Self:
        """This simulator with a bonus for doubt.

        An output is worth what moving it by its doubt does to the rewards of this step and the next,
        since today's action may well pay only tomorrow.
        """
        spread = self.world.output_sd
        outputs, depth = len(spread), int(min(_PROBE_DEPTH, self.steps_left(situation)))
        probes = max(1, min(_PROBES, 512 // outputs))
        plans = np.repeat(self.layout.action.sample(rng, probes)[:, None], depth, axis=1)
        moves = np.vstack([np.zeros(outputs), np.eye(outputs), -np.eye(outputs)])
        followed, rewards = self.rollout(
            situation, np.tile(plans, (len(moves), 1, 1)), shifts=np.repeat(moves, probes, axis=0)
        )
        returns = rewards.sum(axis=1).reshape(len(moves), probes)
        effects = np.abs(returns[1:] - returns[0]).reshape(2, outputs, probes).max(axis=0)
        doubts = self.world.step(np.tile(situation.observation, (probes, 1)), followed[:probes, 0]).doubts
        slopes = np.linalg.norm(effects, axis=1) / np.maximum(np.linalg.norm(doubts, axis=0), 1e-300)
        # Where no reward has responded yet, as before a distant goal, curiosity alone must lead.
        reward_spread = rewards[:, 0].std() or np.abs(rewards).max() or 1.0
        floor = np.divide(_CURIOSITY * reward_spread, spread * outputs**0.5, out=np.zeros(outputs), where=spread > 0)
        return replace(self, worth=self._optimism(situation) * np.maximum(slopes, floor))

    def _optimism(self, situation: Situation) -> Array:
        """How many of its doubts (J + 1,) each output is credited with. A lesson is worth the steps left to use it."""
        lasting = np.append(np.full(len(self.world.output_sd) - 1, _OPTIMISM), _REWARD_OPTIMISM)
        early = min(_EARLY_STEPS_PER_INPUT * self.world.most_inputs, _MOST_EARLY_STEPS)
        fade = 1 if self.horizon is None else min(1, self.steps_left(situation) / (_FADING * self.horizon))
        return fade * (lasting + _EARLY_OPTIMISM * early / (early + len(self.world.experience)))

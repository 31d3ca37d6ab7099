"""The loop of section 3 of the paper: fit, simulate, solve, and explore or act."""

import warnings
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent.acting.baseline import Baseline
from ondemand_agent.acting.exploration import (
    EpsilonGreedy,
    Optimistic,
    opening_action,
    opening_length,
    random_action,
)
from ondemand_agent.acting.replanning import TrustFactor, steps_served
from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.declarations import Declarations
from ondemand_agent.model.world import World
from ondemand_agent.planning.limits import Constraints
from ondemand_agent.planning.problem import Policy, SimulatedProblem, Subsolver
from ondemand_agent.planning.simulator import Simulator, Situation

_RECENT_HINTS = 4


class _Stream(IntEnum):
    """Each use of chance has a stream per step, so that a fresh process draws just what a running one does."""

    OPENING = 0
    FEASIBLE = 1
    EPSILON = 2
    SIMULATOR = 3
    OPTIMISM = 4
    BASELINE = 5


class _Solution(NamedTuple):
    policy: Policy
    problem: SimulatedProblem
    expires: int  # The number of observed steps at which it no longer serves.
    revision: int  # New history or a corrected step ends it early.


@dataclass(eq=False)
class Controller:
    declarations: Declarations
    constraints: Constraints
    subsolver: Subsolver
    exploration: Optimistic | EpsilonGreedy | None
    replan: TrustFactor
    baseline: Baseline | None
    horizon: int | None
    discount: float
    seeds: np.random.SeedSequence
    _world: World | None = None
    _solution: _Solution | None = None
    _memory: dict[Any, Any] = field(default_factory=dict)
    _advised_on: Experience | None = None
    _advice: dict[bytes, Array] = field(default_factory=dict)

    def world(self, experience: Experience) -> World:
        """The model of this experience or, if none can be made, the last good one."""
        if self._world is None or self._world.experience is not experience:
            try:
                self._world = World.learn(self.declarations, experience, self._world)
            except np.linalg.LinAlgError as error:
                warnings.warn(f"A fit failed ({error}), so the last good model is kept.", RuntimeWarning, 3)
                layout = self.declarations.layout
                nothing = layout.experience(np.zeros((0, layout.width)))
                self._world = self._world or World.learn(self.declarations, nothing)
        return self._world

    def advise(self, experience: Experience, observation: Array) -> Array:
        """The action row for an observation row."""
        advice = self._advice if experience is self._advised_on else {}
        key = observation.tobytes()
        if key not in advice:
            advice[key] = self._decide(experience, observation)
        self._advised_on, self._advice = experience, advice
        return advice[key]

    def _decide(self, experience: Experience, observation: Array) -> Array:
        elapsed = experience.observed
        usual = None if self.baseline is None else self.baseline.action(observation)
        situation = self._situation(experience, observation, usual)
        if self._advised_on is None:
            self.declarations.try_out(observation, self.declarations.layout.action.low)
        seed = int(self._rng(_Stream.SIMULATOR, elapsed).integers(2**31))
        simulator = Simulator(self.world(experience), self.constraints, self.horizon, self.discount, seed, self._memory)
        if self.baseline is None or usual is None:
            action = self._proposal(simulator, situation)
        elif simulator.world.untrained:
            action = usual
        else:
            proposal, explores = self._proposal(simulator, situation), self.exploration is not None
            rng = self._rng(_Stream.BASELINE, elapsed)
            action = self.baseline.choose(simulator, situation, usual, proposal, explores, rng)
        action = simulator.permitted(situation, action[None])[0]
        self.constraints.warn_if_overridden(action, situation.last_action)
        return action

    def _situation(self, experience: Experience, observation: Array, usual: Array | None) -> Situation:
        recent = experience.actions_taken[: -_RECENT_HINTS - 1 : -1]
        last = experience.last_action
        hints = recent if usual is None else np.vstack([usual, recent])
        feasible = self.constraints.feasible_points(
            observation, last, hints, self._rng(_Stream.FEASIBLE, experience.observed)
        )
        if self.constraints.has_rule and not len(feasible):
            raise ValueError(
                "No action was found that the limits allow for this observation. Loosen Limits' allowed, "
                "or pass a baseline that returns an allowed action."
            )
        return Situation(observation, experience.observed, last, feasible)

    def _proposal(self, simulator: Simulator, situation: Situation) -> Array:
        """An exploring action if one is due, or else the policy's."""
        layout, world = self.declarations.layout.action, simulator.world
        if isinstance(self.exploration, EpsilonGreedy):
            rng = self._rng(_Stream.EPSILON, situation.elapsed)
            if rng.random() < self.exploration.decay ** (situation.elapsed + 1) or world.untrained:
                return random_action(self.exploration, layout, rng)
        taken = world.experience.actions_taken
        opens = isinstance(self.exploration, Optimistic) and self.baseline is None and world.learns_from_actions
        length = opening_length(layout, self.declarations.knows_reward)
        if world.untrained or (opens and len(taken) < length):
            return opening_action(layout, length, taken, self._rng(_Stream.OPENING, 0))
        solution = self._solution
        if solution is None or situation.elapsed >= solution.expires or solution.revision != world.experience.revision:
            solution = self._solve(simulator, situation)
        action = layout.adopt(solution.policy(solution.problem._codec.state(situation)), "The subsolver's policy")
        self._solution = solution
        return action

    def _solve(self, simulator: Simulator, situation: Situation) -> _Solution:
        if isinstance(self.exploration, Optimistic) and simulator.world.learns_from_actions:
            simulator = simulator.optimistic(situation, self._rng(_Stream.OPTIMISM, situation.elapsed))
        serves = int(min(steps_served(self.replan, situation.elapsed + 1), simulator.steps_left(situation)))
        problem = SimulatedProblem(simulator, situation, serves)
        policy = self.subsolver.solve(problem)
        if not callable(policy):
            raise TypeError(f"The subsolver's solve returned {policy!r:.80}. Return a function, state -> action.")
        return _Solution(policy, problem, situation.elapsed + serves, simulator.world.experience.revision)

    def _rng(self, stream: _Stream, elapsed: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seeds.entropy, spawn_key=(stream, elapsed)))

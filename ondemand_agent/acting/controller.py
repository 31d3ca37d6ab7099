"""The loop of section 3 of the paper: fit, simulate, solve, and explore or act."""

import warnings
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent.acting.baseline import Baseline
from ondemand_agent.acting.exploration import Exploration, Outlook
from ondemand_agent.acting.opening import opening_action, opening_length
from ondemand_agent.acting.replanning import TrustFactor, steps_served
from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.declarations import Declarations
from ondemand_agent.model.world import World
from ondemand_agent.planning.limits import Constraints
from ondemand_agent.planning.problem import Policy, SimulatedProblem, Subsolver
from ondemand_agent.planning.simulator import Simulator, Situation
from ondemand_agent.planning.states import StateCodec

_RECENT_HINTS = 4


class _Stream(IntEnum):
    """Each use of chance has a stream per step, so that a fresh process draws just what a running one does."""

    FEASIBLE = 1
    EXPLORATION = 2
    SIMULATOR = 3
    BASELINE = 5


class _Solution(NamedTuple):
    policy: Policy
    codec: StateCodec
    expires: int  # The number of observed steps at which it no longer serves.
    revision: int  # New history or a corrected step ends it early.


@dataclass(eq=False)
class Controller:
    declarations: Declarations
    constraints: Constraints
    subsolver: Subsolver
    exploration: Exploration
    explores: bool  # Whether small trials away from a baseline are wanted.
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
        simulator = Simulator(self.world(experience), self.constraints, self.horizon, self.discount, seed)
        if self.baseline is None or usual is None:
            action = self._proposal(simulator, situation)
        elif simulator.world.untrained:
            action = usual
        else:
            proposal, explores = self._proposal(simulator, situation), self.explores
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
        layout, solution = self.declarations.layout.action, self._solution
        outlook = self._outlook(simulator, situation)
        if (exploring := self.exploration.action(outlook)) is not None:
            return layout.adopt(exploring, "The exploration's action")
        if not outlook.trained:
            return opening_action(outlook, opening_length(outlook))
        revision = simulator.world.experience.revision
        if solution is None or situation.elapsed >= solution.expires or solution.revision != revision:
            expires = situation.elapsed + outlook.problem.serves
            solution = _Solution(self._solve(outlook), StateCodec(simulator, situation), expires, revision)
        action = layout.adopt(solution.policy(solution.codec.state(situation)), "The subsolver's policy")
        self._solution = solution
        return action

    def _outlook(self, simulator: Simulator, situation: Situation) -> Outlook:
        world, experience = simulator.world, simulator.world.experience
        serves = int(min(steps_served(self.replan, situation.elapsed + 1), simulator.steps_left(situation)))
        recorded = ~np.isnan(experience.actions[:, 0])
        return Outlook(
            problem=SimulatedProblem(simulator, situation, serves, self._memory),
            rng=self._rng(_Stream.EXPLORATION, situation.elapsed),
            elapsed=situation.elapsed,
            trained=not world.untrained,
            outputs=len(world.output_sd),
            observations=experience.observations[recorded],
            actions=experience.actions[recorded],
            rewards=experience.rewards[recorded],
            learned=~(self.declarations.known_columns | world.clocks.ticking),
            learns_from_actions=world.learns_from_actions,
            learns_reward=not self.declarations.knows_reward,
            can_end=world.can_end,
            has_baseline=self.baseline is not None,
        )

    def _solve(self, outlook: Outlook) -> Policy:
        problem = self.exploration.problem(outlook)
        if not isinstance(problem, SimulatedProblem):
            raise TypeError(
                f"The exploration's problem returned {problem!r:.80}. "
                "Return outlook.problem, or outlook.problem.optimistic(...)."
            )
        policy = self.subsolver.solve(problem)
        if not callable(policy):
            raise TypeError(f"The subsolver's solve returned {policy!r:.80}. Return a function, state -> action.")
        return policy

    def _rng(self, stream: _Stream, elapsed: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seeds.entropy, spawn_key=(stream, elapsed)))

"""The loop of section 3 of the paper: fit, simulate, solve, and explore or act."""

import warnings
from copy import deepcopy
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from ondemand_agent.acting.baseline import Baseline
from ondemand_agent.acting.decision import Choice, Solution
from ondemand_agent.acting.exploration import Exploration, Outlook
from ondemand_agent.acting.misuse import check_clipping, check_dates
from ondemand_agent.acting.oddities import believed, has_wild_reading
from ondemand_agent.acting.opening import opening_action, opening_length
from ondemand_agent.acting.progress import Progress
from ondemand_agent.acting.replanning import TrustFactor, steps_served
from ondemand_agent.acting.safety import fined, shielded
from ondemand_agent.acting.trusted import situated
from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.declarations import Declarations
from ondemand_agent.model.outliers import Outlier, screened
from ondemand_agent.model.world import World
from ondemand_agent.planning.limits import Constraints
from ondemand_agent.planning.problem import Policy, SimulatedProblem, Subsolver
from ondemand_agent.planning.simulator import DecisionPoint, Simulator
from ondemand_agent.planning.upcoming import Upcoming

_YOUNG, _BATCH, _BATCHES = 16, 4, 512  # The model lags by under a 16th of the steps, up to 4 or a 512th of them.


class _Stream(IntEnum):
    """Each use of chance has a stream per step, so that a fresh process draws just what a running one does."""

    FEASIBLE = 1
    EXPLORATION = 2
    SIMULATOR = 3
    BASELINE = 5


class Fit(NamedTuple):
    world: World
    outliers: list[Outlier]  # What was kept from it.
    experience: Experience | None  # What it was made from, outliers and all.


@dataclass(eq=False)
class _Turn:
    """The questions about one experience. The next turn goes on from the last `act`, or else the last question."""

    experience: Experience | None = None
    start: Progress = field(default_factory=Progress)  # Of the next question.
    end: Progress = field(default_factory=Progress)
    has_acted: bool = False
    advice: dict[bytes, tuple[Choice, Progress]] = field(default_factory=dict)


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
    _acted_on: Fit | None = None
    _latest: Fit | None = None
    _latest_is_next: bool = False  # Whether it was warm-started from the one acted on, and so may take its place.
    _progress: Progress = field(default_factory=Progress)
    _turn: _Turn = field(default_factory=_Turn)

    def latest(self, experience: Experience) -> Fit:
        """The model of all of this experience. Asking for it changes no advice."""
        if self._latest is None or self._latest.experience is not experience:
            self._latest, self._latest_is_next = self._fit(experience, self._latest), self._latest is self._acted_on
        return self._latest

    def acted_on(self, experience: Experience) -> Fit:
        """The model behind advice, which may lag by some steps."""
        if self._acted_on is None or not self._is_current(self._acted_on, experience):
            latest = self._latest
            if latest is None or latest.experience is not experience or not self._latest_is_next:
                latest = self._fit(experience, self._acted_on)
            self._acted_on, self._latest = latest, latest if latest.experience is experience else self._latest
        return self._acted_on

    def _fit(self, experience: Experience, last: Fit | None) -> Fit:
        """A new model or, if none can be made, the `last` one."""
        # A search that went on from a mistake would keep terms that no corrected step can refute.
        start = last.world if last and last.experience is not None and experience.extends(last.experience) else None
        layout = self.declarations.layout
        try:
            credible, outliers = screened(self.declarations, experience)
            return Fit(World.learn(self.declarations, credible, start), outliers, experience)
        except np.linalg.LinAlgError as error:
            warnings.warn(f"A fit failed ({error}), so the last good model is kept.", RuntimeWarning, 4)
            nothing = layout.experience(np.zeros((0, layout.width)))
            return last or Fit(World.learn(self.declarations, nothing), [], None)

    def advise(self, experience: Experience, observation: Array, upcoming: Upcoming, acts: bool) -> Choice:
        """The decision for an observation row. Unless it `acts`, the question may be a what-if."""
        turn = self._turn
        if experience is not turn.experience:
            turn = _Turn(experience, turn.end, turn.end)
        if (key := observation.tobytes() + upcoming.key) not in turn.advice:
            self._progress = turn.start.resumed()
            turn.advice[key] = self._decide(experience, observation, upcoming), self._progress.saved()
        choice, progress = turn.advice[key]
        if acts:
            turn.start, turn.has_acted = progress, True
        turn.end = turn.start if turn.has_acted else progress
        self._turn, self._progress = turn, progress.resumed()
        return choice

    def policy(self, decision: Choice) -> Solution:
        """The policy behind a decision, as a copy that can be asked about other states without changing any advice."""
        if (solution := decision.solution) is None:
            problem = SimulatedProblem(decision.simulator, decision.situation, 1, {})
            return Solution(self._solve(problem), problem)
        try:
            return solution._replace(policy=deepcopy(solution.policy, {id(solution.problem): solution.problem}))
        except (TypeError, RuntimeError):  # It holds something that cannot be copied, such as a lock.
            return self.policy(decision._replace(solution=None))

    def _is_current(self, fit: Fit, experience: Experience) -> bool:
        """A long episode's model takes in steps in batches, so that a step's cost does not grow with their number."""
        last = fit.experience
        if last is None or last is experience or last.revision != experience.revision:
            return last is experience
        declarations, seen = self.declarations, experience.observed
        if self.baseline or self.constraints.safe or declarations.caps or declarations.date_columns.any():
            return False
        is_recent = len(experience) - len(last) < max(seen // _BATCHES, min(seen / _YOUNG, _BATCH))
        return is_recent and len(fit.world.experience) > 0 and not has_wild_reading(fit.world, experience)

    def problem(self, experience: Experience, observation: Array, upcoming: Upcoming) -> SimulatedProblem:
        simulator, situation, _, _ = self._situated(experience, observation, upcoming)
        return SimulatedProblem(simulator, situation, 1, {})

    def _situated(
        self, experience: Experience, observation: Array, upcoming: Upcoming
    ) -> tuple[Simulator, DecisionPoint, Array | None, np.random.Generator]:
        """With the baseline's action, and the generator of the limits."""
        elapsed = experience.observed
        usual = None if self.baseline is None else self.baseline.action(observation)
        if self._turn.experience is None:
            self.declarations.try_out(observation, self.declarations.layout.action.low, self.constraints.safe)
        seed = int(self._rng(_Stream.SIMULATOR, elapsed).integers(2**31))
        (world, outliers, *_), ahead = self.acted_on(experience), self._ahead(upcoming)
        rng = self._rng(_Stream.FEASIBLE, elapsed)
        constraints, situation = situated(self.constraints, world, experience, observation, usual, self.explores, rng)
        if not (self.baseline or constraints.has_rule or constraints.safe):  # Safeguards get the reading as it is.
            situation = situation._replace(observation=believed(world, outliers, experience, observation))
        situation = situation._replace(memory=world.memory(experience, observation))
        simulator = Simulator(world, constraints, self.horizon, self.discount, seed, upcoming=ahead)
        return simulator, situation, usual, rng

    def _decide(self, experience: Experience, observation: Array, upcoming: Upcoming) -> Choice:
        simulator, situation, usual, rng = self._situated(experience, observation, upcoming)
        simulator, world, elapsed = fined(simulator, situation, rng), simulator.world, situation.elapsed
        if self.baseline is None or usual is None:
            action, solution = self._proposal(simulator, situation)
            trial = solution is None
        elif self.baseline.holds(world, situation.observation):
            action, solution, trial = usual, None, False
        else:
            proposal, solution = self._proposal(simulator, situation)
            rng = self._rng(_Stream.BASELINE, elapsed)
            action, trial = self.baseline.choose(simulator, situation, usual, proposal, self.explores, rng)
        action = shielded(simulator, situation, simulator.permitted(situation, action[None])[0], usual, rng)
        self.constraints.warn_if_overridden(action, situation.last_action)
        if self._turn.experience is None or elapsed.bit_count() == 1:  # Such faults last, so a rare look finds them.
            check_dates(world, observation)
            check_clipping(world, situation.observation, action)
        return Choice(action, trial, usual, simulator, situation, solution)

    def _ahead(self, upcoming: Upcoming) -> Upcoming | None:
        """`None` for an agent that has no use for it, whose states then need not count their steps."""
        if upcoming and not (self._progress.was_told_ahead or self.declarations.given):
            # From now on states are one number longer, so what the subsolver has kept no longer fits.
            self._progress = Progress(was_told_ahead=True)
        return upcoming if self._progress.was_told_ahead or self.declarations.given else None

    def _proposal(self, simulator: Simulator, situation: DecisionPoint) -> tuple[Array, Solution | None]:
        """An exploring action if one is due, or else the policy's, with that policy."""
        layout, solution = self.declarations.layout.action, self._progress.solution
        outlook = self._outlook(simulator, situation)
        if (exploring := self.exploration.action(outlook)) is not None:
            return layout.adopt(exploring, "The exploration's action"), None
        if not outlook.trained:
            return opening_action(outlook, opening_length(outlook)), None
        given = situation.observation[self.declarations.given_columns].tobytes()
        premises = simulator.world.experience.revision, given, simulator.upcoming.key if simulator.upcoming else b""
        if solution is None or situation.elapsed >= solution.expires or solution.premises != premises:
            problem = self._problem(outlook)
            expires, optimistic = situation.elapsed + outlook.problem.serves, problem is not outlook.problem
            solution = Solution(self._solve(problem), problem, expires, premises, optimistic)
        action = solution.action(situation, layout)
        self._progress.solution = solution
        return action, solution

    def _outlook(self, simulator: Simulator, situation: DecisionPoint) -> Outlook:
        world, experience = simulator.world, simulator.world.experience
        serves = int(min(steps_served(self.replan, situation.elapsed + 1), simulator.steps_left(situation)))
        if simulator.upcoming or self.declarations.date_columns.any():  # Tomorrow's premises will be others.
            serves = 1
        return Outlook(
            problem=SimulatedProblem(simulator, situation, serves, self._progress.memory),
            rng=self._rng(_Stream.EXPLORATION, situation.elapsed),
            elapsed=situation.elapsed,
            trained=not world.untrained,
            outputs=len(world.output_sd),
            observations=_read_only(experience.observations[experience.acted]),
            actions=_read_only(experience.actions[experience.acted]),
            rewards=_read_only(experience.rewards[experience.acted]),
            learned=~(self.declarations.known_columns | world.clocks.ticking),
            learns_from_actions=world.learns_from_actions,
            learns_reward=not self.declarations.knows_reward,
            can_end=world.can_end,
            ends=partial(simulator.ends, situation),
            has_baseline=self.baseline is not None,
        )

    def _problem(self, outlook: Outlook) -> SimulatedProblem:
        problem = self.exploration.problem(outlook)
        if not isinstance(problem, SimulatedProblem):
            raise TypeError(
                f"The exploration's problem returned {problem!r:.80}. "
                "Return outlook.problem, or outlook.problem.optimistic(...)."
            )
        return problem

    def _solve(self, problem: SimulatedProblem) -> Policy:
        policy = self.subsolver.solve(problem)
        if not callable(policy):
            raise TypeError(f"The subsolver's solve returned {policy!r:.80}. Return a function, state -> action.")
        return policy

    def _rng(self, stream: _Stream, elapsed: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seeds.entropy, spawn_key=(stream, elapsed)))


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view

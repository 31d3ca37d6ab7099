"""The agent: two spaces in, one action at a time out."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from operator import attrgetter
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ondemand_agent.acting.baseline import Baseline
from ondemand_agent.acting.controller import Controller
from ondemand_agent.acting.decision import Choice
from ondemand_agent.acting.explanation import Explanation, explain
from ondemand_agent.acting.exploration import Exploration, Greedy
from ondemand_agent.acting.forecast import Forecast, forecast
from ondemand_agent.acting.misuse import check_memory
from ondemand_agent.acting.oddities import OddStep, odd_steps
from ondemand_agent.acting.optimism import Optimistic
from ondemand_agent.acting.replanning import TrustFactor
from ondemand_agent.checks import check_count, check_methods, check_number, check_type
from ondemand_agent.data.experience import Experience, StepLayout
from ondemand_agent.data.record import Record
from ondemand_agent.data.step import Step
from ondemand_agent.model.declarations import Declarations, Transition
from ondemand_agent.model.knowledge import Known, Learned
from ondemand_agent.model.outliers import credible_dates
from ondemand_agent.planning.limits import Constraints, Limits
from ondemand_agent.planning.planner import Planner
from ondemand_agent.planning.problem import SimulatedProblem, Subsolver
from ondemand_agent.planning.upcoming import Upcoming
from ondemand_agent.threads import one_blas_thread

_OPTIMISTIC = Optimistic()
_ENDLESS_DISCOUNT = 0.95


class OnDemandAgent:
    """Learns a model of the world from its one live episode, and acts on it.

    Args:
        observation_space: A `Multiset`, `Box`, `Discrete`, `MultiDiscrete` or `MultiBinary`, or a `Dict` of them.
        action_space: Any of those but a `Multiset`, and bounded.
        horizon: How many steps will be observed in all, or `None` for no known end.
        discount: The weight of each next reward; by default 1 with a horizon, and 0.95 without.
        transition: `Known`, `Given` or `Learned` for the whole observation, or a dict of them by block name.
            Blocks not named are learned.
        reward: `Known`, or `Learned` as it is by default.
        termination: `Known`, or `Learned` as it is by default, from the steps and history that ended.
        subsolver: Anything with `solve(problem) -> policy`; by default `Planner()`.
        exploration: `Optimistic()`, `EpsilonGreedy()`, a rule of your own, or `None` for none.
        replan: How long a policy serves; by default `TrustFactor(longest=4)`, and `longest=2` for a `Planner`.
        limits: What `act` may never return.
        baseline: The rule in use today, `observation -> action`, followed until the model knows better.
        journal: The path of a file that keeps every observed step. An existing one is resumed.
        seed: The same seed and the same calls give the same actions.
        memory: How many earlier steps the default model may draw on. `None` lets the evidence choose, and 0 is none.
    """

    def __init__(
        self,
        observation_space: gym.Space,
        action_space: gym.Space,
        *,
        horizon: int | None = None,
        discount: float | None = None,
        transition: Transition = None,
        reward: Known | Learned | None = None,
        termination: Known | Learned | None = None,
        subsolver: Subsolver | None = None,
        exploration: Exploration | None = _OPTIMISTIC,
        replan: TrustFactor | None = None,
        limits: Limits | None = None,
        baseline: Callable[[Any], Any] | None = None,
        journal: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        memory: int | None = None,
    ) -> None:
        check_count("memory", memory, least=0)
        check_count("horizon", horizon)
        check_count("seed", seed, least=0)
        if discount is None:
            discount = _ENDLESS_DISCOUNT if horizon is None else 1.0
        check_number("discount", discount, 0, 1)
        if exploration is not None:
            check_methods("exploration", exploration, ["action", "problem"], "Optimistic(), EpsilonGreedy(), None")
        check_type("replan", replan, TrustFactor, "TrustFactor(growth, longest)")
        check_type("limits", limits, Limits, "Limits(max_change, allowed, safe, risk)")
        self._horizon = None if horizon is None else int(horizon)
        self._layout = StepLayout(observation_space, action_space)
        subsolver = _checked(Planner() if subsolver is None else subsolver, self._layout)
        declarations = Declarations(self._layout, transition, reward, termination, memory)
        check_memory(declarations, memory)
        self._controller = Controller(
            declarations,
            Constraints(limits or Limits(), self._layout, declarations.estimated),
            subsolver,
            Greedy() if exploration is None else exploration,
            exploration is not None,
            replan or TrustFactor(longest=2 if isinstance(subsolver, Planner) else 4),
            None if baseline is None else Baseline(baseline, self._layout),
            self._horizon,
            float(discount),
            np.random.SeedSequence(seed),
        )
        dates = partial(credible_dates, declarations) if declarations.date_columns.any() else None
        # Last, so that a refused argument leaves no file.
        self._record = Record(self._layout, journal, declarations.gaps, dates)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The observed steps, in order. History from `learn_from` is not among them."""
        return tuple(map(self._layout.step, self._record.observed()))

    def act(self, observation: Any, upcoming: Iterable[Mapping[str, Any]] | None = None) -> Any:
        """Advise an element of the action space; the same one if asked again.

        `upcoming` has a dict for each of the following steps, of its `Given` blocks. A block that is left out keeps
        its value, as all do after the last dict. The key "action" fixes that step's decision, as already made.

        Raises:
            RuntimeError: The episode has terminated or reached its horizon.
            ValueError: The observation is not in its space, or the limits permit no action, which is a `NoActionError`.
        """
        return self._layout.action.element(self._decide(observation, upcoming, "act")[0].action)

    def explain(self, observation: Any, upcoming: Iterable[Mapping[str, Any]] | None = None) -> Explanation:
        """`act`'s `.action`, with its `.kind`, `.low`, `.high`, `.gain`, `.plan` and `.drivers`.

        It raises as `act` does. Asking for it in place of `act`, or as well, changes no later advice. Nor does a
        what-if, in a step that has an `act`, unless a subsolver other than `Planner` learns from it.
        """
        decision, listed = self._decide(observation, upcoming, "explain")
        with one_blas_thread():
            return explain(decision, self._controller, listed)

    def problem(self, observation: Any, upcoming: Iterable[Mapping[str, Any]] | None = None) -> SimulatedProblem:
        """The world as it is believed to be from this observation on, without optimism, to try plans of your own."""
        with one_blas_thread():
            return self._controller.problem(*self._present(observation, upcoming, "problem"))

    def _decide(self, observation: Any, upcoming: Any, caller: str) -> tuple[Choice, int]:
        """The decision, and how many steps `upcoming` lists."""
        experience, row, ahead = self._present(observation, upcoming, caller)
        with one_blas_thread():
            return self._controller.advise(experience, row, ahead, acts=caller == "act"), ahead.listed

    def _present(self, observation: Any, upcoming: Any, caller: str) -> tuple[Experience, np.ndarray, Upcoming]:
        experience = self._record.experience()
        if reason := ending(self._record, self._horizon):
            raise RuntimeError(f"The episode is over: {reason}")
        row = _read(self._record.present, observation, f"{caller} at step {experience.observed}")
        return experience, row, Upcoming.read(upcoming, self._controller.declarations, experience.observed)

    def observe(
        self,
        observation: Any,
        action: Any,
        reward: Any,
        next_observation: Any,
        terminated: bool = False,
        *,
        key: Any = None,
        replace: bool = False,
    ) -> None:
        """Record a step with the action really taken, and use up one step of the horizon.

        With a journal, it returns only once the step is safe on disk. A `key`, such as a date, makes a
        retry harmless: the same key and content is a no-op, and other content raises unless `replace=True`.
        Where a block is declared with `gaps=True` and the reward is `Known`, the reward may be `None`.
        """
        self._record.observe(Step(observation, action, reward, next_observation, terminated), key, replace)

    def learn_from(self, steps: Iterable[Step]) -> None:
        """Add past steps, which use no horizon and are not journalled. If one is refused, none is added.

        An `action` or a `reward` of `None` trains the models that do not need it.
        """
        self._record.add_history(steps)

    def forecast(self, observation: Any, action: Any, level: float = 0.9) -> Forecast:
        """The `.reward` and `.next_observation` to expect, each with a `.mean`, a `.low` and a `.high`.

        The interval is central, holds the outcome with probability `level`, and is free of optimism.

        Raises:
            RuntimeError: There is nothing to learn from yet.
        """
        if not isinstance(level, Real) or not 0 < float(level) < 1:
            raise ValueError(f"level must be between 0 and 1, such as 0.9, not {level!r}.")
        row = _read(self._record.present, observation, "forecast")
        action_row = _read(self._layout.action.read, action, "forecast")
        with one_blas_thread():
            world = self._controller.latest(self._record.experience()).world
            if world.untrained or not len(world.experience):
                raise RuntimeError(
                    f"There is no step to learn {' and '.join(world.untrained) or 'anything'} from yet. Call observe, "
                    "or learn_from with the actions and rewards that the models need."
                )
            state = np.append(row, world.memory(self._record.experience(), row))
            return forecast(world, state, action_row, level)

    def odd_steps(self) -> tuple[OddStep, ...]:
        """The numbers that the model discounts as likely mistakes, in the order of their steps, history included.

        Each has its `.step`, `.key`, `.observation`, `.field`, `.block`, `.coordinate`, `.value` and `.expected`.
        The record keeps them as they are, and one that later steps bear out is believed again.
        """
        experience = self._record.experience()
        with one_blas_thread():
            fit = self._controller.latest(experience)
            return odd_steps(fit.world, fit.outliers, experience, self._record.origins())

    @property
    def _internals(self) -> "Internals":
        return Internals(self._layout, self._record, self._controller, self._horizon)


class Internals(NamedTuple):
    """What `run_episode`, the plots and the command need of an agent, beyond what users are promised."""

    layout: StepLayout
    record: Record
    controller: Controller
    horizon: int | None


# The one way in from other modules. As a method it would be public, and so kept for good.
internals: Callable[[OnDemandAgent], Internals] = attrgetter("_internals")


def ending(record: Record, horizon: int | None) -> str | None:
    """Why no step is left, if none is."""
    observed = record.observed()
    if observed[:, -1].any():  # A row ends with `terminated`.
        return (
            "a step was observed with terminated=True. Correct it with replace=True if that was a mistake, "
            "or give these steps as history to a new agent, on a new journal."
        )
    if horizon is not None and len(observed) >= horizon:
        return f"its horizon of {horizon} steps is used up. Build an agent with a longer one, or with None."
    return None


def _read(reader: Callable[[Any], np.ndarray], value: Any, where: str) -> np.ndarray:
    try:
        return reader(value)
    except ValueError as error:
        raise ValueError(f"In {where}, {error}") from None


def _checked(subsolver: Any, layout: StepLayout) -> Subsolver:
    check_methods("subsolver", subsolver, ["solve"], "Planner(), SB3Subsolver(algorithm)")
    if hasattr(subsolver, "check"):
        subsolver.check(action_space=layout.action.space)
    return subsolver

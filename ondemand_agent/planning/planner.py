"""The default subsolver. It uses only the public names of `SimulatedProblem`."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ondemand_agent.checks import check_count
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.effects import SHORT_DEPTH, lasts, risky_steps, short_depth, steers, total_effect
from ondemand_agent.planning.plans import Plan
from ondemand_agent.planning.problem import Policy, SimulatedProblem
from ondemand_agent.planning.search import Search
from ondemand_agent.planning.tabular import is_tabular, value_iteration
from ondemand_agent.planning.view import FlatProblem

_LONG_DEPTH = 400
_CONTEST_DEPTH = 120
_CONTEST_GROWTH = 2
_CLEAR_GAIN = 0.01  # The share of the return by which a long plan must win, as it is searched less often.
_LONGEST_TERM = 0.1  # A plan is followed for at most this share of the steps that its model learned from.
_UNCHANGED = 0.02  # In action ranges.
_GENERATIONS = 4


@dataclass(frozen=True)
class Planner:
    """Plans `lookahead` steps ahead, takes the first, and plans again.

    With `None` it looks as far as the model shows to be worth it, up to 400 steps.
    """

    lookahead: int | None = None

    def __post_init__(self) -> None:
        check_count("lookahead", self.lookahead)

    def solve(self, problem: SimulatedProblem) -> Policy:
        """A policy that searches the problem's model from each state it is given."""
        flat = FlatProblem(problem)
        if is_tabular(flat) and not problem.steps_given:
            return value_iteration(flat, self.lookahead)
        planning: _Planning = problem.memory.setdefault(self, _Planning())
        return partial(planning.act, flat, self.lookahead or planning.choose_depth(flat))


@dataclass
class _Planning:
    """What one agent's planner keeps from step to step."""

    plan: Plan | None = None
    age: int = 0  # Steps since the plan was last searched.
    term: float = 0  # For how many steps it is followed.
    confirmed_at: Array | None = None  # The observation at which the last search agreed with the plan, if it did.
    far_sighted: bool = False
    contest_due: float = 0

    def choose_depth(self, flat: FlatProblem) -> int:
        seen, reach = flat.problem.steps_seen, _reach(flat.problem)
        # Where short plans have a reward to follow, a long one would only find the errors of a young model.
        if not lasts(flat) or (0 < seen < _CONTEST_DEPTH and steers(flat)):
            self.far_sighted = False
        elif reach > SHORT_DEPTH and seen >= self.contest_due:
            self._contest(Search(flat, flat.problem.start, min(reach, _CONTEST_DEPTH)))
            self.contest_due = min(max(seen, 1) * _CONTEST_GROWTH, math.inf if steers(flat) else seen + _CONTEST_DEPTH)
        return min(reach, _LONG_DEPTH if self.far_sighted else SHORT_DEPTH if lasts(flat) else short_depth(flat))

    def act(self, flat: FlatProblem, depth: int, state: Array) -> Any:
        search = Search(flat, np.asarray(state, dtype=float), min(depth, flat.problem.steps_left or depth))
        plan, self.age = self.plan and self.plan.advanced(search.observation, search.depth), self.age + 1
        if plan is None or search.depth == 1:
            plan = search.polished(search.best_plan(plan, 1 if search.depth == 1 else _GENERATIONS)[0])
        elif flat.problem.steps_given or not (self.age < self.term or self._at_rest(search)):
            first = plan.offsets[:1]
            plan = search.best_plan(plan, _GENERATIONS if search.feedback else _GENERATIONS // 2)[0]
            confirmed = flat.action.distance(*flat.action.in_range(np.vstack([first, plan.offsets[:1]]))) < _UNCHANGED
            # A long plan is followed for a while, so that a step costs no more on average than with a short one.
            # So is one whose feedback has just given the action that a search does.
            term = max(self.far_sighted * depth / SHORT_DEPTH, 3 if confirmed and search.feedback else 0)
            self.age, self.term = 0, min(term, _LONGEST_TERM * flat.problem.steps_seen)
            self.confirmed_at = search.observation if confirmed and search.feedback else None
        if flat.problem.steps_given and search.depth > 1 and risky_steps(flat) > 1:
            plan = search.timed(plan)
        self.plan = plan
        return flat.action.element(flat.action.in_range(plan.offsets[:1])[0])

    def _at_rest(self, search: Search) -> bool:
        """Whether the state has stayed where a search has lately agreed with the plan."""
        if self.confirmed_at is None or self.age >= min(
            search.depth / 2, _LONGEST_TERM * search.flat.problem.steps_seen
        ):
            return False
        return bool((np.abs(search.observation - self.confirmed_at) <= _UNCHANGED / 4 * search.flat.spans).all())

    def _contest(self, search: Search) -> None:
        """Plan far ahead if that earns more, in the model, than a chain of short plans does."""
        plan, far = search.best_plan(self.plan and self.plan.advanced(search.observation, search.depth), _GENERATIONS)
        near = self._chained_return(replace(search, depth=SHORT_DEPTH), search.depth)
        self.far_sighted = far - near > _CLEAR_GAIN * max(abs(near), total_effect(search.flat))
        if self.far_sighted:
            # `act` drops a plan's first step, as one that has been taken, and searches an old plan again.
            self.plan, self.age = plan._replace(offsets=np.vstack([plan.offsets[:1], plan.offsets])), _LONG_DEPTH

    def _chained_return(self, search: Search, steps: int) -> float:
        flat, plan, total = search.flat, self.plan, 0.0
        for t in range(steps):
            plan = plan and plan.advanced(search.observation, search.depth)
            if plan is None or not t % (search.depth // 2):
                plan = search.best_plan(plan, _GENERATIONS // 2)[0]
            (state,), (reward,), (ended,) = flat.step(search.state[None], flat.action.in_range(plan.offsets[:1]))
            search, total = replace(search, state=state), total + flat.problem.discount**t * reward
            if ended:
                break
        return total


def _reach(problem: SimulatedProblem) -> int:
    """The steps that count: those left, until discounting has faded them to a hundredth."""
    faded = math.log(0.01) / math.log(problem.discount) if 0 < problem.discount < 1 else problem.discount * _LONG_DEPTH
    return max(1, min(math.ceil(faded), problem.steps_left or _LONG_DEPTH))

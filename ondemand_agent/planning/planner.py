"""The default subsolver. Of a `SimulatedProblem`, it uses only the public names."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ondemand_agent.checks import check_count
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.effects import SHORT_DEPTH, effect_depth
from ondemand_agent.planning.plans import Plan
from ondemand_agent.planning.problem import Policy, SimulatedProblem, WarmStart
from ondemand_agent.planning.schedules import Schedules
from ondemand_agent.planning.search import Search
from ondemand_agent.planning.tabular import is_tabular, value_iteration
from ondemand_agent.planning.view import FlatProblem

_MOST_REACH = 400
_BUDGET = 32  # Steps of rollouts that each real step pays for. A longer plan still gets one round.
_ROUND = 8  # What a round of the search costs besides its rollout, in such steps.
_FIRST_BUDGET, _FIRST_ROUNDS, _FIRST_POLISHES = 400, 6, 3  # For a plan that has nothing to start from.
_THOROUGH = 40  # What a thorough search costs, in rounds.
_MOST_SAVED = 512  # Steps.
_REMEASURE_GROWTH = np.array([1.5, 1])  # Of the steps seen, and of those upcoming.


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
        return partial(problem.memory.setdefault(self, _Planning(self.lookahead)).act, flat)


@dataclass
class _Planning(WarmStart):
    """What one agent's planner keeps from step to step."""

    lookahead: int | None
    plan: Plan | None = None
    depth: int = 0
    measured_at: Array | int = -1  # How many steps were seen, and how many upcoming, when the depth was measured.
    scheduled: SimulatedProblem | None = None  # The one whose upcoming steps the plan was made for.
    steps_held: int = 0  # For how many more of them it serves. Its later half is blind to what lies beyond.

    def act(self, flat: FlatProblem, state: Array) -> Any:
        problem, state = flat.problem, np.asarray(state, dtype=float)
        observation, known = flat.feedback_inputs(state), np.array([problem.steps_seen, problem.steps_given])
        if (known > self.measured_at * _REMEASURE_GROWTH).any():
            reach = min(_reach(problem), max(_MOST_REACH // flat.breadth**2, SHORT_DEPTH))
            followed = self.plan and self.plan.advanced(observation, reach)
            self.depth, self.measured_at = self.lookahead or effect_depth(flat, reach, followed), known
        depth = min(self.depth, problem.steps_left or self.depth)
        plan = self.plan and self.plan.advanced(observation, depth)
        self.steps_held -= 1
        if plan is None or self.scheduled is not problem or self.steps_held < 0 or np.array_equal(state, problem.start):
            plan = self._improved(Search(flat, state, observation, depth), plan)
        self.plan = plan
        return flat.action.element(flat.action.in_range(plan.offsets[:1])[0])

    def _improved(self, search: Search, plan: Plan | None) -> Plan:
        problem, cost = search.flat.problem, search.depth + _ROUND
        # A first search draws on the budget of all the steps before it. A model that needed none is exact.
        saved = min(problem.steps_seen or _MOST_SAVED, _MOST_SAVED) * _BUDGET
        is_due = problem.steps_given or (plan is None and saved >= _THOROUGH * cost * search.flat.breadth**2)
        if is_due and search.depth * search.flat.action.width > 1:  # It takes two numbers to move an amount.
            plan = _plan_or_schedule(search, plan, warm=bool(self.scheduled))
        else:
            rounds = max(_BUDGET // cost, 1) if plan else max(_FIRST_ROUNDS // search.flat.breadth, 2)
            plan = search.polished(search.improved(plan, min(rounds, search.depth)))
        self.steps_held = search.depth - 1 - min(search.depth // 2, max(_reach(problem) - search.depth, 0))
        self.scheduled = problem if problem.steps_given and self.steps_held and not plan.gains.any() else None
        return plan


def _plan_or_schedule(search: Search, plan: Plan | None, warm: bool) -> Plan:
    """The better of the two. It is `warm` where a schedule won last time, and so is likely to again."""
    if warm:
        plan = search.improved(plan, 1)
    else:
        rounds = max(_FIRST_BUDGET // (search.depth + _ROUND), _FIRST_ROUNDS)
        plan = search.polished(search.improved(plan, rounds), _FIRST_POLISHES)
    schedule = Schedules(search.flat, search.state, search.depth, warm).better_than(plan.offsets, plan.gains)
    return plan if schedule is None else Plan(schedule, 0 * plan.gains, plan.origin)


def _reach(problem: SimulatedProblem) -> int:
    """The steps that count: those left, until discounting has faded them to a hundredth."""
    faded = math.log(0.01) / math.log(problem.discount) if 0 < problem.discount < 1 else problem.discount * _MOST_REACH
    return max(1, math.ceil(min(faded, _MOST_REACH, problem.steps_left or _MOST_REACH)))

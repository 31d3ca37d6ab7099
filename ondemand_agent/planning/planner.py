"""The default subsolver: a search over sequences of actions, repeated at every step."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ondemand_agent.checks import check_count
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.problem import Policy, SimulatedProblem
from ondemand_agent.planning.search import Search
from ondemand_agent.planning.simulator import Simulator, Situation

_DEEPEST = 20
_PAIRS = 16
_EFFECT_COVERED = 0.8
_REMEASURE_GROWTH = 1.1


@dataclass(frozen=True)
class Planner:
    """Plans `lookahead` steps ahead, takes the first, and plans again.

    With `None` it looks as far as today's action still moves the rewards, up to 20 steps.
    """

    lookahead: int | None = None

    def __post_init__(self) -> None:
        check_count("lookahead", self.lookahead)

    def solve(self, problem: SimulatedProblem) -> Policy:
        """A policy that searches the problem's model afresh from each state it is given."""
        simulator, start = problem._simulator, problem._situation
        notes: _Notes = simulator.memory.setdefault(self, _Notes())
        steps = len(simulator.world.experience)
        if self.lookahead is None and steps >= notes.measured_at * _REMEASURE_GROWTH:
            notes.depth, notes.measured_at = measure_depth(simulator, start), max(steps, 1)
        return partial(_plan, problem, self.lookahead or notes.depth, notes)


@dataclass
class _Notes:
    depth: int = 1
    measured_at: int = 0
    plan: Array | None = None


def _plan(problem: SimulatedProblem, depth: int, notes: _Notes, state: Array) -> object:
    """The first action of the best plan from `state`."""
    simulator = problem._simulator
    (observation,), (elapsed,), (last,) = problem._codec.decode(np.asarray(state, dtype=float)[None])
    rng = np.random.default_rng([simulator.seed, int(elapsed)])
    hints = np.vstack([problem._situation.feasible, simulator.world.experience.actions_taken[-1:]])
    situation = Situation(
        observation, int(elapsed), last, simulator.constraints.feasible_points(observation, last, hints, rng)
    )
    search = Search(simulator, situation, int(max(1, min(depth, simulator.steps_left(situation)))), rng)
    notes.plan = search.best_plan(notes.plan)
    return simulator.layout.action.element(notes.plan[0])


def measure_depth(simulator: Simulator, situation: Situation) -> int:
    """How many steps hold most of the first action's effect on the rewards, between plans that differ only in it."""
    layout, rng = simulator.layout.action, np.random.default_rng(simulator.seed)
    depth = int(min(_DEEPEST, simulator.steps_left(situation)))
    plans = np.tile(layout.sample(rng, _PAIRS * depth).reshape(_PAIRS, depth, -1), (2, 1, 1))
    plans[:_PAIRS, 0] = layout.sample(rng, _PAIRS)
    rewards = replace(simulator, worth=None).rollout(situation, plans, Search.chances(simulator, depth, _PAIRS))[1]
    effect = np.cumsum(np.abs(rewards[:_PAIRS] - rewards[_PAIRS:]).mean(axis=0))
    if not effect[-1]:
        return depth
    delay = int(np.searchsorted(effect, _EFFECT_COVERED * effect[-1]))
    # A plan's last actions are short-sighted, and in a short plan they bend the first one too.
    return min(depth, 1 + 4 * delay)

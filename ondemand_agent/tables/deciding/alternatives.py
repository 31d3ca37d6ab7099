"""What other decisions today would earn, with the rest of the plan as advised."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ondemand_agent import SimulatedProblem
from ondemand_agent.tables.deciding.bounds import Bounds
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.reading.periods import Array

_CURVE_POINTS, _BETTER_POINTS = 25, 13
_NEARBY = np.array([0.96, 0.98, 1, 1.02, 1.04])  # The curve bends most at the advice.
_SCENARIOS, _BETTER_SCENARIOS, _ROUGH_SCENARIOS = 256, 96, 12


@dataclass(frozen=True, eq=False)
class Alternatives:
    situation: Situation
    plan: Sequence[Mapping[str, Any]]  # Each period's actions.
    problem_of: Callable[[Situation], SimulatedProblem]

    @cached_property
    def problem(self) -> SimulatedProblem:
        return self.problem_of(self.situation)

    def curve(self, name: str) -> tuple[Array, Array]:
        """Values of one decision, and the objective to expect of each over the plan."""
        if self.situation.lacking or not np.isnan(self.situation.bounds[name].fixed[0]):
            return np.zeros(0), np.zeros(0)
        grid, low, high, *_ = self._searched[name]
        low, high, best = low[0], high[0], np.clip(np.rint(self.plan[0][name] / grid.parts), low[0], high[0])
        if not grid.choices and best > 0:  # The range that is permitted may dwarf the one that matters.
            high = min(high, best + max(best, _CURVE_POINTS // 2))
        spread = np.linspace(low, high, max(_CURVE_POINTS, len(grid.choices)))
        positions = np.unique(np.rint([*spread, *best * _NEARBY]).clip(low, high))
        kept, returns = self.weigh({name: grid.value(positions)})
        return grid.value(positions[kept]), self.situation.record.roles.sign * returns[kept]

    def better(
        self, decisions: Mapping[str, float], ranges: Mapping[str, tuple[float, float]], margin: float
    ) -> dict[str, float] | None:
        """The best move of one of the `decisions` within its range, if that gains more than the `margin`."""
        options = [dict(decisions)]
        for name, (low, high) in ranges.items():
            grid = self.situation.bounds[name].grid
            positions = np.linspace(grid.position(low), grid.position(high), _BETTER_POINTS * (low != high))
            options += [{**decisions, name: float(value)} for value in grid.value(np.unique(np.rint(positions)))]
        if len(options) == 1:
            return None
        columns = {name: np.array([option[name] for option in options]) for name in decisions}
        kept, returns = self.weigh(columns, _BETTER_SCENARIOS)
        gains = np.where(kept, returns - returns[0], 0)
        return options[int(gains.argmax())] if gains.max() > margin else None

    def weigh(self, options: Mapping[str, Array], scenarios: int = _SCENARIOS) -> tuple[Array, Array]:
        """Which of today's options (n,) are permitted, and the plan's return with each; NaN without a model."""
        count = len(next(iter(options.values())))
        if self.situation.lacking:
            return np.ones(count, bool), np.full(count, np.nan)
        plans, kept = self.plans(count), np.ones(count, bool)
        for name, values in options.items():
            grid, low, high, fixed, _ = self._searched[name]
            plans[name][:, 0], positions = grid.action(values), np.rint(grid.position(values))
            kept &= ((low[0] <= positions) & (positions <= high[0])) | (values == fixed[0])
        firsts = {name: plan[:, 0] for name, plan in plans.items()}
        for name, action in self.problem.permitted(self.problem.start, firsts).items():
            kept &= firsts[name] == action
        return kept, self.returns(plans, self.situation, scenarios)

    def plans(self, count: int) -> dict[str, Array]:
        """Copies of the advised plan."""
        return {name: np.tile([step[name] for step in self.plan], (count, 1)) for name in self.situation.bounds}

    def returns(self, plans: Mapping[str, Array], situation: Situation, scenarios: int = _ROUGH_SCENARIOS) -> Array:
        """In a situation that may have other columns."""
        problem = self.problem if situation is self.situation else self.problem_of(situation)
        rewards = problem.rollout(problem.start, plans, scenarios=scenarios)
        return rewards @ problem.discount ** np.arange(rewards.shape[1])

    @cached_property
    def _searched(self) -> dict[str, Bounds]:
        """The bounds, with each lever's kept to the agent's trust region."""
        bounds = dict(self.situation.bounds)
        for name, low, high in zip(sorted(bounds), *self.problem.action_range, strict=True):
            if name in self.situation.record.roles.levers and not (grid := bounds[name].grid).is_text:
                bounds[name] = bounds[name].within(np.floor(low / grid.parts), np.ceil(high / grid.parts))
        return bounds

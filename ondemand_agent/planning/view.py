"""A simulated problem on flat rows, which is how the planner's searches see it."""

from functools import cached_property

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array, SpaceLayout
from ondemand_agent.planning.problem import SimulatedProblem

_MOST_GAINS = 1024
_NARROW = 48
_SCENARIOS = 8


class FlatProblem:
    def __init__(self, problem: SimulatedProblem) -> None:
        if FlatProblem not in problem.memory:
            layouts = SpaceLayout(problem.observation_space, "observation"), ActionLayout(problem.action_space)
            problem.memory[FlatProblem] = layouts
        self.problem = problem
        self.observation: SpaceLayout = problem.memory[FlatProblem][0]
        self.action: ActionLayout = problem.memory[FlatProblem][1]
        self.action.set_range(*problem.action_range)

    @cached_property
    def breadth(self) -> int:
        """About how many times a narrow problem's cost a simulated step has. Searches shrink by as much."""
        return 1 + (len(self.observation.feature_columns) + len(self.action.feature_columns)) // _NARROW

    @property
    def scenarios(self) -> int:
        """How many a long plan meets."""
        return max(_SCENARIOS // self.breadth // 2, 1) * 2

    @cached_property
    def spans(self) -> Array:
        """The range (observation width,) of each number that states from -1 to 1 stand for."""
        return (
            np.ptp(self.observations(np.outer([-1, 1], np.ones(len(self.problem.start)))), axis=0)
            + self.observation.categorical
        )

    def feedback_inputs(self, state: Array) -> Array:
        """The numbers that a plan's feedback acts on: the observation, unless the gains would be too many."""
        is_wide = self.action.width * self.observation.width > _MOST_GAINS
        return np.zeros(0) if is_wide else self.observations(state[None])[0]

    def observations(self, states: Array) -> Array:
        return self.observation.rows(self.problem.observations(states), len(states))

    def states(self, observations: Array) -> Array:
        return self.problem.states(self.observation.batch(observations, self.observation.blocks))

    def step(self, states: Array, actions: Array, rng: np.random.Generator | None = None) -> tuple[Array, Array, Array]:
        return self.problem.step(states, self.action.unflattened(actions), rng)

    def permitted(self, state: Array, actions: Array) -> Array:
        return self.action.rows(self.problem.permitted(state, self.action.unflattened(actions)), len(actions))

    def rewards(self, state: Array, plans: Array, gains: Array | None = None, scenarios: int | None = None) -> Array:
        """The discounted rewards (n, depth) of plans (n, depth, width)."""
        gains = gains if gains is not None and gains.any() else None
        rewards = self.problem.rollout(state, self.action.unflattened(plans), gains=gains, scenarios=scenarios)
        return rewards * self.problem.discount ** np.arange(plans.shape[1])

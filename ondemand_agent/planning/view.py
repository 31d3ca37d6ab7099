"""A simulated problem on flat rows, which is how the planner's searches see it."""

from functools import cached_property

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array, Layout
from ondemand_agent.planning.problem import SimulatedProblem


class FlatProblem:
    def __init__(self, problem: SimulatedProblem) -> None:
        if FlatProblem not in problem.memory:
            layouts = Layout(problem.observation_space, "observation"), ActionLayout(problem.action_space)
            problem.memory[FlatProblem] = layouts
        self.problem = problem
        self.observation: Layout = problem.memory[FlatProblem][0]
        self.action: ActionLayout = problem.memory[FlatProblem][1]
        self.action.set_range(*problem.action_range)

    @cached_property
    def spans(self) -> Array:
        """The range (observation width,) of each number that states from -1 to 1 stand for."""
        axes = np.eye(len(self.problem.start))
        return np.ptp(self.observations(np.vstack([axes, -axes])), axis=0)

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

"""The problem that a subsolver is handed."""

from collections.abc import Callable
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.sampling import AVERAGE, Independent
from ondemand_agent.planning.simulator import Simulator, Situation
from ondemand_agent.planning.states import StateCodec

Policy = Callable[[Array], Any]

_NEGLIGIBLE = 0.01  # With no horizon, a simulated episode is cut off once discounting has left this much.
_LONGEST_EPISODE = 1000


class SimulatedProblem:
    """The world as the agent now believes it to be, starting from the real situation. The agent builds these.

    Attributes:
        state_space: A flat, scaled `Box`, the same in every problem of one agent. Its layout is private.
        action_space: The user's action space.
        start: The present state.
        steps_left: How many steps remain from `start`, or `None` for no known end.
        discount: The weight of each next reward.
    """

    def __init__(self, _simulator: Simulator, _situation: Situation, _serves: int) -> None:
        self._serves = _serves  # How many real steps the policy will be used for.
        self._simulator = _simulator
        self._situation = _situation
        self._codec = StateCodec(_simulator, _situation)
        self.state_space: gym.spaces.Box = self._codec.space
        self.action_space: gym.Space = _simulator.layout.action.space
        self.start: Array = self._codec.state(_situation)
        self.steps_left: int | None = None if _simulator.horizon is None else _simulator.horizon - _situation.elapsed
        self.discount: float = _simulator.discount

    def step(self, states: Array, actions: Any, rng: np.random.Generator | None = None) -> tuple[Array, Array, Array]:
        """Take one step from each state, with optimism and limits applied.

        Args:
            states: Shape (n, size).
            actions: n of the user's actions along a leading axis; for a `Dict`, a dict of such arrays.
            rng: The source of chance, or `None` for the mean step.

        Returns:
            The next states (n, size), the rewards (n,), and which steps terminated (n,).
        """
        simulator, states = self._simulator, np.asarray(states, dtype=float)
        if states.shape[1:] != self.start.shape or not np.isfinite(states).all():
            raise ValueError(
                f"states must be finite and of shape (n, {len(self.start)}), not {states.shape}. "
                "For one state, pass state[None]."
            )
        observations, elapsed, last = self._codec.decode(states)
        rows = simulator.layout.action.clip(simulator.layout.action.rows(actions, len(states)))
        rows = simulator.constraints.repair(observations, rows, last, self._situation.feasible)
        outcome = simulator.step(observations, rows, AVERAGE if rng is None else Independent(rng))
        terminated = outcome.terminated | (elapsed + 1 >= (simulator.horizon or np.inf))
        return self._codec.encode(outcome.following, elapsed + 1, rows), outcome.rewards, terminated

    def as_env(self) -> gym.Env:
        """The problem as a Gymnasium environment, whose every episode begins at `start`."""
        return _SimulatedEnv(self)


class Subsolver(Protocol):
    """Anything that turns a problem into a policy, which maps one state to one action."""

    def solve(self, problem: SimulatedProblem, /) -> Policy: ...


class _SimulatedEnv(gym.Env):
    def __init__(self, problem: SimulatedProblem) -> None:
        self.observation_space = problem.state_space
        self.action_space = problem.action_space
        self.np_random = np.random.default_rng(problem._simulator.seed)
        self._problem = problem
        self._state = problem.start
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict]:
        super().reset(seed=seed)
        self._state, self._steps = self._problem.start, 0
        return self._state.copy(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict]:
        problem, layout = self._problem, self._problem._simulator.layout.action
        actions = layout.batch(layout.adopt(action, "The subsolver")[None])
        states, rewards, terminated = problem.step(self._state[None], actions, self.np_random)
        self._state, self._steps = states[0], self._steps + 1
        faded = problem.discount**self._steps < _NEGLIGIBLE or self._steps >= _LONGEST_EPISODE
        truncated = problem.steps_left is None and faded and not terminated[0]
        return self._state.copy(), float(rewards[0]), bool(terminated[0]), truncated, {}

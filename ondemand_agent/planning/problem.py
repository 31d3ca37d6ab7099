"""The problem that a subsolver is handed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from ondemand_agent.checks import check_count, check_number
from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.model.sampling import AVERAGE, Independent
from ondemand_agent.planning.simulator import Bonus, DecisionPoint, Simulator
from ondemand_agent.planning.states import StateCodec

Policy = Callable[[Array], Any]

_NEGLIGIBLE = 0.01  # With no horizon, a simulated episode is cut off once discounting has left this much.
_LONGEST_EPISODE = 1000


class SimulatedProblem:
    """The world as the agent now believes it to be, starting from the real situation. The agent builds these.

    Attributes:
        observation_space: The user's observation space.
        action_space: The user's action space.
        action_range: The lowest and highest flat action to search: the bounds, unless one stands in for infinity
            or a trust region lies within them.
        steps_left: How many steps remain from `start`, or `None` for no known end.
        discount: The weight of each next reward.
        steps_seen: How many steps the model has learned from, history included.
        learns_transition: Whether any part of the transition is learned, and so may be wrong about the far future.
        steps_given: How many steps after `start` the user's `upcoming` describes. If any, what an action leads to
            depends on the state's step as well as on its observation.
        serves: For how many real steps the policy will be used.
        seed: For a subsolver's own generators. It follows from the agent's seed and the step.
        memory: A dict that lasts as long as the agent, in which a subsolver keeps what it needs between solves.
    """

    def __init__(
        self,
        _simulator: Simulator,
        _situation: DecisionPoint,
        _serves: int,
        _memory: dict[Any, Any],
        _codec: StateCodec | None = None,
    ) -> None:
        self._simulator, self._situation, self._inherited_codec = _simulator, _situation, _codec
        self._layout = _simulator.layout
        self._visited = b"", _situation  # The last other state asked about, as a search asks many times.
        self.observation_space: gym.Space = self._layout.observation.space
        self.action_space: gym.Space = self._layout.action.space
        self.action_range: tuple[Array, Array] = _simulator.constraints.action_range
        self.steps_left: int | None = None if _simulator.horizon is None else _simulator.horizon - _situation.elapsed
        self.discount: float = _simulator.discount
        self.steps_seen: int = len(_simulator.world.experience)
        self.learns_transition: bool = bool(_simulator.world.flat)
        self.steps_given: int = len(_simulator.upcoming or ())
        self.serves: int = _serves
        self.seed: int = _simulator.seed
        self.memory: dict[Any, Any] = _memory

    @property
    def state_space(self) -> gym.spaces.Box:
        """A flat, scaled `Box`, the same in every problem that shares a `memory`. Its layout is private."""
        return self._codec.space

    @cached_property
    def start(self) -> Array:
        """The present state."""
        return self._codec.state(self._situation)

    def step(
        self, states: Array, actions: Any, rng: np.random.Generator | None = None, *, optimism: bool = True
    ) -> tuple[Array, Array, Array]:
        """Take one step from each state, with the limits applied.

        Args:
            states: Shape (n, size).
            actions: n of the user's actions along a leading axis; for a `Dict`, a dict of such arrays.
            rng: The source of chance, or `None` for the mean step.
            optimism: Whether the exploration's shifts and bonus apply.

        Returns:
            The next states (n, size), the rewards (n,), and which steps terminated (n,).
        """
        simulator = self._simulating(optimism)
        observations, elapsed, last = self._decode(states)
        rows = self._layout.action.clip(self._layout.action.rows(actions, len(observations)))
        rows = simulator.taken(observations, rows, last, self._situation.feasible, elapsed)
        ages = np.maximum(elapsed - self._situation.elapsed - self.serves + 1, 0)[:, None]
        chance = AVERAGE if rng is None else Independent(rng)
        following, rewards, hazards = simulator.step(observations, rows, chance, ages, elapsed)
        ended = hazards > (0.5 if rng is None or not simulator.world.can_end else rng.random(len(rows)))
        terminated = ended | (elapsed + 1 >= (simulator.horizon or np.inf))
        return self._codec.encode(following, elapsed + 1, rows), rewards, terminated

    def rollout(
        self,
        state: Array,
        plans: Any,
        *,
        scenarios: int | None = None,
        gains: Array | None = None,
        optimism: bool = True,
    ) -> Array:
        """Follow each of n plans from one state, with the limits applied.

        Args:
            state: Shape (size,).
            plans: Actions of shape (n, depth, *action shape); for a `Dict`, a dict of such arrays.
            scenarios: Over how many sampled futures to average, which all plans share. `None` follows the mean.
            gains: Linear feedback, (n, action width, observation width): each action is its plan's, plus
                `gains @ (observation - first observation)`, on flat rows. The sum is rounded, and clipped
                to `action_range`.
            optimism: Whether the exploration's shifts and bonus apply.

        Returns:
            The rewards (n, depth), undiscounted, each times the chance that the episode has not ended before it.
        """
        check_count("scenarios", scenarios)
        rows = self._layout.action.plans(plans)
        wanted = (len(rows), self._layout.action.width, self._layout.observation.width)
        if gains is not None and np.shape(gains) != wanted:
            raise ValueError(f"gains has shape {np.shape(gains)}. Give it shape {wanted}: a matrix for each plan.")
        simulator = self._simulating(optimism)
        return simulator.rollout(self._situation_at(state), rows, gains, scenarios)

    def permitted(self, state: Array, actions: Any) -> Any:
        """A batch of actions as the limits leave them in one state."""
        layout = self._layout.action
        rows = layout.clip(layout.rows(actions, layout.batch_size(actions)))
        return layout.batch(self._simulator.permitted(self._situation_at(state), rows))

    def observations(self, states: Array) -> Any:
        """The user's observations for states (n, size), as a batch. Learned counts may be fractions."""
        return self._layout.observation.batch(self._decode(states)[0], self._simulator.world.declarations.estimated)

    def states(self, observations: Any) -> Array:
        """The states (n, size) that would be the `start`, had each of a batch of observations been the present one."""
        layout, situation = self._layout.observation, self._situation
        rows = layout.rows(observations, count := layout.batch_size(observations))
        rows = np.hstack([rows, np.tile(situation.memory, (count, 1))])
        return self._codec.encode(rows, np.full(count, situation.elapsed), np.tile(situation.last_action, (count, 1)))

    def optimistic(
        self, *, shifts: Array | None = None, bonus: Bonus | None = None, fade: float = 1.0, teachable: bool = False
    ) -> "SimulatedProblem":
        """This problem with an exploration's optimism, in place of any that it has.

        Args:
            shifts: By how many of its epistemic sds each learned output is moved, the reward last: (outputs,).
                For a `rollout` it may have a row for each plan.
            bonus: `(observations, actions, sds) -> (n,)`, added to each reward. It gets flat rows, and the
                epistemic sds (n, outputs).
            fade: The share of the shifts that is left after each further step of a plan.
            teachable: Whether a transition's sds count only as far as an action can lessen them.
        """
        check_number("fade", fade, 0, 1)
        outputs = len(self._simulator.world.output_sd)
        if shifts is not None and (np.shape(shifts)[-1:] != (outputs,) or not np.isfinite(shifts).all()):
            raise ValueError(f"shifts cannot be {shifts!r:.80}. Give finite numbers of shape ({outputs},).")
        simulator = replace(
            self._simulator,
            shifts=np.atleast_2d(shifts) if shifts is not None and np.any(shifts) else None,
            bonus=bonus,
            fade=fade,
            teachable=teachable,
        )
        return SimulatedProblem(simulator, self._situation, self.serves, self.memory, self._codec)

    def as_env(self) -> gym.Env:
        """The problem as a Gymnasium environment, whose every episode begins at `start`."""
        return _SimulatedEnv(self, self._layout.action)

    @cached_property
    def _codec(self) -> StateCodec:
        return self._inherited_codec or StateCodec(self._simulator, self._situation)

    def _simulating(self, optimism: bool) -> Simulator:
        if untrained := self._simulator.world.untrained:
            raise RuntimeError(
                f"There is no step to learn {' and '.join(untrained)} from yet. Wait for outlook.trained."
            )
        return self._simulator if optimism else replace(self._simulator, shifts=None, bonus=None)

    def _decode(self, states: Array) -> tuple[Array, Array, Array]:
        states = np.asarray(states, dtype=float)
        if states.shape[1:] != self.start.shape or not np.isfinite(states).all():
            raise ValueError(
                f"states must be finite and of shape (n, {len(self.start)}), not {states.shape}. "
                "For one state, pass state[None]."
            )
        return self._codec.decode(states)

    def _situation_at(self, state: Array) -> DecisionPoint:
        if np.shape(state) != self.start.shape:
            raise ValueError(
                f"state has shape {np.shape(state)}. Give one of shape {self.start.shape}, from start or states()."
            )
        if np.array_equal(state, self.start):
            return self._situation
        if (key := np.asarray(state).tobytes()) != self._visited[0]:
            (row,), (elapsed,), (last,) = self._decode(np.asarray(state)[None])
            observation, memory = np.split(row, [self._layout.observation.width])
            rng, hints = np.random.default_rng(self.seed), self._situation.feasible
            feasible = self._simulator.constraints.feasible_points(observation, last, hints, rng)
            self._visited = key, DecisionPoint(observation, int(elapsed), last, feasible, memory)
        return self._visited[1]


# For the agent, which shows a policy later situations. As an attribute it would be public.
codec_of: Callable[[SimulatedProblem], StateCodec] = attrgetter("_codec")


class WarmStart:
    """An entry of `memory` that is put back after a what-if question. Its fields are replaced, and never altered."""


class Subsolver(Protocol):
    """Anything that turns a problem into a policy, which maps one state to one action."""

    def solve(self, problem: SimulatedProblem, /) -> Policy: ...


class _SimulatedEnv(gym.Env):
    def __init__(self, problem: SimulatedProblem, layout: ActionLayout) -> None:
        self._layout = layout
        self.observation_space = problem.state_space
        self.action_space = problem.action_space
        self.np_random = np.random.default_rng(problem.seed)
        self._problem = problem
        self._state = problem.start
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict]:
        super().reset(seed=seed)
        self._state, self._steps = self._problem.start, 0
        return self._state.copy(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict]:
        problem, layout = self._problem, self._layout
        actions = layout.batch(layout.adopt(action, "The subsolver")[None])
        states, rewards, terminated = problem.step(self._state[None], actions, self.np_random)
        self._state, self._steps = states[0], self._steps + 1
        faded = problem.discount**self._steps < _NEGLIGIBLE or self._steps >= _LONGEST_EPISODE
        truncated = problem.steps_left is None and faded and not terminated[0]
        return self._state.copy(), float(rewards[0]), bool(terminated[0]), truncated, {}

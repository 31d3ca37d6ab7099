"""A task as Stable-Baselines3's kind of vector environment, stepped in one batch."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.sb3.actions import Actions
from ondemand_agent.planning.sb3.task import Runs, Task


class TaskEnv(VecEnv):
    """Runs that begin spread over the task's window, and go back to its start as they leave it."""

    render_mode = None

    def __init__(self, count: int, states: spaces.Box, actions: Actions) -> None:
        super().__init__(count, spaces.Box(states.low.min(), states.high.max(), states.shape), actions.space)
        self._actions = actions

    def load(self, task: Task, first: Runs, rng: np.random.Generator) -> None:
        self._task, self._first, self._rng = task, first, rng

    def reset(self) -> Array:
        self._runs = self._first
        return self._runs.states.astype(np.float32)

    def step_async(self, actions: Array) -> None:
        self._rows = self._actions.rows(actions)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        runs, rewards, terminated = self._task.step(self._runs, self._rows, self._rng)
        done = terminated | self._cut_off(runs)
        # Bootstrapping a cut-off run is slow, and with no discount it adds nothing.
        truncated = ~terminated & (self._task.discount > 0)
        infos = [
            {"terminal_observation": state, "TimeLimit.truncated": bool(cut)} if over else {}
            for state, over, cut in zip(runs.states.astype(np.float32), done, truncated, strict=True)
        ]
        self._runs = Runs(np.where(done[:, None], self._task.problem.start, runs.states), np.where(done, 0, runs.ages))
        return self._runs.states.astype(np.float32), rewards, done, infos

    def _cut_off(self, runs: Runs) -> Array:
        return runs.ages >= self._task.window

    def action_masks(self) -> Array:
        """Nothing is masked: the problem itself repairs an action that the limits forbid."""
        return np.ones(spaces.flatdim(self.action_space), dtype=bool)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return [getattr(self, method_name)(*args, **kwargs)] * len(list(self._get_indices(indices)))

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""


class TrialEnv(TaskEnv):
    """For an algorithm that ranks candidates by their plain returns: short, discounted trials with shared luck."""

    rivals = 1  # How many trials in a row are compared with each other.
    _trials = 0

    def reset(self) -> Array:
        self._rng = np.random.default_rng([self._task.problem.seed, self._trials // self.rivals])
        self._trials, self._steps = self._trials + 1, 0
        return super().reset()

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        self._steps += 1
        states, rewards, done, infos = super().step_wait()
        return states, rewards * self._task.problem.discount ** (self._steps - 1), done, infos

    def _cut_off(self, runs: Runs) -> Array:
        return np.full(self.num_envs, self._steps >= self._task.depth)

"""One agent's algorithm, which is kept from solve to solve."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.planning.effects import SHORT_DEPTH, effect_depth
from ondemand_agent.planning.problem import Policy, SimulatedProblem
from ondemand_agent.planning.sb3.guard import isolated
from ondemand_agent.planning.sb3.recipes import is_builtin
from ondemand_agent.planning.sb3.rehearsal import check_collection, rehearse
from ondemand_agent.planning.sb3.reopening import reopen
from ondemand_agent.planning.sb3.settings import MOST_GROWTH, LearnerSettings
from ondemand_agent.planning.sb3.task import Task, effective_discount
from ondemand_agent.planning.sb3.vec_env import TaskEnv, TrialEnv
from ondemand_agent.planning.view import FlatProblem

_USUAL_WINDOW = 4  # It gets the recipe's budget, and other windows in proportion to their roots.
_FIRST_SOLVE = 4  # In default budgets, as a new network has everything to learn.
_SLIGHT = 0.5  # Learned values are noisy, so looking ahead for a smaller share of an effect loses more than it gains.
_EPSILON = 0.2  # The share of random actions on the way to the starting states, for a greedy policy.


class Learner:
    def __init__(self, settings: LearnerSettings, layout: ActionLayout, states: Box, seed: int) -> None:
        self._settings = settings
        self._layout = layout
        self._actions = settings.actions(layout)
        self._env = (TrialEnv if settings.recipe.episodic else TaskEnv)(settings.envs, states, self._actions)
        with isolated(seed):
            self._model = _build(settings, self._env)
        self._trained = False
        self._recurrent_state: Any = None

    def try_out(self) -> None:
        """Raise `ValueError` if it could not train. The learner is of no use afterwards."""
        settings = self._settings
        with isolated(0):
            check_collection(self._model)
            if settings.timesteps is not None and settings.timesteps < self._first_update():
                raise ValueError(
                    f"it would not update within timesteps={settings.timesteps}. Pass at least "
                    f"{self._first_update()}, or lower n_steps, learning_starts or train_freq in options."
                )
            # Our own recipes are known to work, and a user's subclass is never shown made-up steps.
            if is_builtin(settings.algorithm) and (settings.options or settings.policy != settings.recipe.policy):
                rehearse(self._model)

    def solve(self, problem: SimulatedProblem) -> Policy:
        seed, model = problem.seed, self._model
        self._layout.set_range(*problem.action_range)
        rng = np.random.default_rng(seed)
        with isolated(seed):
            model.action_space.seed(seed)
            task = self._task(problem)
            episodic = self._settings.recipe.episodic
            guide = partial(self._guess, rng.spawn(1)[0])
            runs = task.spread(self._env.num_envs, task.served if episodic else task.window, guide, rng)
            task = task.standardised(runs, rng)
            self._env.load(task, runs, rng)
            self._forget_steps(task.discount)
            reopen(model, runs.states)
            # ARS counts each step once for every environment.
            model.learn(self._budget(task) * (self._env.num_envs if episodic else 1), log_interval=None)
        self._trained, self._recurrent_state = True, None
        return partial(self._act, seed)

    def _task(self, problem: SimulatedProblem) -> Task:
        depth = min(effect_depth(FlatProblem(problem), slight=_SLIGHT), problem.steps_left or SHORT_DEPTH)
        return Task(problem, depth, self._settings.options.get("gamma", effective_discount(problem, depth)))

    def _guess(self, rng: np.random.Generator, states: Array) -> Array:
        """Action rows near the policy's, but varied, so that the runs do not all follow one path."""
        rows = self._actions.rows(self._model.policy.predict(states, deterministic=False)[0])
        if not self._settings.recipe.greedy:
            return rows
        at_random = rng.random((len(rows), 1)) < (_EPSILON if self._trained else 1)
        return np.where(at_random, self._layout.sample(rng, len(rows)), rows)

    def _forget_steps(self, discount: float) -> None:
        """Drop the last model's steps. Buffers keep a discount of their own."""
        model = self._model
        model.gamma = discount
        for buffer in (getattr(model, name, None) for name in ("replay_buffer", "rollout_buffer")):
            if buffer is not None:
                buffer.reset()
                buffer.gamma = discount

    def _budget(self, task: Task) -> int:
        if self._settings.timesteps is not None:
            return self._settings.timesteps
        growth = max((task.window / _USUAL_WINDOW) ** 0.5, 0 if self._trained else _FIRST_SOLVE)
        return max(int(self._settings.recipe.timesteps * min(growth, MOST_GROWTH)), self._first_update())

    def _first_update(self) -> int:
        """How many steps it simulates before it learns anything."""
        model = self._model
        if isinstance(self._model, OffPolicyAlgorithm):
            return model.learning_starts + model.train_freq.frequency * model.n_envs
        return model.n_steps * model.n_envs if isinstance(model, OnPolicyAlgorithm) else 1

    def _act(self, seed: int, state: Array) -> Any:
        with isolated(seed):
            actions, self._recurrent_state = self._model.predict(
                np.asarray(state)[None], self._recurrent_state, deterministic=True
            )
        return self._layout.element(self._actions.rows(actions)[0])


def _build(settings: LearnerSettings, env: TaskEnv) -> Any:
    try:
        model = settings.algorithm(settings.policy, env, **settings.keywords())
    except Exception as error:
        own_policy = settings.policy != settings.recipe.policy
        hint = f" Its states are flat vectors in any space, which suit {settings.recipe.policy!r}." * own_policy
        raise ValueError(f"it refuses its settings ({error}). Correct policy or options.{hint}") from error
    model.set_logger(Logger(None, []))  # Its own makes a temporary folder at each `learn`.
    if isinstance(env, TrialEnv):
        env.rivals = model.pop_size
    return model

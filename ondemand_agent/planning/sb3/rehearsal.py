"""Stable-Baselines3 meets most bad settings only once it trains, which would be in the middle of the episode."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from stable_baselines3.common.noise import VectorizedActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFrequencyUnit
from stable_baselines3.common.vec_env import VecEnvWrapper

from ondemand_agent.data.encoding import Array


def check_collection(model: Any) -> None:
    """Refuse ways of collecting steps that do not fit a batch of simulated runs. It draws from the model's noise."""
    if not isinstance(model, OffPolicyAlgorithm):
        return
    if model.train_freq.unit is TrainFrequencyUnit.EPISODE:  # type: ignore[union-attr]
        raise ValueError(
            "it simulates many runs at once, so train_freq cannot count episodes. Give a number of steps, such as 1."
        )
    if callable(noise := model.action_noise):
        with _explained():
            shape = np.shape(noise())[isinstance(noise, VectorizedActionNoise) :]
        if shape not in (model.action_space.shape, (1,)):
            raise ValueError(
                f"action_noise has shape {shape}, but it acts on a flat vector from -1 to 1, with a score for each "
                f"value of a category. Give the noise shape {model.action_space.shape}, or (1,) for one draw for all."
            )


def rehearse(model: Any) -> None:
    """Make one update from made-up steps. The model is of no use afterwards."""
    model.env = _MadeUpSteps(model.env)
    model.learning_starts = 0
    with _explained():
        model.learn(1, log_interval=None)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ValueError(
            f"it fails to train with its settings ({type(error).__name__}: {error}). Correct policy or options."
        ) from error


class _MadeUpSteps(VecEnvWrapper):
    """Episodes of one step, with random states and rewards."""

    def reset(self) -> Array:
        self._rng = np.random.default_rng(0)
        return self._states()

    def step_async(self, actions: Array) -> None:
        """The actions have no effect."""

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        infos = [{"terminal_observation": state} for state in self._states()]
        return self._states(), self._rng.standard_normal(self.num_envs), np.ones(self.num_envs, dtype=bool), infos

    def _states(self) -> Array:
        return self._rng.uniform(-1, 1, (self.num_envs, *(self.observation_space.shape or ()))).astype(np.float32)

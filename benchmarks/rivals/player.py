"""What the specialists and the policies that know the model have in common."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.problems.episodes import follow
from benchmarks.problems.problem import Problem
from ondemand_agent import Step


class Player(ABC):
    """Plays one episode of `task`, and keeps its `steps`. Only a player that knows the model may read `env`."""

    def __init__(self, task: Problem, seed: int) -> None:
        self.task, self.seed, self.steps = task, seed, list[Step]()
        self.rng = np.random.default_rng([seed, 2])  # Apart from the streams of the episode and of the instance.
        self.env: Any = task.env.unwrapped

    @property
    def steps_left(self) -> int:
        return self.task.horizon - len(self.steps)

    @abstractmethod
    def act(self, observation: Any) -> Any: ...

    def observe(self, *step: Any) -> None:
        self.steps.append(Step(*step))

    def play(self) -> dict[str, float]:
        return self.task.measure(follow(self.act, self.task.env, self.seed, self.observe))


def ridge(inputs: NDArray, outputs: NDArray, penalty: float) -> NDArray:
    """The coefficients (inputs, outputs) of a ridge regression."""
    return np.linalg.solve(inputs.T @ inputs + penalty * np.eye(inputs.shape[1]), inputs.T @ outputs)


def backward_induction(chances: NDArray, rewards: NDArray, steps: int) -> NDArray:
    """The best action (steps left − 1, state), for `chances` (state, action, next) and `rewards` (state, action)."""
    values, policy = np.zeros(len(rewards)), []
    for _ in range(steps):
        action_values = rewards + chances @ values
        values = action_values.max(axis=1)
        policy.append(action_values.argmax(axis=1))
    return np.array(policy)

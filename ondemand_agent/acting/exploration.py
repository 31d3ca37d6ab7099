"""The protocol of an exploration rule, and the paper's rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ondemand_agent.checks import check_number
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.problem import SimulatedProblem
from ondemand_agent.planning.view import FlatProblem


@dataclass(frozen=True, eq=False)
class Outlook:
    """What an exploration rule sees at one step. Arrays are flat rows: the space's blocks in order, each flattened."""

    problem: SimulatedProblem  # Without optimism. It can be simulated only once `trained`.
    rng: np.random.Generator  # Fixed by the agent's seed and the step.
    elapsed: int  # How many steps have been observed, without history.
    trained: bool  # Whether every learned part has a step to learn from.
    outputs: int  # How many numbers are learned, the reward counted last even if it is known.
    observations: Array  # (n, observation width), of the steps whose action was recorded
    actions: Array  # (n, action width)
    rewards: Array  # (n,), NaN where not recorded
    learned: Array  # (observation width,): the columns that are neither known nor clocks
    learns_from_actions: bool  # Whether other actions can teach the model anything.
    learns_reward: bool
    can_end: bool  # Whether a termination is known, or has been seen.
    ends: Callable[[Array, np.random.Generator], Array]  # Draws whether each action (n, width) would end it now.
    has_baseline: bool  # If so, an action is only a proposal, which the agent approaches by small steps.


class Exploration(Protocol):
    def action(self, outlook: Outlook, /) -> Any | None:
        """An action to take at this step in place of the policy's, or `None`."""

    def problem(self, outlook: Outlook, /) -> SimulatedProblem:
        """The problem that the subsolver gets, when a new policy is due."""


class Greedy:
    """No exploration."""

    def action(self, outlook: Outlook) -> None:
        return None

    def problem(self, outlook: Outlook) -> SimulatedProblem:
        return outlook.problem


@dataclass(frozen=True)
class EpsilonGreedy:
    """The paper's rule: at time t, act at random with probability `decay ** t`.

    `distribution(rng)` returns one action, and is uniform by default.
    """

    decay: float = 0.95
    distribution: Callable[[np.random.Generator], Any] | None = None

    def __post_init__(self) -> None:
        check_number("decay", self.decay, 0, 1)
        if self.distribution is not None and not callable(self.distribution):
            raise TypeError(f"distribution cannot be {self.distribution!r}. Pass a function, rng -> action.")

    def action(self, outlook: Outlook) -> Any | None:
        if outlook.rng.random() >= self.decay ** (outlook.elapsed + 1) and outlook.trained:
            return None
        layout = FlatProblem(outlook.problem).action
        if self.distribution is None:
            return layout.element(layout.sample(outlook.rng, 1)[0])
        return layout.element(layout.adopt(self.distribution(outlook.rng), "EpsilonGreedy's distribution"))

    def problem(self, outlook: Outlook) -> SimulatedProblem:
        return outlook.problem

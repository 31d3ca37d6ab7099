"""What one solve trains on: the stretch of the future that matters to it, with rewards of unit size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.problem import SimulatedProblem
from ondemand_agent.planning.view import FlatProblem

_LONGEST_WINDOW = 500
_FOREVER = 10_000
_PROBES = 256


class Runs(NamedTuple):
    """Simulated episodes in progress."""

    states: Array  # (n, size)
    ages: Array  # (n,): steps since the problem's start


@dataclass(frozen=True)
class Task:
    problem: SimulatedProblem
    depth: int  # How many steps a plan must cover to value its first action.
    discount: float
    centre: float = 0.0
    scale: float = 1.0

    @property
    def served(self) -> int:
        return min(self.problem.serves, _LONGEST_WINDOW)

    @property
    def window(self) -> int:
        """The steps that the policy will serve, and those in which the last of them pays off."""
        return min(self.served + self.depth - 1, self.problem.steps_left or _FOREVER)

    def step(self, runs: Runs, rows: Array, rng: np.random.Generator) -> tuple[Runs, Array, Array]:
        """Take actions (n, width): the runs a step later, the standardised rewards (n,), and which terminated."""
        ages = runs.ages + 1
        states, rewards, terminated = FlatProblem(self.problem).step(runs.states, rows, rng)
        # The steps that an ending cuts off earn 0, which is centred too. Otherwise ending would seem a gain or a loss.
        centred = rewards - self._steps_covered(ages, terminated) * self.centre
        return Runs(states, ages), centred / self.scale, terminated

    def _steps_covered(self, ages: Array, terminated: Array) -> Array:
        """How many discounted steps each reward (n,) stands for: its own, and those that its ending cuts off."""
        steps = 1 + np.where(terminated, (self.problem.steps_left or _FOREVER) - ages, 0)
        return steps if self.discount == 1 else (1 - self.discount**steps) / (1 - self.discount)

    def spread(self, count: int, span: int, guide: Callable[[Array], Array], rng: np.random.Generator) -> Runs:
        """Runs whose ages are spread over `span` steps, led there by `guide`, from states to action rows."""
        runs = Runs(np.tile(self.problem.start, (count, 1)), np.zeros(count, dtype=int))
        wanted = np.arange(count) * span // count
        while len(young := np.flatnonzero(runs.ages < wanted)):
            later, _, ended = self.step(Runs(runs.states[young], runs.ages[young]), guide(runs.states[young]), rng)
            wanted[young[ended]] = 0
            runs.states[young[~ended]], runs.ages[young[~ended]] = later.states[~ended], later.ages[~ended]
        return runs

    def standardised(self, runs: Runs, rng: np.random.Generator) -> Self:
        """This task with rewards centred and of size 1, as random actions from these runs earn them."""
        picks = np.arange(max(_PROBES, len(runs.ages))) % len(runs.ages)
        probes = Runs(runs.states[picks], runs.ages[picks])
        rows = FlatProblem(self.problem).action.sample(rng, len(picks))
        later, rewards, terminated = self.step(probes, rows, rng)
        # By least squares: the plain mean would give an ending a reward so large that it hides when best to end.
        covered = self._steps_covered(later.ages, terminated)
        centred = replace(self, centre=float(np.mean(covered * rewards) / np.mean(covered**2)))
        spread = float(np.sqrt(np.mean(centred.step(probes, rows, rng)[1] ** 2)))
        return replace(centred, scale=spread if spread > 1e-12 * abs(centred.centre) else abs(centred.centre) or 1.0)


def effective_discount(problem: SimulatedProblem, depth: int) -> float:
    """A discount that looks little further than an action's effect: later rewards only add noise to its value."""
    return min(problem.discount, 1 - 1 / (3 * depth)) if depth > 1 else 0.0

"""The process that predicts one quantity's next value: the paper's δ map, its warp, and a regression."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.blocks import Quantity, Shares
from ondemand_agent.model.data import Data
from ondemand_agent.model.inputs import Design
from ondemand_agent.model.knowledge import Learned
from ondemand_agent.model.regression import Regression, Sample
from ondemand_agent.model.scaling import spans
from ondemand_agent.model.warping import unwarp, warp

_CONTEST_GROWTH = 2.5  # The targets are compared again, and fitted afresh, at this growth of the data.
_HANDICAP_IF_UNDECLARED = 0.25
_HANDICAP_IF_OWN_INPUT = 4.0
_SURPRISE = 0.1  # The share of its span by which a value that has never varied is thought able to.


class Delta(NamedTuple):
    """Maps a quantity's next value to the outputs of its Gaussian processes, and back."""

    quantity: Quantity
    target: str
    warped: bool

    def outputs(self, observations: Array, following: Array) -> Array:
        difference = self.quantity.read(following) - self._origin(observations)
        return warp(difference) if self.warped else difference

    def values(self, observations: Array, outputs: Array) -> Array:
        return self.quantity.nearest(self._origin(observations) + (unwarp(outputs) if self.warped else outputs))

    def _origin(self, observations: Array) -> Array | float:
        if self.target == "change":
            return self.quantity.read(observations)
        return 1 / self.quantity.block.width if self.warped else 0.0


@dataclass(frozen=True, eq=False)
class Process:
    delta: Delta
    regression: Regression
    rows: Array  # Which steps it learned from, as indices.
    contested_at: int

    @classmethod
    def learn(
        cls, quantity: Quantity, knowledge: Learned, design: Design, experience: Experience, last: "Process | None"
    ) -> "Process":
        """The process for all of `experience`, reusing what it can of the `last` one."""
        evidence = quantity.evidence(experience.next_observations)
        rows = np.flatnonzero(~np.isnan(design.x).any(axis=1) & (evidence > 0))
        before, after = experience.observations[rows], experience.next_observations[rows]

        def sample(delta: Delta) -> Sample:
            y = delta.outputs(before, after)
            if quantity.on_simplex:
                span = np.ones(y.shape[1])
            else:
                low, high = quantity.bounds()
                span = spans(quantity.read(after), high - low, 1)
            data = Data(design.x[rows], y, evidence[rows])
            return Sample(data, design.roles, design.widths, _SURPRISE * span, quantity.on_simplex)

        if last is not None:
            current, kernel = sample(last.delta), last.regression.posterior.kernel
            if not last.regression.is_stale(current):
                return replace(last, regression=last.regression.conditioned(current), rows=rows)
            if len(rows) < last.contested_at * _CONTEST_GROWTH:
                return replace(last, regression=Regression.fit(current, kernel).refined(), rows=rows)

        def contestant(target: str) -> Process:
            warped = knowledge.warp and isinstance(quantity, Shares) and quantity.block.width > 1
            delta = Delta(quantity, target, warped)
            warm = kernel if last is not None and delta == last.delta else None
            return cls(delta, Regression.fit(sample(delta), warm, restart=True), rows, len(rows))

        def error(process: Process) -> float:
            handicap = _level_handicap(quantity, knowledge, len(rows)) if process.delta.target == "level" else 0.0
            return process._error(before, after) * (1 + handicap)

        targets = ("level", "change") if knowledge.target == "auto" else (knowledge.target,)
        winner = min(map(contestant, targets), key=error)
        return replace(winner, regression=winner.regression.refined())

    def _error(self, before: Array, after: Array) -> float:
        """The leave-one-out squared error, in the quantity's own units."""
        means = self.regression.held_out[0]
        recent = slice(len(before) - len(means), None)
        errors = self.delta.values(before[recent], means) - self.delta.quantity.read(after[recent])
        return float(self.regression.posterior.data.weights[recent] @ (errors**2).sum(axis=1))


def _level_handicap(quantity: Quantity, knowledge: Learned, rows: int) -> float:
    """The share by which a level's held-out error must be below a change's.

    Away from the states seen, a level falls back to the mean, whereas a change lets the state persist. Held-out steps
    cannot show that. But a change learns slowly where nothing persists, so only the user's word earns it a wide margin.
    """
    if quantity.on_simplex or callable(knowledge.inputs):
        return 0.0
    if knowledge.inputs is None:
        return _HANDICAP_IF_UNDECLARED
    return _HANDICAP_IF_OWN_INPUT / np.sqrt(max(rows, 1)) if quantity.block.name in knowledge.inputs else 0.0

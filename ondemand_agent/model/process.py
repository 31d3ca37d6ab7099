"""The process that predicts one quantity's next value: a δ map, chosen by the evidence, and a regression."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.blocks import Flags, Indicators, Quantity, Shares
from ondemand_agent.model.caps import Censored
from ondemand_agent.model.delta import Delta
from ondemand_agent.model.flags import FlagsModel
from ondemand_agent.model.gp import GaussianProcess
from ondemand_agent.model.inputs import Design
from ondemand_agent.model.knowledge import Learned
from ondemand_agent.model.protocol import InputRoles, Model, Output
from ondemand_agent.model.regression import Regression, Sample, Scales
from ondemand_agent.model.shape import Shape

# The steps seen cannot show that a level falls back to the mean in new states, where a change lets them persist.
_PERSISTENCE_LOG_ODDS = 3.0
_OUTPUTS: dict[type[Quantity], Output] = {Indicators: "indicators", Flags: "flags"}


@dataclass(frozen=True, eq=False)
class Process:
    delta: Delta
    regression: Regression
    rows: Array  # Which steps it learned from, as indices.
    floors: Array  # (k,): the lower bound of each output that often lies on it, and else -inf
    censored: Censored | None = None  # The outputs that were at their caps, with their estimates.
    screened: bool = False  # Whether steps whose gaps matter were left out.


class Fitter:
    """Fits a quantity's process to the steps of an experience, each as far as it is `usable` (n,), from 0 to 1.

    `capped` (n, observation width) marks the next values that were at their caps.
    """

    def __init__(
        self,
        quantity: Quantity,
        usable: Array | float,
        knowledge: Learned,
        design: Design,
        experience: Experience,
        capped: Array | None,
    ) -> None:
        self.quantity, self.knowledge, self.design = quantity, knowledge, design
        weights = quantity.weights(experience.next_observations) * usable
        self.rows = rows = np.flatnonzero(~np.isnan(design.x).any(axis=1) & (weights > 0))
        self.before, self.after = experience.observations[rows], experience.next_observations[rows]
        self.weights, self.at_cap = weights[rows], None if capped is None else quantity.read(capped[rows])
        inputs = knowledge.inputs
        self.is_own_input = inputs is None or callable(inputs) or quantity.block.name in inputs

    def fit(self, last: Process | None) -> Process:
        """It reuses what it can of the `last` one."""
        if last is not None and last.delta.admits(self.before, self.after):
            delta, sample, hidden = last.delta, self.sample(last.delta), self.censored(last.delta)
            if hidden is not None:
                hidden = hidden.continuing(last.censored, sample.x, last.regression)
                sample = sample._replace(y=hidden.estimates)
            if not last.regression.is_stale(sample) and (hidden is None or hidden.settled):
                regression = last.regression.updated(sample)
                return Process(delta, regression, self.rows, self.floors(delta, regression), hidden, last.screened)
        delta, *rivals = deltas = self.deltas()
        delta = self.best(deltas) if rivals and len(self.rows) else delta
        sample, hidden = self.sample(delta), self.censored(delta)
        regression = self.refitted(sample, None if last is None else last.regression)
        if hidden is not None:
            regression, hidden = hidden.fit(self.model, sample, regression)
        return Process(delta, regression, self.rows, self.floors(delta, regression), hidden)

    @cached_property
    def roles(self) -> InputRoles:
        quantity = self.quantity
        own = quantity.columns if isinstance(quantity, Flags) else () if quantity.on_simplex else quantity.columns[0]
        return self.design.roles._replace(own=np.isin(self.design.columns, own))

    @cached_property
    def model(self) -> Model:
        own = np.flatnonzero(self.roles.own)
        is_lawful = isinstance(self.quantity, Flags) and len(own) == len(self.quantity.columns)
        return self.knowledge.model or (FlagsModel.of(self.design, own) if is_lawful else GaussianProcess())

    def sample(self, delta: Delta) -> Sample:
        quantity, design, y = self.quantity, self.design, delta.outputs(self.before, self.after)
        return Sample(
            design.at(self.rows),
            y,
            self.weights,
            self.roles,
            design.widths,
            fallback_sd=delta.prior_sd(self.after, y.shape[1]),
            pooled=quantity.on_simplex,
            output=_OUTPUTS.get(type(quantity), delta.target),
            shape=Shape(design.directions, np.zeros_like(self.roles.action)),
            whole=quantity.block.whole and not quantity.on_simplex,
        )

    def censored(self, delta: Delta) -> Censored | None:
        """What must be estimated, as the model cannot read caps."""
        return None if self.at_cap is None else Censored.of(delta, self.before, self.after, self.at_cap)

    def refitted(self, sample: Sample, last: Regression | None) -> Regression:
        return Regression.fit(self.model, sample, last)

    def floors(self, delta: Delta, regression: Regression) -> Array:
        return np.full(regression.data.y.shape[1], -np.inf)

    def may_persist(self) -> bool:
        """Sales that follow the orders only look persistent, and a level may rise where its change falls."""
        return self.knowledge.at_most is None and self.quantity.block.name not in self.knowledge.directions

    def deltas(self) -> list[Delta]:
        """The δ maps to choose from."""
        quantity, target = self.quantity, self.knowledge.target
        level = Delta(
            quantity, "level", self.knowledge.warp and isinstance(quantity, Shares) and quantity.block.width > 1
        )
        if target != "auto":
            return [level._replace(target=target)]
        return [level, level._replace(target="change")] if self.may_persist() else [level]

    def best(self, deltas: list[Delta]) -> Delta:
        delta = max(deltas, key=self.log_score)
        # A held action makes a level look persistent too.
        return min(deltas, key=self._held_out_error) if delta.target == "change" and not self.is_own_input else delta

    def log_score(self, delta: Delta) -> float:
        """The log density of the quantity in its own units, around a constant, and the log odds of this map."""
        sample = self.sample(delta)
        exact = np.ones(sample.y.shape, bool) if sample.capped is None else sample.capped == 0
        density = delta.log_jacobian(self.before, self.after, exact) - (exact * np.log(Scales.of(sample).y_sd)).sum()
        is_favoured = delta.target == "change" and self.is_own_input and not self.quantity.on_simplex
        return density + _PERSISTENCE_LOG_ODDS * is_favoured

    def _held_out_error(self, delta: Delta) -> float:
        means = Regression.fit(GaussianProcess(), sample := self.sample(delta)).held_out.means
        return float(np.square(sample.y[-len(means) :] - means).sum())

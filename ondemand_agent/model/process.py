"""The process that predicts one quantity's next value: a δ map, chosen by the evidence, and a regression."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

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
from ondemand_agent.model.protocol import Model, Output
from ondemand_agent.model.regression import Regression, Sample, Scales
from ondemand_agent.model.series import SeriesModel
from ondemand_agent.model.shape import Shape

# The steps seen cannot show that a level falls back to the mean in new states, where a change lets them persist.
_PERSISTENCE_LOG_ODDS = 3.0
_FEW_ROWS = 32
_OUTPUTS: dict[type[Quantity], Output] = {Indicators: "indicators", Flags: "flags"}


@dataclass(frozen=True, eq=False)
class Process:
    delta: Delta
    regression: Regression
    rows: Array  # Which steps it learned from, as indices.
    censored: Censored | None = None  # The outputs that were at their caps, with their estimates.
    screened: bool = False  # Whether steps whose gaps matter were left out.

    @property
    def floors(self) -> Array:
        """The lower bound (k,) of each output, if a series predicts the value itself and that often lies on it."""
        fit, low = self.regression, self.delta.quantity.bounds[0]
        if not isinstance(fit.model, SeriesModel) or self.delta.target != "level" or self.delta.sign:
            return np.full(fit.data.y.shape[1], -np.inf)
        on_it = np.isclose(fit.data.y, (low - fit.scales.y_centre) / fit.scales.y_sd)
        return np.where(3 * on_it.sum(axis=0) > len(on_it), low, -np.inf)

    @classmethod
    def learn(
        cls,
        quantity: Quantity,
        knowledge: Learned,
        design: Design,
        experience: Experience,
        capped: Array | None,
        usable: Array | bool,
        last: "Process | None",
    ) -> "Process":
        """The process for the `usable` (n,) steps of `experience`, reusing what it can of the `last` one.

        `capped` (n, observation width) marks the next values that were at their caps.
        """
        weights = quantity.weights(experience.next_observations)
        rows = np.flatnonzero(~np.isnan(design.x).any(axis=1) & (weights > 0) & usable)
        before, after = experience.observations[rows], experience.next_observations[rows]
        at_cap = None if capped is None else quantity.read(capped[rows])
        own_input = knowledge.inputs is None or callable(knowledge.inputs) or quantity.block.name in knowledge.inputs
        odds = _PERSISTENCE_LOG_ODDS * (own_input and not quantity.on_simplex)
        own = quantity.columns if isinstance(quantity, Flags) else () if quantity.on_simplex else quantity.columns[0]
        roles = design.roles._replace(own=np.isin(design.columns, own))
        is_lawful = isinstance(quantity, Flags) and roles.own.sum() == len(quantity.columns)
        model = knowledge.model or (
            FlagsModel.of(design, np.flatnonzero(roles.own)) if is_lawful else GaussianProcess()
        )

        def sample(delta: Delta) -> Sample:
            y = delta.outputs(before, after)
            output = _OUTPUTS.get(type(quantity), delta.target)
            spread = delta.prior_sd(after, y.shape[1])
            plain = Sample(design.x[rows], y, weights[rows], roles, design.widths, spread, quantity.on_simplex, output)
            plain = plain._replace(whole=quantity.block.whole and not quantity.on_simplex)
            continued = roles.action & ~roles.categorical & isinstance(model, SeriesModel)
            plain = plain._replace(shape=Shape(design.directions * (delta.sign or 1), continued, delta.convexity(y)))
            if not isinstance(model, SeriesModel) or not len(rows):
                return plain
            plain = plain._replace(growth=delta.growth(y), reach=model.reach(plain.x))
            if at_cap is None:
                return plain
            return plain._replace(y=np.where(at_cap, delta.bounds(before, after), y), capped=at_cap * (delta.sign or 1))

        def censored(delta: Delta) -> Censored | None:
            """What must be estimated for a model that cannot read caps."""
            return (
                None if at_cap is None or isinstance(model, SeriesModel) else Censored.of(delta, before, after, at_cap)
            )

        if last is not None and last.delta.admits(before, after):
            current, hidden = sample(last.delta), censored(last.delta)
            if hidden is not None:
                hidden = hidden.continuing(last.censored, current.x, last.regression)
                current = current._replace(y=hidden.estimates)
            if not last.regression.is_stale(current) and (hidden is None or hidden.settled):
                return replace(last, regression=last.regression.updated(current), rows=rows, censored=hidden)
        delta, *rivals = deltas = list(_deltas(quantity, knowledge, before, after, own_input))
        if rivals and len(rows):
            scores = [_log_score(model, sample(d), d, before, after) + odds * (d.target == "change") for d in deltas]
            delta = deltas[np.argmax(scores)]
            # A held action makes a level look persistent too. A series' scores are held out already.
            if delta.target == "change" and not own_input and not isinstance(model, SeriesModel):
                delta = min(deltas, key=lambda each: _held_out_error(sample(each)))
        previous = None if last is None or isinstance(model, SeriesModel) else last.regression
        regression, hidden = Regression.fit(model, sample(delta), previous), censored(delta)
        if hidden is not None:
            regression, hidden = hidden.fit(model, sample(delta), regression)
        return cls(delta, regression, rows, hidden)


def _log_score(model: Model, sample: Sample, delta: Delta, before: Array, after: Array) -> float:
    """The log density of the quantity in its own units: held out for a series, and else around a constant."""
    scales, exact = Scales.of(sample), np.ones(sample.y.shape, bool) if sample.capped is None else sample.capped == 0
    units = delta.log_jacobian(before, after, exact) - (exact * np.log(scales.y_sd)).sum()
    return units + (model.log_score(scales.apply(sample)) if isinstance(model, SeriesModel) else 0)


def _held_out_error(sample: Sample) -> float:
    means = Regression.fit(GaussianProcess(), sample).held_out.means
    return float(np.square(sample.y[-len(means) :] - means).sum())


def _deltas(quantity: Quantity, knowledge: Learned, before: Array, after: Array, own_input: bool) -> Iterator[Delta]:
    warped = knowledge.warp and isinstance(quantity, Shares) and quantity.block.width > 1
    is_series = isinstance(knowledge.model, SeriesModel)
    # Sales that follow the orders look persistent, though the demand behind them is not. A series' level drifts anyway.
    may_persist = knowledge.at_most is None and not knowledge.prior and (own_input or not is_series)
    may_persist &= quantity.block.name not in knowledge.directions  # A level may rise where its change falls.
    targets: tuple[Literal["level", "change"], ...] = ("level", "change") if may_persist else ("level",)
    # Where most values are 0, a root would only be chosen for how it stretches them.
    plain = not is_series or 2 * np.count_nonzero(values := quantity.read(after)) < values.size
    for target in targets if knowledge.target == "auto" else (knowledge.target,):
        delta = Delta(quantity, target, warped)
        rooted = None if plain else delta.rooted(before, after, surely=bool(knowledge.prior))
        logged = rooted and target == "level" and rooted.logged(before, after)
        deltas = [own for own in (delta, rooted, logged) if own]
        # A prior's effects multiply, and a few rows cannot show otherwise.
        yield from deltas[-1:] if knowledge.prior and len(after) < _FEW_ROWS else deltas

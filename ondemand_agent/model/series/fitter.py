"""Fitting a process with the series model, which reads caps itself and may take a root or a logarithm."""

from typing import Any

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.delta import Delta
from ondemand_agent.model.process import Fitter
from ondemand_agent.model.regression import Regression, Sample, Scales
from ondemand_agent.model.series.model import SeriesModel
from ondemand_agent.model.shape import Shape

_FEW_ROWS = 32


class SeriesFitter(Fitter):
    model: SeriesModel

    def __init__(self, model: SeriesModel, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.model = model

    def sample(self, delta: Delta) -> Sample:
        sample, roles, sign = super().sample(delta), self.roles, delta.sign or 1
        shape = Shape(self.design.directions * sign, roles.action & ~roles.categorical, delta.convexity(sample.y))
        sample = sample._replace(shape=shape)
        if not len(self.rows):
            return sample
        sample = sample._replace(growth=delta.growth(sample.y), reach=self.model.reach(sample.x))
        if self.at_cap is None:
            return sample
        bounds = delta.bounds(self.before, self.after)
        return sample._replace(y=np.where(self.at_cap, bounds, sample.y), capped=self.at_cap * sign)

    def censored(self, delta: Delta) -> None:
        return None

    def refitted(self, sample: Sample, last: Regression | None) -> Regression:
        """A filter cannot carry on under new scales."""
        return Regression.fit(self.model, sample)

    def floors(self, delta: Delta, regression: Regression) -> Array:
        low, scales = self.quantity.bounds[0], regression.scales
        on_it = np.isclose(regression.data.y, (low - scales.y_centre) / scales.y_sd)
        is_the_value = delta.target == "level" and not delta.sign
        return np.where(is_the_value & (3 * on_it.sum(axis=0) > len(on_it)), low, -np.inf)

    def may_persist(self) -> bool:
        """A series' level drifts anyway."""
        return super().may_persist() and self.is_own_input and not self.knowledge.prior

    def deltas(self) -> list[Delta]:
        values, has_prior, deltas = self.quantity.read(self.after), bool(self.knowledge.prior), list[Delta]()
        # Where most values are 0, a root would only be chosen for how it stretches them.
        if 2 * np.count_nonzero(values) < values.size:
            return super().deltas()
        for plain in super().deltas():
            rooted = plain.rooted(self.before, self.after, surely=has_prior)
            logged = rooted and plain.target == "level" and rooted.logged(self.before, self.after)
            forms = [form for form in (plain, rooted, logged) if form]
            # A prior's effects multiply, and a few rows cannot show otherwise.
            deltas += forms[-1:] if has_prior and len(values) < _FEW_ROWS else forms
        return deltas

    def best(self, deltas: list[Delta]) -> Delta:
        return max(deltas, key=self.log_score)

    def log_score(self, delta: Delta) -> float:
        """Held out, rather than around a constant."""
        sample = self.sample(delta)
        return super().log_score(delta) + self.model.log_score(Scales.of(sample).apply(sample))

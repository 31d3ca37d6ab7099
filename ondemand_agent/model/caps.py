"""Numbers that are seen only up to a cap, as demand is through sales.

A value at its cap is right-censored. It is replaced by an estimate of the hidden one, and the model is refitted until
the estimates settle. This is expectation-maximisation for a Tobit model, and asks the model only to fit and predict.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from ondemand_agent.data.encoding import Array, Block, Kind
from ondemand_agent.data.experience import Experience, StepLayout
from ondemand_agent.model.delta import Delta
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.numerics import inverse_mills
from ondemand_agent.model.protocol import Model
from ondemand_agent.model.regression import Regression, Sample

_MOST_ROUNDS = 8
_SETTLED = 0.05  # The typical move of the estimates, in noise sds, at which the rounds stop.
_STALE = 0.15  # And the move, called for by newer steps, at which they start again.
_UNSEEN_SPREAD = 0.25  # The sd of a number that has only ever been at its cap, as a share of that cap.
_WIDEST = 2.5  # The most that a hidden number's sd is taken to be, in sds of the recorded ones.
_FARTHEST = 30.0  # In sds. Beyond it the moments lose their precision.
_ROUNDING = 1e-6  # A float32 at its cap may miss it by this share.
_MOSTLY = 0.75
_NO_CAP = 1e300
_NODES = ndtri((np.arange(12) + 0.5) / 12)
_NODES /= _NODES.std()


class Cap:
    """A block's `at_most`."""

    def __init__(
        self, function: Callable[..., Any], block: Block, layout: StepLayout, estimated: Collection[str]
    ) -> None:
        self._function = UserFunction(function, f"The at_most of {block.label}", 2, layout, estimated)
        self._block = block
        if block.kind is not Kind.NUMBERS:
            raise ValueError(f"{block.label} has at_most, which only plain numbers can have. Make it a Box.")
        if self._function.samples:
            raise TypeError(f"{self._function.label} takes rng, but past caps must be known exactly. Remove it.")

    def __call__(self, rows: tuple[Array, ...]) -> Array:
        """The caps (n, block width) for rows of observations and actions, within the block's bounds."""
        block, answer = self._block, self._function(rows)
        try:
            caps = block.rows(np.minimum(np.asarray(answer, dtype=float), _NO_CAP), len(rows[0]))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self._function.label} returned a bad cap: {error}") from None
        return np.minimum(np.maximum(caps, block.low), block.high)

    def reached(self, experience: Experience) -> Array:
        """Which next values (n, observation width) were at their caps. With no action, a step has none."""
        reached = np.zeros(experience.observations.shape, dtype=bool)
        if len(rows := np.flatnonzero(~np.isnan(experience.actions[:, 0]))):
            caps = self((experience.observations[rows], experience.actions[rows]))
            values = experience.next_observations[rows, self._block.columns]
            at_cap = values == whole_caps(caps) if self._block.whole else np.isclose(caps, values, _ROUNDING, 0)
            reached[rows, self._block.columns] = at_cap
        return reached

    def explains(self, experience: Experience, step: int, column: int) -> bool:
        """Whether an unusual next value was at its cap, or is high where caps hid most of the others."""
        reached = self.reached(experience)[:, column]
        rises = experience.next_observations[step, column] > np.median(experience.next_observations[:, column])
        return bool(reached[step] or (rises and reached.mean() > _MOSTLY))


def whole_caps(caps: Array) -> Array:
    """The largest counts that the caps permit."""
    return np.floor(caps + _ROUNDING)


def capped_mean(delta: Delta, observations: Array, outputs: Array, regression: Regression, caps: Array) -> Array:
    """The mean (n, k) of the smaller of a noisy value and its cap, which is less than the smaller of their means."""
    sds = regression.held_out.noise_sd
    draws = delta.values(observations, outputs + _NODES[:, None, None] * sds)
    # Cutting draws off at a lower bound raises their mean, so they are drawn in towards the least by as much.
    least, mean = draws.min(axis=0), delta.values(observations, outputs, sds**2)
    share = np.minimum((mean - least) / (draws.mean(axis=0) - least + 1e-300), 1)
    return np.minimum(least + share * (draws - least), caps).mean(axis=0)


def tail_moments(means: Array, sds: Array, bounds: Array) -> tuple[Array, Array]:
    """The mean and the sd of each normal, given that it is above its bound."""
    z = ((bounds - means) / sds).clip(-_FARTHEST, _FARTHEST)
    hazard = inverse_mills(z)
    return np.maximum(means + sds * z, bounds) + sds * (hazard - z), sds * np.sqrt(1 - hazard * (hazard - z))


@dataclass(frozen=True, eq=False)
class Censored:
    """Outputs (n, k), of which those that are `capped` are known only to lie above their `bounds`."""

    capped: Array
    bounds: Array
    estimates: Array  # The outputs, with an estimate in place of each capped one.
    settled: bool = False  # Whether the estimates carry on from ones that a fit has settled.

    @classmethod
    def of(cls, delta: Delta, before: Array, after: Array, capped: Array) -> Self | None:
        if not capped.any():
            return None
        return cls(capped, delta.bounds(before, after), delta.outputs(before, after))

    def continuing(self, last: "Censored | None", x: Array, regression: Regression) -> Self:
        """With the `last` estimates kept and only new rows estimated, so that the model need only add those rows."""
        old = 0 if last is None else len(last.capped)
        if last is None or not all(
            map(np.array_equal, (last.capped, last.bounds), (self.capped[:old], self.bounds[:old]))
        ):
            return self
        fresh = self._estimated(x, regression)
        kept = np.vstack([last.estimates, fresh[old:]])
        settled = self._distance(fresh, kept, regression) < _STALE
        return replace(self, estimates=kept if settled else fresh, settled=settled)

    def fit(self, model: Model, sample: Sample, regression: Regression) -> tuple[Regression, Self]:
        """The regression and the estimates that agree with each other, from a `regression` on the present ones."""
        estimates = self.estimates
        # With no value below its cap the likelihood has no peak, and each round would only raise the estimates.
        for _ in range(min(_MOST_ROUNDS, 1 + (~self.capped).sum(axis=0).min())):
            earlier, estimates = estimates, self._estimated(sample.x, regression)
            regression = Regression.fit(model, sample._replace(y=estimates), regression)
            if self._distance(estimates, earlier, regression) < _SETTLED:
                break
        return regression, replace(self, estimates=estimates)

    def _distance(self, estimates: Array, others: Array, regression: Regression) -> float:
        return float(np.sqrt(np.mean(((estimates - others) / regression.held_out.noise_sd)[self.capped] ** 2)))

    def _estimated(self, x: Array, regression: Regression) -> Array:
        means, sds = regression.predict(x)
        # Values that were all at one cap show no scatter, which is no evidence that the hidden ones have none.
        unseen = np.exp(-(~self.capped).sum(axis=0)) + _ROUNDING
        least = _UNSEEN_SPREAD * np.abs(self.bounds).mean(axis=0) * unseen
        # Large estimates make for large noise, and that for larger estimates. The recorded values keep both in check.
        most = np.maximum(_WIDEST * self.bounds.std(axis=0), least)
        noise = regression.held_out.noise_sd.clip(least, most)
        sds = np.minimum(np.hypot(sds, noise), most)
        mean, sd = tail_moments(means, sds, self.bounds)
        # Nothing else holds down a weekday that has always sold out.
        mean = np.minimum(mean, self.bounds.max(axis=0) + most)
        # The means alone would understate the noise. One sd up and one down, in turn, matches both moments.
        turns = np.where(np.cumsum(self.capped, axis=0) % 2, 1, -1)
        return np.where(self.capped, mean + turns * sd * noise / sds, self.estimates)

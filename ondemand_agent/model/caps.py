"""Numbers that are seen only up to a cap, as demand is through sales, or to a bound, as a stock is down to 0.

A value that lies there is censored. It is replaced by an estimate of the hidden one, and the model is refitted, round
by round. This is expectation-maximisation for a Tobit model, and asks the model only to fit and predict.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ondemand_agent.data.encoding import Array, Block, Kind
from ondemand_agent.data.experience import Experience, StepLayout
from ondemand_agent.model.blocks import Quantity
from ondemand_agent.model.delta import Delta
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.numerics import inverse_mills
from ondemand_agent.model.protocol import Model
from ondemand_agent.model.regression import Regression, Sample

_MOST_ROUNDS = 8
_SETTLED = 0.05  # The typical move of the estimates, in noise sds, at which the rounds stop.
_STALE = 0.15  # And the move, called for by newer steps, at which they are all renewed.
_UNSEEN_SPREAD = 0.25  # The sd of a number that has only ever been at its cap, as a share of that cap.
_WIDEST = 2.5  # The most that a hidden number's sd is taken to be, in sds of the recorded ones.
_FARTHEST = 30.0  # In sds. Beyond it the moments lose their precision.
_ROUNDING = 1e-6  # A float32 at its cap may miss it by this share.
_MOSTLY = 0.75
_NO_CAP = 1e300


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


def tail_moments(means: Array, sds: Array, bounds: Array) -> tuple[Array, Array]:
    """The mean and the sd of each normal, given that it is above its bound."""
    z = ((bounds - means) / sds).clip(-_FARTHEST, _FARTHEST)
    hazard = inverse_mills(z)
    return np.maximum(means + sds * z, bounds) + sds * (hazard - z), sds * np.sqrt(1 - hazard * (hazard - z))


@dataclass(frozen=True, eq=False)
class Censored:
    """Outputs (n, k), of which some are known only to lie past their `bounds`."""

    sides: Array  # 1 for "at least", -1 for "at most", and 0 for an exact one.
    bounds: Array
    estimates: Array  # The outputs, with an estimate in place of each censored one.

    @classmethod
    def of(cls, delta: Delta, before: Array, after: Array, capped: Array | bool, sides: Array | int) -> Self | None:
        """For next values (n, k) that are `capped`, or `clipped` on these `sides`. `None` if all are exact."""
        if not (sides := np.where(capped, 1, sides)).any():
            return None
        outputs = delta.outputs(before, after)
        return cls(sides, np.where(capped, delta.bounds(before, after), outputs), outputs)

    def continuing(self, last: "Censored | None", x: Array, regression: Regression) -> Self:
        """A round on from the last `regression`. Estimates that hardly move stay, so a model need only add rows."""
        fresh = self._estimated(x, regression)
        kept = fresh if last is None else np.vstack([last.estimates, fresh[len(last.estimates) :]])[: len(fresh)]
        kept = np.where(self.sides, kept, self.estimates)
        return replace(self, estimates=kept if self._distance(fresh, kept, regression) < _STALE else fresh)

    def fit(self, model: Model, sample: Sample, regression: Regression, rounds: int) -> tuple[Regression, Self]:
        """The regression and the estimates that agree with each other, from a `regression` on the present ones."""
        estimates = self.estimates
        # With no value below its cap the likelihood has no peak, and each round would only raise the estimates.
        for _ in range(min(rounds, _MOST_ROUNDS, 1 + (self.sides == 0).sum(axis=0).min())):
            earlier, estimates = estimates, self._estimated(sample.x, regression)
            regression = Regression.fit(model, sample._replace(y=estimates), regression)
            if self._distance(estimates, earlier, regression) < _SETTLED:
                break
        return regression, replace(self, estimates=estimates)

    def _distance(self, estimates: Array, others: Array, regression: Regression) -> float:
        return float(np.sqrt(np.mean(((estimates - others) / regression.held_out.noise_sd)[self.sides != 0] ** 2)))

    def _estimated(self, x: Array, regression: Regression) -> Array:
        means, sds = regression.predict(x)
        # Values that were all at one cap show no scatter, which is no evidence that the hidden ones have none.
        least = _UNSEEN_SPREAD * np.abs(self.bounds).mean(axis=0) / (1 + (self.sides == 0).sum(axis=0)) ** 2
        least = least + _ROUNDING * regression.held_out.noise_sd  # A wide block may have a number that is always 0.
        # Large estimates make for large noise, and that for larger estimates. The recorded values keep both in check.
        most = np.maximum(_WIDEST * self.bounds.std(axis=0), least)
        noise = regression.held_out.noise_sd.clip(least, most)
        sds = np.minimum(np.hypot(sds, noise), most)
        mean, sd = tail_moments(self.sides * means, sds, self.sides * self.bounds)
        # Nothing else holds down a weekday that has always sold out.
        mean = (self.sides * mean).clip(self.bounds.min(axis=0) - most, self.bounds.max(axis=0) + most)
        # The means alone would understate the noise. One sd up and one down, in turn, matches both moments.
        turns = np.where(np.cumsum(self.sides, axis=0) % 2, 1, -1)
        return np.where(self.sides, mean + turns * sd * noise / sds, self.estimates)


def clipped(quantity: Quantity, observations: Array) -> Array:
    """1 for each value (n, k) on its upper bound and -1 on its lower, if others come within their sd of that bound.

    A number that was cut off there also comes close. One that only jumps there, as sales do on a closed day, is exact.
    """
    values, (low, high) = quantity.read(observations), quantity.bounds
    if not (sides := 1 * (values >= high) - (values <= low)).any():
        return sides
    others = np.ma.masked_where(sides, values)
    gaps = np.ma.where(sides > 0, high - others.max(axis=0), others.min(axis=0) - low)
    return sides * (gaps - quantity.block.whole < others.std(axis=0)).filled(False)

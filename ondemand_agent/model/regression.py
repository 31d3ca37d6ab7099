"""A model in the user's units, with a fallback for each method that its belief does not have.

mean(x)          the first half of `predict`
held_out(count)  cross-validation, with the noise estimated from its errors
residuals(count) the held-out errors, over their sds
correlation(x)   none: errors at different inputs do not cancel
outliers()       none: every row counts in full
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.flags import FlagsBelief
from ondemand_agent.model.gp.mixture import Mixture
from ondemand_agent.model.gp.terms import Functions
from ondemand_agent.model.protocol import Belief, Data, InputRoles, Model, Output
from ondemand_agent.model.scaling import spans
from ondemand_agent.model.shape import Shape, Shaped

_RESCALE_GROWTH = 1.4
_MANY_ROWS = 32  # From here on the scales hold until the data has doubled.
_RESCALE_RATIO = 2.0  # Data that has spread out this much calls for new scales too.
_RECENT = 512  # The rows whose errors stand for the noise.
_FOLDS = 4
_SLACK, _ACTION_SLACK = 2.0, 3.0  # An input's span is at most this many times its range seen.
# How far past the inputs seen predictions go on changing, in spans.
_REACH = 1e3  # So that a runaway rollout cannot overflow.
_CONTEXT_REACH = 0.5  # A slope fitted to drizzle would forecast any amount in a flood.

_Weighted = Mixture | FlagsBelief  # Sums of terms that read the user's own units.


class Sample(NamedTuple):
    """What a regression learns from, in the user's units."""

    x: Array  # (n, d)
    y: Array  # (n, k)
    weights: Array  # (n,)
    roles: InputRoles
    widths: Array  # (d,), the distance between each input's bounds
    fallback_sd: Array  # (k,), the size of a surprise in an output that has not varied yet
    pooled: bool = False  # Whether the outputs share their units, and so one scale.
    output: Output = "level"
    capped: Array | None = None  # As in `Data`.
    shape: Shape | None = None
    growth: Array | float = 0.0  # As in `Data`.
    reach: Array | float = 0.0  # (d,): the least by which an effect goes on past the inputs seen
    whole: bool = False  # Whether the outputs are whole numbers.


class Scales(NamedTuple):
    x_centre: Array
    x_span: Array
    x_least: Array  # In spans from the centre. Past these two, predictions stay level.
    x_most: Array
    y_centre: Array
    y_sd: Array
    usual_weight: float
    constant: bool

    @classmethod
    def of(cls, sample: Sample) -> Self:
        x, y, weights = sample[:3]
        if not len(x):
            x, y, weights = np.zeros((1, x.shape[1])), np.zeros((1, y.shape[1])), np.ones(1)
        extremes = np.array([x.min(axis=0), x.max(axis=0)])
        x_span, seen = spans(extremes, sample.widths, _SLACK), extremes[1] - extremes[0]
        x_span = np.where((sample.roles.action | sample.roles.categorical) & (sample.widths > 0), sample.widths, x_span)
        # Near a baseline, the actions tried may be a sliver of their range and still have a large effect.
        tried = np.where(seen > 0, _ACTION_SLACK * seen, np.inf)
        x_span = np.where(sample.roles.action & ~sample.roles.categorical, np.minimum(x_span, tried), x_span)
        for group in np.flatnonzero(np.bincount(sample.roles.groups)[1:] > 1) + 1:
            x_span[sample.roles.groups == group] = x_span[sample.roles.groups == group].max()
        y_centre = weights @ y / weights.sum()
        unit = 2.0 ** np.frexp(np.abs(y).max(axis=0))[1]  # Squares in the user's units may overflow, or vanish.
        y_sd = unit * np.sqrt(weights @ ((y - y_centre) / unit) ** 2 / weights.sum())
        if sample.pooled:
            y_sd = np.full_like(y_sd, np.sqrt(np.mean(y_sd**2)))
        varies = y_sd > 1e-13 * np.abs(y).max(axis=0)
        y_sd = np.where(varies & (sample.output not in ("indicators", "flags")), y_sd, sample.fallback_sd)
        if sample.output == "flags":
            y_centre = np.full_like(y_centre, y_centre.mean())
        x_centre, roles = x.mean(axis=0), sample.roles
        reach = np.where(roles.context & ~roles.categorical & ~roles.dates, _CONTEXT_REACH, _REACH)
        reach = np.maximum(reach, sample.reach / x_span)
        least, most = (extremes - x_centre) / x_span + [-reach, reach]
        return cls(x_centre, x_span, least, most, y_centre, y_sd, weights.mean(), not varies.any())

    def apply(self, sample: Sample) -> Data:
        y, weights = (sample.y - self.y_centre) / self.y_sd, sample.weights / self.usual_weight
        data = Data(sample.x, y, weights, sample.roles, self.x_centre, self.x_span, sample.output, sample.capped)
        rounding = 1 / 12 / np.mean(self.y_sd**2) if sample.whole else 0.0
        return replace(data, growth=sample.growth / self.y_sd, rounding=rounding, reach=(self.x_least, self.x_most))

    def resembles(self, other: Self) -> bool:
        ratios = np.concatenate([other.x_span / self.x_span, other.y_sd / self.y_sd])
        return self.constant == other.constant and bool(np.abs(np.log(ratios)).max() < np.log(_RESCALE_RATIO))


class HeldOut(NamedTuple):
    """The most recent rows, each predicted without itself."""

    means: Array  # (n, k)
    residuals: Array  # (n, k), in predicted standard deviations
    sds: Array  # (n, k), without the noise
    noise_sd: Array  # (k,)


@dataclass(frozen=True, eq=False)
class Regression:
    model: Model
    scales: Scales
    data: Data
    belief: Any
    scaled_at: int

    @classmethod
    def fit(cls, model: Model, sample: Sample, last: "Regression | None" = None) -> Self:
        """Fit on new scales, starting from the `last` belief if that has the same inputs."""
        scales = Scales.of(sample)
        previous = last.belief if last is not None and last.data.roles.matches(sample.roles) else None
        data = scales.apply(sample)
        return cls(model, scales, data, _shaped(_fitted(model, data, previous), data, sample, scales), len(data))

    def is_stale(self, sample: Sample) -> bool:
        """Whether `sample` has outgrown these scales."""
        return (
            len(sample.x) >= self.scaled_at * (_RESCALE_GROWTH if self.scaled_at < _MANY_ROWS else 2)
            or not self.data.roles.matches(sample.roles)
            or not self.scales.resembles(Scales.of(sample))
        )

    def updated(self, sample: Sample) -> Self:
        """The same scales, on new data."""
        data = self.scales.apply(sample)
        return replace(
            self, data=data, belief=_shaped(_fitted(self.model, data, self.belief), data, sample, self.scales)
        )

    def predict(self, x: Array, with_sd: bool = True) -> tuple[Array, Array]:
        """Means (n, k), and their epistemic standard deviations (n, k), which are 0 unless asked for."""
        scales = self.scales
        if len(x) > _MANY_ROWS and (x[-1] == x[0]).all() and (x == x[0]).all():  # As when all inputs are given.
            means, sds = self.predict(x[:1], with_sd)
            return means.repeat(len(x), axis=0), sds.repeat(len(x), axis=0)
        if not with_sd and (mean_function := self._mean_function):
            return (means := mean_function(x)), np.zeros_like(means)
        if isinstance(self.belief, _Weighted):
            mean, sd = self.belief.predict_at(x)
        elif with_sd or not hasattr(self.belief, "mean"):
            mean, sd = self.belief.predict(self.data.scaled(x))
        else:
            mean, sd = self.belief.mean(self.data.scaled(x)), np.zeros((len(x), 1))
        return scales.y_centre + mean * scales.y_sd, sd * scales.y_sd

    def functions(self, worlds: int, seed: int) -> Functions | None:
        """Whole functions in so many drawn worlds, if the belief can draw them. One world is the mean."""
        drawn = isinstance(self.belief, _Weighted)
        return self.belief.functions(self.scales.y_centre, self.scales.y_sd, worlds, seed) if drawn else None

    @property
    def used(self) -> Array:
        """The inputs that the belief reads."""
        return getattr(self.belief, "used", np.arange(len(self.data.span)))

    @cached_property
    def _mean_function(self) -> Functions | None:
        return self.functions(1, 0)

    def correlation(self, x: Array) -> Array:
        """The posterior correlation (n,) of the function at each input with its value at the first."""
        if hasattr(self.belief, "correlation"):
            return self.belief.correlation(self.data.scaled(x))
        return (x == x[0]).all(axis=1).astype(float)

    def outliers(self) -> tuple[Array, Array] | None:
        """Which outputs (n, k) the belief discounts, and what it expected of each, if it can say."""
        if not hasattr(self.belief, "outliers"):
            return None
        odd, means = self.belief.outliers()
        return odd, self.scales.y_centre + means * self.scales.y_sd

    @cached_property
    def held_out(self) -> HeldOut:
        count = min(len(self.data), _RECENT)
        recent = self.data[len(self.data) - count :]
        means, sds, noise = getattr(self.belief, "held_out", self._cross_validate)(count)
        if hasattr(self.belief, "residuals"):
            residuals = self.belief.residuals(count)
        else:
            residuals = (recent.y - means) / np.sqrt(sds**2 + noise**2 / recent.weights[:, None])
        unit = self.scales.y_sd
        return HeldOut(self.scales.y_centre + means * unit, residuals, sds * unit, noise * unit)

    def _cross_validate(self, count: int) -> tuple[Array, Array, Array]:
        data, rows = self.data, np.arange(len(self.data))
        means, sds, recent = np.zeros(data.y.shape), np.ones(data.y.shape), rows[len(rows) - count :]
        for fold in np.array_split(np.random.default_rng(0).permutation(recent), _FOLDS) if count > 1 else ():
            if len(fold):
                means[fold], sds[fold] = self.model.fit(data[np.setdiff1d(rows, fold)], None).predict(data.x[fold])
        squares = data.weights[recent] @ (data.y - means)[recent] ** 2
        # One imagined row as large as the outputs' spread keeps a few lucky errors from passing for certainty.
        return means[recent], sds[recent], np.sqrt((squares + 1 / (count + 1)) / (count + 1))


class _Ignorance(NamedTuple):
    """The belief before any data, so that no model has to cope with none."""

    outputs: int

    def predict(self, x: Array) -> tuple[Array, Array]:
        return np.zeros((len(x), self.outputs)), np.ones((len(x), self.outputs))


def _shaped(belief: Belief, data: Data, sample: Sample, scales: Scales) -> Belief:
    if (shape := sample.shape) is None or not len(data) or not (shape.directions.any() or shape.continued.any()):
        return belief
    return Shaped(belief, data, shape._replace(convexity=shape.convexity * scales.y_sd))


def _fitted(model: Model, data: Data, previous: Belief | None) -> Belief:
    if not len(data):
        return _Ignorance(data.y.shape[1])
    previous = None if isinstance(previous, _Ignorance) else previous
    previous = previous.belief if isinstance(previous, Shaped) else previous
    belief = model.fit(data, previous)
    if previous is None:
        _check(model, belief, data)
    return belief


def _check(model: Model, belief: Any, data: Data) -> None:
    name, wanted = type(model).__name__, (data.y.shape[1] + 1, data.y.shape[1])
    if not callable(getattr(belief, "predict", None)):
        raise TypeError(f"{name}.fit returned {belief!r:.80}. Return an object with a method predict(x) -> (mean, sd).")
    if belief is model:
        raise TypeError(
            f"{name}.fit returned self, but one model serves many fits. Return a new object, such as a copy."
        )
    answer = belief.predict(data[np.zeros(wanted[0], dtype=int)].x)
    shapes = [np.shape(part) for part in answer] if isinstance(answer, tuple | list) else np.shape(answer)
    if shapes != [wanted, wanted]:
        raise ValueError(
            f"The belief of {name} predicted shape {shapes} for {wanted[0]} inputs. Return (mean, sd): two arrays, "
            f"each of shape {wanted}."
        )
    if not np.isfinite(answer).all() or np.min(answer[1]) < 0:
        raise ValueError(
            f"The belief of {name} predicted NaN, infinity or a negative sd. Return finite numbers, with sd >= 0."
        )

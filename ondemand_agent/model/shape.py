"""What holds of a mean whatever the model: a declared direction, and a plain course beyond the actions recorded."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent.compiled import compiled
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.protocol import Data
from ondemand_agent.model.scaling import SURPRISE

_KNOTS = 12


class Shape(NamedTuple):
    directions: Array  # (d,): 1 where the outputs rise with an input, -1 where they fall, and else 0
    continued: Array  # (d,): the inputs whose effect goes on in a straight line beyond the record
    convexity: Array | float = 0.0  # (k,): the second derivative of the user's value in the output, over the first


@dataclass(frozen=True, eq=False)
class Shaped:
    """A belief whose mean is projected onto a `Shape`. All else that it can say is passed on.

    Along a declared input, the mean is the isotonic regression of the belief's own, weighted by the rows recorded.
    The effects of several such inputs add. Doubt would raise a mean that is learned on a logarithmic scale, and so
    pass for a gain, which is why the projection is of the mean in the user's units.
    """

    belief: Any
    data: Data
    shape: Shape

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "belief"), name)

    def mean(self, x: Array) -> Array:
        return self._projected(x, getattr(self.belief, "mean", lambda x: self.belief.predict(x)[0]))

    def predict(self, x: Array) -> tuple[Array, Array]:
        (low, high), declared = self._record, self.shape.directions != 0
        if not declared.any() and (x.clip(low, high) == x).all():
            return self.belief.predict(x)
        if not np.any(self.shape.convexity):
            return self.mean(x), self.belief.predict(x)[1]
        # On a curved scale, a doubt that grew without end would undo the direction.
        reach = np.maximum(high - low, SURPRISE * np.abs(self.data.zero))
        sd = self.belief.predict(np.where(declared, x.clip(low - reach, high + reach), x))[1]
        return self._projected(x, self._with_doubt) - self.shape.convexity * sd**2 / 2, sd

    def _with_doubt(self, x: Array) -> Array:
        mean, sd = self.belief.predict(x)
        return mean + self.shape.convexity * sd**2 / 2

    def _projected(self, x: Array, mean: Any) -> Array:
        directions, inside = self.shape.directions, x.clip(*self._record)
        anchors = np.where(self._anchored, self.data.x[-1], inside)
        # The rows of a rollout often differ only in the declared inputs, and each anchor costs a curve along them all.
        is_new = np.append(True, (anchors[1:] != anchors[:-1]).any(axis=1))[: len(x)]
        anchors, places = anchors[is_new], is_new.cumsum() - 1
        base = mean(anchors)[places]
        total = base + (x - inside) @ self._slopes
        for column in np.flatnonzero(directions).tolist():
            knots, weights = self._knots[column]
            curves = directions[column] * isotonic(directions[column] * _along(mean, anchors, column, knots), weights)
            mix = _shares(knots, inside[:, column]) + np.outer((x - inside)[:, column], _slope(knots, weights))
            total = total + np.einsum("nm,nkm->nk", mix, curves[places]) - base
        return total

    @cached_property
    def _anchored(self) -> Array:
        """The inputs (d,) that are declared, or that the belief does not read."""
        inputs = np.arange(self.data.x.shape[1])
        return (self.shape.directions != 0) | ~np.isin(inputs, getattr(self.belief, "used", inputs))

    @cached_property
    def _record(self) -> tuple[Array, Array]:
        """The range (d,) of each shaped input, and no bounds for the others."""
        shaped = self.shape.continued | (self.shape.directions != 0)
        return np.where(shaped, self.data.x.min(axis=0), -np.inf), np.where(shaped, self.data.x.max(axis=0), np.inf)

    @cached_property
    def _knots(self) -> dict[int, tuple[Array, Array]]:
        """Points across each shaped input's record, and how many rows each stands for."""
        found = {}
        for column in np.flatnonzero(np.isfinite(self._record[0])).tolist():
            knots = np.unique(values := self.data.x[:, column])
            if not self.data.roles.categorical[column]:
                knots = np.unique(np.linspace(knots[0], knots[-1], _KNOTS))
            found[column] = knots, _shares(knots, values).sum(axis=0) + 1 / _KNOTS
        return found

    @cached_property
    def _slopes(self) -> Array:
        """Those (d, k) of the plain fit, at the last row, for the inputs that are only continued."""
        slopes, last = np.zeros((self.data.x.shape[1], self.data.y.shape[1])), self.data.x[-1:]
        for column in np.flatnonzero(self.shape.continued & (self.shape.directions == 0)).tolist():
            knots, weights = self._knots[column]
            curves = _along(lambda x: self.belief.predict(x)[0], last, column, knots)[0]
            slopes[column] = curves @ _slope(knots, weights)
        return slopes


def isotonic(curves: Array, weights: Array) -> Array:
    """The rising curves (..., m) that are nearest in weighted least squares. scipy's takes one curve at a time."""
    fitted = np.array(curves, dtype=float, order="C")
    _pool_violators(fitted.reshape(-1, len(weights)), weights)
    return fitted


@compiled
def _pool_violators(curves: Array, weights: Array) -> None:
    for curve in curves:
        for last in range(1, len(curve)):
            first, mean, weight = last, curve[last], weights[last]
            while first and curve[first - 1] > mean:
                first -= 1
                weight += weights[first]
                mean += weights[first] / weight * (curve[first] - mean)
            for place in range(first, last + 1):
                curve[place] = mean


def _along(mean: Any, x: Array, column: int, knots: Array) -> Array:
    """The means (n, k, m) of each row with one input at each of the knots."""
    points = x.T.repeat(len(knots), axis=1).T  # By column, as the terms read them.
    points[:, column] = np.tile(knots, len(x))
    return mean(points).reshape(len(x), len(knots), -1).swapaxes(1, 2)


def _shares(knots: Array, values: Array) -> Array:
    """The weights (n, m) that interpolate linearly between the knots."""
    places = np.interp(values, knots, np.arange(len(knots)))
    return np.maximum(1 - np.abs(places[:, None] - np.arange(len(knots))), 0)


def _slope(knots: Array, weights: Array) -> Array:
    """The weights (m,) that give a curve's least-squares slope."""
    offsets = knots - np.average(knots, weights=weights)
    return weights * offsets / (weights @ offsets**2) if len(knots) > 1 else np.zeros(1)

"""The scatter of outcomes around their predictions, calibrated on leave-one-out errors."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from ondemand_agent.encoding import Array
from ondemand_agent.model.regression import Regression

_KNOTS = 9
_PRIOR_STEPS = 3.0  # How many steps' worth of trust the plain Gaussian noise starts with.
_SHAPE_PRIOR_STEPS = 30.0
_NORMAL_GRID = np.linspace(-3, 3, 25)


class Noise:
    """Noise for the J outputs of several regressions, each of which learned from its `rows` of the steps.

    A Gaussian process has one noise level, a normal shape and independent outputs. Here the level follows
    the predicted value, and the shape and the correlations follow the errors really made.
    """

    def __init__(self, regressions: Sequence[Regression], rows: Sequence[Array]) -> None:
        self._levels: list[tuple[Array, Array]] = []  # Per output: predicted values, and the noise at each.
        self._shapes: list[Array] = []  # Per output: its quantiles at the normal grid.
        steps = np.unique(
            np.concatenate([own[-len(r.held_out[0]) :] for r, own in zip(regressions, rows, strict=True)])
        )
        columns = []
        for regression, own in zip(regressions, rows, strict=True):
            means, surprises = regression.held_out
            positions = np.searchsorted(steps, own[len(own) - len(means) :])
            for mean, surprise, sd in zip(means.T, surprises.T, regression.noise_sd, strict=True):
                knots, ratios = _local_scale(mean, surprise)
                residuals = surprise / np.interp(mean, knots, ratios)
                self._levels.append((knots, sd * ratios))
                self._shapes.append(_quantiles(residuals))
                columns.append(np.zeros(len(steps)))
                columns[-1][positions] = residuals
        errors = np.column_stack(columns)
        scatter = errors.T @ errors + _PRIOR_STEPS * np.eye(len(columns))
        sds = np.sqrt(np.diag(scatter))
        self._mixer = np.linalg.cholesky(scatter / np.outer(sds, sds)).T

    def sd(self, means: Array) -> Array:
        """The noise (n, J) around predicted `means` (n, J)."""
        return np.column_stack([np.interp(mean, *level) for mean, level in zip(means.T, self._levels, strict=True)])

    def correlate(self, normals: Array) -> Array:
        """Independent standard normals (n, J) as correlated ones."""
        return normals @ self._mixer

    def reshape(self, normals: Array) -> Array:
        """Standard normals (n, J) with the skew and tails of each output's errors."""
        bends = [
            np.interp(z, _NORMAL_GRID, shape - _NORMAL_GRID) for z, shape in zip(normals.T, self._shapes, strict=True)
        ]
        return normals + np.column_stack(bends)


def _local_scale(means: Array, surprises: Array) -> tuple[Array, Array]:
    """Knots across the predicted values, and the root mean square surprise near each."""
    if not len(means) or not np.ptp(means):
        return np.zeros(1), np.sqrt(np.full(1, (surprises @ surprises + _PRIOR_STEPS) / (len(means) + _PRIOR_STEPS)))
    knots = np.linspace(means.min(), means.max(), _KNOTS)
    weights = np.exp(-0.5 * ((means - knots[:, None]) / (np.ptp(means) / (_KNOTS - 1))) ** 2)
    return knots, np.sqrt((weights @ surprises**2 + _PRIOR_STEPS) / (weights.sum(axis=1) + _PRIOR_STEPS))


def _quantiles(residuals: Array) -> Array:
    """Quantiles at the normal grid: the residuals' own, centred, in so far as there are enough of them."""
    count = len(residuals)
    if count < 2:
        return _NORMAL_GRID
    ranks = ndtri((np.arange(count) + 1) / (count + 1))
    bend = np.interp(_NORMAL_GRID, ranks, np.sort(residuals) - residuals.mean() - ranks)
    return _NORMAL_GRID + bend * count / (count + _SHAPE_PRIOR_STEPS)

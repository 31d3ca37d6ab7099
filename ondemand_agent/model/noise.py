"""The scatter of outcomes around their predictions, calibrated on leave-one-out errors."""

from collections.abc import Sequence

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.regression import Regression

_KNOTS = 9
_MOST_SD_INFLATION = 2.0
_PRIOR_STEPS = 3.0  # How many steps' worth of trust the fitted noise, and independence, start with.


class Noise:
    """Noise for the J outputs of several regressions, each of which learned from its `rows` of the steps.

    A Gaussian process has one noise level and independent outputs, which makes intervals for totals far too
    narrow. Here the level follows the predicted value, and the correlations follow the errors really made.
    """

    def __init__(self, regressions: Sequence[Regression], rows: Sequence[Array]) -> None:
        self._fitted = np.concatenate([regression.held_out.noise_sd for regression in regressions])
        self._levels: list[tuple[Array, Array]] = []  # Per output: predicted values, and the noise's factor at each.
        recent = [own[len(own) - len(r.held_out.means) :] for r, own in zip(regressions, rows, strict=True)]
        steps = np.unique(np.concatenate(recent))
        errors = np.zeros((len(steps), len(self._fitted)))
        for regression, own in zip(regressions, recent, strict=True):
            positions = np.searchsorted(steps, own)
            for means, residuals in zip(*(values.T for values in regression.held_out[:2]), strict=True):
                level = _local_scale(means, residuals, self._fitted[len(self._levels)])
                errors[positions, len(self._levels)] = residuals / np.interp(means, *level)
                self._levels.append(level)
        scatter = errors.T @ errors + _PRIOR_STEPS * np.eye(len(self._fitted))
        sds = np.sqrt(np.diag(scatter))
        self._mixer = np.linalg.cholesky(scatter / np.outer(sds, sds)).T

    def spread(self, means: Array, sds: Array) -> Array:
        """The sds (n, J) of outcomes around predicted `means` (n, J), their epistemic `sds` included."""
        factors = np.column_stack([np.interp(mean, *level) for mean, level in zip(means.T, self._levels, strict=True)])
        # Where errors run large, the epistemic sd was too small as well. Where they run small, it may still be right.
        return np.hypot(sds * factors.clip(1, _MOST_SD_INFLATION), self._fitted * factors)

    def correlate(self, normals: Array) -> Array:
        """Independent standard normals (n, J) as correlated ones."""
        return normals @ self._mixer


def _local_scale(means: Array, residuals: Array, noise: float) -> tuple[Array, Array]:
    """Knots across the predicted values, and the root mean square standardised residual near each."""
    low, width = (means.min(), np.ptp(means)) if len(means) else (0, 0)
    knots = np.linspace(low, low + width, _KNOTS)
    # Leaving a row out moves its prediction against its error, so finer detail than the noise is an artefact.
    weights = np.exp(-0.5 * ((means - knots[:, None]) / max(width / (_KNOTS - 1), noise)) ** 2)
    return knots, np.sqrt((weights @ residuals**2 + _PRIOR_STEPS) / (weights.sum(axis=1) + _PRIOR_STEPS))

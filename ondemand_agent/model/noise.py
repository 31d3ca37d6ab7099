"""The scatter of outcomes around their predictions, calibrated on leave-one-out errors."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from ondemand_agent.compiled import compiled
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.numerics import inverse_mills
from ondemand_agent.model.regression import Regression
from ondemand_agent.model.sampling import Independent, Scenarios

_DRAWN = ("indicators", "flags")  # Their noise has no shape of its own.
_KNOTS = 9
_MOST_SD_INFLATION = 2.0
_PRIOR_STEPS = 3.0  # How many steps' worth of trust the fitted noise, and independence, start with.
_LEAST_SHAPED = 16  # Fewer errors are taken to be normal.
_ABNORMAL = 3.0  # For n normal errors, n times their squared Wasserstein distance from the normal seldom passes this.
_FADES = np.array([0.97, 0.85])  # Per step, of an error's weight in the volatility.
_STEADY = 2.0  # The log odds that the noise does not change with time.
_FREEDOM = 8  # Of the Student's t that judges the fades, so that one wild error does not decide.
_TAIL = 4.0  # In sds. Where the errors set the shape, it is left to that to stand for larger ones.


class Noise:
    """Noise for the J outputs of several regressions, each of which learned from its `rows` of the steps.

    A Gaussian process has normal noise of one level and independent outputs, which makes intervals for totals far too
    narrow. Here the level follows the predicted value or its change, whichever the errors are likelier under, and
    their recent size. The shape and the correlations are those of the errors really made.

    Cutting draws off at a bound would raise their mean, by half for goods that seldom sell. So where an output has one
    of the `floors`, all those lowest draws whose mean lies on it are put there.
    """

    def __init__(
        self, regressions: Sequence[Regression], rows: Sequence[Array], origins: Array, floors: Sequence[float] = ()
    ) -> None:
        """`origins` (steps, J) has what each output was a change from, or 0."""
        self._floors = {output: floor for output, floor in enumerate(floors) if np.isfinite(floor)}
        self._fitted = np.concatenate([regression.held_out.noise_sd for regression in regressions])
        self._levels: list[tuple[Array, Array]] = []  # Per output: predicted values, and the noise's factor at each.
        self._follows = np.zeros(len(self._fitted))  # 1 where those values include the origin.
        self._shapes: dict[int, tuple[Array, Array]] = {}  # By output: normal quantiles, and what to add to each.
        self._drawn: tuple[tuple[float, ...], Array] = (), np.zeros(0)  # A rollout's steps share one set of draws.
        recent = [own[len(own) - len(r.held_out.means) :] for r, own in zip(regressions, rows, strict=True)]
        steps = np.unique(np.concatenate(recent))
        errors = np.zeros((len(steps), len(self._fitted)))
        for regression, own in zip(regressions, recent, strict=True):
            positions = np.searchsorted(steps, own)
            for means, residuals in zip(*(values.T for values in regression.held_out[:2]), strict=True):
                output, shaped = len(self._levels), regression.data.output not in _DRAWN and _shape(residuals)
                body = residuals.clip(-_TAIL, _TAIL) if shaped else residuals
                choices = [means, means + origins[own, output]][: 1 + origins[own, output].any()]
                levels = [_local_scale(values, body, self._fitted[output]) for values in choices]
                scales = np.array([np.interp(values, *level) for values, level in zip(choices, levels, strict=True)])
                self._follows[output] = best = (np.log(scales) + (body / scales) ** 2 / 2).sum(axis=1).argmin()
                volatility = _volatility(residuals / scales[best])
                errors[positions, output] = body / (factors := scales[best] * volatility[:-1])
                if shaped and (shape := _shape(residuals / factors, 1.0)):
                    self._shapes[output] = shape
                self._levels.append((levels[best][0], levels[best][1] * volatility[-1]))
        scatter = errors.T @ errors + _PRIOR_STEPS * np.eye(len(self._fitted))
        sds = np.sqrt(np.diag(scatter))
        self._mixer = np.linalg.cholesky(scatter / np.outer(sds, sds)).T

    def errors(
        self, chance: Independent | Scenarios, means: Array, sds: Array, origins: Array | float = 0.0, copies: int = 1
    ) -> tuple[Array, Array]:
        """Errors (J, n · copies) around `means` (n, J) with epistemic `sds`, and the normals (J, ·) behind them."""
        values = (means + self._follows * origins).T
        factors = np.array([np.interp(own, *level) for own, level in zip(values, self._levels, strict=True)])
        if isinstance(chance, Independent):
            normals, shaped = self._luck(chance.normals(*means.shape), stratified=False)
        else:
            normals, shaped = self.luck(chance, 1)[:, 0].swapaxes(1, 2)
        runs = (len(normals), -1, normals.shape[1] // copies)
        noise = (self._fitted[:, None] * factors).reshape(runs)
        if not sds.any():
            return (noise * shaped[:, None]).reshape(runs[:2]), normals
        # Where errors run large, the epistemic sd was too small as well. Where they run small, it may still be right.
        spread = np.hypot((sds.T * factors.clip(1, _MOST_SD_INFLATION)).reshape(runs), noise)
        shaped_part = np.maximum(spread - sds.T.reshape(runs) ** 2 / spread, 0)
        errors = spread * normals[:, None] + shaped_part * (shaped - normals)[:, None]
        for own, floor in self._floors.items():
            knots, excess = self._shapes.get(own, np.zeros((2, 1)))
            below = np.interp(normals[own], knots, excess.cumsum() / np.arange(1, len(knots) + 1))
            least = (floor - means[:, own]).reshape(runs[1:])
            is_idle = shaped_part[own] * below - spread[own] * inverse_mills(-normals[own]) < least
            errors[own] = np.where(is_idle, least, errors[own])
        return errors.reshape(runs[:2]), normals

    def luck(self, chance: Scenarios, steps: int) -> Array:
        """For so many steps from this one, normals and the same in the errors' own shape: (2, steps, count, J)."""
        if self._drawn[0] != (key := (chance.seed, chance.count, chance.stretch)):
            normals = chance.normals(chance.count, len(self._fitted))
            self._drawn = key, self._luck(normals, stratified=True).swapaxes(1, 2)
        return self._drawn[1].take(chance.orders(steps), axis=1)

    @property
    def table(self) -> Array:
        """For each output (J, ·): 1 if its even knots include the origin; the first and last; and the sd at each."""
        knots, factors = np.array(self._levels).swapaxes(0, 1)
        return np.column_stack([self._follows, knots[:, [0, -1]], self._fitted[:, None] * factors])

    def _luck(self, normals: Array, stratified: bool) -> Array:
        """Independent standard normals (n, J) as correlated ones, and then in the errors' own shape: (2, J, n).

        Mixing would undo the even spacing of `stratified` ones, so they are only reordered, as by Iman and Conover.
        """
        mixed = normals @ self._mixer
        if stratified:
            mixed[mixed.argsort(axis=0), np.arange(len(self._mixer))] = np.sort(normals, axis=0)
        luck = np.array([mixed.T, mixed.T])
        for output, shape in self._shapes.items():
            luck[1, output] += np.interp(luck[0, output], *shape)
        return luck


def _shape(residuals: Array, sd: float | None = None) -> tuple[Array, Array] | None:
    """Normal quantiles, and how far the residuals' lie above them, shrunk by as much as chance would explain."""
    if (count := len(residuals)) < _LEAST_SHAPED:
        return None
    normals, sd = ndtri((np.arange(count) + 0.5) / count), sd or float(np.sqrt(np.mean(residuals**2)))
    excess = np.sort(residuals - residuals.mean()) / (sd or 1) - normals
    distance = excess @ excess
    return (normals, excess * (1 - (_ABNORMAL / distance) ** 2)) if sd and distance > _ABNORMAL else None


@compiled
def _volatility(errors: Array) -> Array:
    """The size (n + 1,) of each standardised error and of the next, as the errors before it foretell.

    It is 1, or a fading root mean square. These are averaged by how well each has lately foretold the errors.
    """
    variances, scores = np.ones((len(_FADES) + 1, len(errors) + 1)), np.zeros(len(_FADES) + 1)
    for index, fade in enumerate(_FADES):
        squares = count = 0.0
        for step, error in enumerate(errors):
            variance = variances[index, step]
            misfit = (_FREEDOM + 1) * np.log((_FREEDOM - 2 + error**2 / variance) / (_FREEDOM - 2 + error**2))
            scores[index] = _FADES[0] * scores[index] - (np.log(variance) + misfit) / 2
            squares, count = fade * squares + error**2, fade * count + 1
            variances[index, step + 1] = (squares + _PRIOR_STEPS) / (count + _PRIOR_STEPS)
    scores[-1] = _STEADY
    weights = np.exp(scores - scores.max())
    return np.sqrt((weights[:, None] * variances).sum(axis=0) / weights.sum())


def _local_scale(means: Array, residuals: Array, noise: float) -> tuple[Array, Array]:
    """Knots across the predicted values, and the root mean square standardised residual near each."""
    low, width = (means.min(), np.ptp(means)) if len(means) else (0, 0)
    knots = np.linspace(low, low + width, _KNOTS)
    # Leaving a row out moves its prediction against its error, so finer detail than the noise is an artefact.
    weights = np.exp(-0.5 * ((means - knots[:, None]) / max(width / (_KNOTS - 1), noise)) ** 2)
    return knots, np.sqrt((weights @ residuals**2 + _PRIOR_STEPS) / (weights.sum(axis=1) + _PRIOR_STEPS))

"""Which features matter and how much: automatic relevance determination, in one regression on all the rows.

A few ramps along the date stand in for the drift, which the filters then follow properly.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.caps import tail_moments
from ondemand_agent.model.series.basis import KEPT, Group
from ondemand_agent.model.series.rows import LEAST_NOISE, LEVEL_VARIANCE, SeriesRows, log_density

_ROUNDS = 6
_ROWS_PER_RAMP, _MOST_RAMPS = 14, 32
_DRIFT_VARIANCE = 0.3  # Over all the rows.
_NOISE = 0.3
_TRUST = 0.5  # In a group's prior variance, as a number of well-determined coefficients.


class Relevance(NamedTuple):
    means: Array  # (m,): of each feature's coefficient, before any data
    variances: Array  # (m,), and 0 if it is dropped
    drifts: Array  # (m,)
    noise: Array  # (k,): variances
    log_score: float  # The log density of the outputs, each forecast from the other rows.


def relevance(rows: SeriesRows, groups: list[Group], wild: Array, tilts: Sequence[float]) -> Relevance:
    """An error of more than `wild` (k,) sds counts as that much.

    The score is the best for any of the `tilts`: the slopes of the noise's log sd against the fitted value.
    """
    (n, m), k = rows.features.shape, rows.values.shape[1]
    ramps = _ramps(rows.times)
    design = np.vstack([rows.features.T, ramps.T, np.ones(n)]).T
    groups = [*groups, Group(ramps.shape[1], KEPT, _DRIFT_VARIANCE), Group(1, KEPT, LEVEL_VARIANCE)]
    sizes, thresholds, expected, drifts, most = np.array([group[:-1] for group in groups]).T
    means = np.concatenate([np.broadcast_to(group.mean, group.size) for group in groups])
    offsets = (design @ means)[:, None]
    owners = np.arange(len(groups)).repeat(sizes.astype(int))
    gram, variances, targets, noise = design.T @ design, expected, rows.values, np.full(k, _NOISE)
    for turn in range(_ROUNDS):
        used = np.flatnonzero(variances[owners])
        own, prior, x = owners[used], variances[owners[used]], design[:, used] if len(used) < len(owners) else design
        precision = gram[np.ix_(used, used)] / noise.mean() + np.diag(1 / prior)
        covariance = np.linalg.inv(precision)
        coefficients = covariance @ (x.T @ (targets - offsets)) / noise.mean()
        fitted, determined = offsets + x @ coefficients, 1 - np.diag(covariance) / prior
        errors, unseen = _errors(rows.values - fitted, noise**0.5, rows.sides, wild)
        # One imagined row keeps a few lucky errors from passing for certainty, and fades as the real ones come.
        freedom = 1 + max(n - determined.sum(), 0)
        noise = np.maximum(((errors**2 + unseen).sum(axis=0) + _NOISE / freedom**2) / freedom, LEAST_NOISE)
        # MacKay's update, drawn toward the prior.
        squares, counts = (np.bincount(own, part, len(groups)) for part in ((coefficients**2).mean(axis=1), determined))
        stays = variances > 0
        for index in np.flatnonzero(stays & (thresholds > KEPT)) if turn >= _ROUNDS // 2 else ():
            mine = slice(*np.searchsorted(own, [index, index + 1]))
            stays[index] = _log_odds(coefficients[mine], covariance[mine, mine], variances[index]) > thresholds[index]
        variances = stays * np.minimum((k * squares + _TRUST * expected) / (k * counts + _TRUST), most)
        targets = fitted + errors
    kept = np.maximum(1 - np.einsum("ij,ij->i", x @ covariance, x) / noise.mean(), 1e-3)[:, None]
    held_out, shapes = rows.values - targets + errors / kept, np.exp(np.multiply.outer(tilts, fitted.clip(-3, 3)))
    sds = shapes * np.sqrt(noise / kept * _ratio(errors, shapes))
    score = log_density(held_out / sds, sds, rows.sides).sum(axis=(1, 2)).max()
    return Relevance(means[:m], variances[owners[:m]], drifts[owners[:m]], noise, float(score))


def _ratio(errors: Array, shapes: Array) -> Array:
    """How much the mean square of the errors (n, k) changes when they are divided by each of the `shapes` (·, n, k)."""
    squares = errors**2 + LEAST_NOISE
    return (squares / shapes**2).sum(axis=1, keepdims=True) / squares.sum(axis=0)


def _ramps(times: Array) -> Array:
    """Features (n, ·) whose sum, with standard normal coefficients, is close to a random walk of variance 1."""
    count = int(np.clip(len(times) // _ROWS_PER_RAMP, 1, _MOST_RAMPS))
    edges = np.unique(np.quantile(times, np.linspace(0, 1, 1 + count)))
    ramps = ((times[:, None] - edges[:-1]) / np.diff(edges)).clip(0, 1) * np.sqrt(np.diff(edges) / (np.ptp(edges) or 1))
    return ramps - ramps.mean(axis=0)


def _errors(errors: Array, sds: Array, sides: Array, wild: Array) -> tuple[Array, Array]:
    """The errors (n, k), clipped, with the expected one past each cap; and the variance that is left there."""
    errors = errors.clip(-wild * sds, wild * sds)
    unseen, capped = np.zeros(errors.shape), sides.nonzero()
    means, spreads = tail_moments(np.zeros(()), sds[capped[1]], (sides * errors)[capped])
    errors[capped], unseen[capped] = sides[capped] * means, spreads**2
    return errors, unseen


def _log_odds(means: Array, covariance: Array, variance: float) -> float:
    """The log Bayes factor for coefficients (g, k) against their being 0: Savage and Dickey's density ratio."""
    volume = np.linalg.slogdet(covariance / variance)[1]
    return float(np.vdot(means, np.linalg.solve(covariance, means)) + means.shape[1] * volume) / 2

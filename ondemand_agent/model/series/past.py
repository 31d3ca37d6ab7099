"""How well the rows of a series were forecast, which sets each filter's weight."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.series.rows import log_density
from ondemand_agent.model.series.tracker import Track

_MEMORY = 0.995  # The share of a filter's score that is left one row later.
_GOLDEN = (5**0.5 - 1) / 2


class Past(NamedTuple):
    """Each row's forecast from those of earlier dates: (n, k) each."""

    means: Array
    sds: Array  # Without the noise.
    residuals: Array  # In sds, with the noise.


def weights(scores: Array) -> Array:
    """Of the filters, along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def averaged(track: Track, values: Array, sides: Array, scores: Array, seen: int) -> tuple[Past, Array]:
    """The forecasts (n, k, b) of `values` (n, k), averaged by the filters' earlier `scores` (k, b); and new scores."""
    sds = np.sqrt(track.variances)
    history = np.concatenate(
        [scores[None], log_density((values[..., None] - track.means) / sds, sds, sides[..., None])]
    )
    for gap in 2 ** np.arange(len(values).bit_length()):  # A fading sum, by doubling.
        history[gap:] += _MEMORY**gap * history[:-gap]
    shares = weights(history[:-1])
    means, noise = (shares * track.means).sum(axis=2), (shares * track.noise).sum(axis=2)
    variances = (shares * (track.variances + (track.means - means[..., None]) ** 2)).sum(axis=2)
    z = (values - means) / np.sqrt(variances)
    if sides.any():
        # An error past a cap is unknown. Quantiles of its tail, spread evenly by the golden ratio, stand in for it.
        levels = ((seen + 1 + np.arange(len(z))) * _GOLDEN % 1)[:, None]
        z = np.where(sides, -sides * ndtri(levels * ndtr(-(sides * z).clip(max=8))), z)
    return Past(means, np.sqrt(np.maximum(variances - noise, 0)), z), history[-1]

"""The range in which actions are sought, where a bound only stands in for infinity and so cannot give the scale."""

import numpy as np

from ondemand_agent.data.encoding.block import LARGEST_WHOLE, Array

_HUGE = 1e20
_INTEGER_LIMITS = np.array([2.0**31, 2.0**32, LARGEST_WHOLE])
_FIRST_WHOLE_RADIUS = 10
_RUN = 3  # So many actions in a row near one end, or past it, widen the range. Exploring ones seldom are.
_NEAR_END = 0.75
_FAR = 8  # One action this many radii away does too: the search did not find it, so the user chose it.


def is_open(bounds: Array) -> Array:
    """Which upper bounds, or negated lower ones, mean "no bound"."""
    return (bounds >= _HUGE) | (np.abs(bounds[:, None] - _INTEGER_LIMITS) <= 1).any(axis=1)


def search_range(low: Array, high: Array, whole: Array, taken: Array) -> tuple[Array, Array]:
    """The bounds (width,), with open ones brought in to what the actions `taken` (n, width) call for."""
    open_low, open_high = is_open(-low), is_open(high)
    origin = np.zeros(len(low)).clip(low, high)
    radius = np.maximum(np.abs(origin), np.where(whole, _FIRST_WHOLE_RADIUS, 1))
    for column in np.flatnonzero(open_low | open_high):
        radius[column] = _widened(radius[column], taken[:, column] - origin[column])
    return (
        np.where(open_low, np.maximum(low, origin - radius), low),
        np.where(open_high, np.minimum(high, origin + radius), high),
    )


def _widened(radius: float, offsets: Array) -> float:
    """The radius after actions at these offsets (n,) from the origin, in order."""
    sizes = np.abs(offsets)
    runs = np.stack([np.pad(offsets, (lag, 0))[: len(offsets)] for lag in range(_RUN)])
    pushes = np.maximum(runs.min(axis=0), -runs.max(axis=0))
    for size, outgrown in zip(sizes.tolist(), np.maximum(pushes / _NEAR_END, sizes / _FAR).tolist(), strict=True):
        if outgrown > radius:
            radius = 2 * size
    return radius

"""The paper's homeomorphism from differences of shares to a box (section 5).

diamond  differences of two points of the simplex: k coordinates that add up to 0
W        weight space: the diamond's last k - 1 coordinates, negated
B        the box [-1, 1]^(k - 1)
M_W, M_B the gauges of W and B: 1 on the boundary, and linear along rays from 0
"""

import numpy as np

from ondemand_agent.data.encoding import Array


def warp(diamond: Array) -> Array:
    """Points (n, k) of the diamond as points (n, k - 1) of the box."""
    weights = -diamond[:, 1:]
    return _rescale(weights, _weight_gauge(weights), _box_gauge(weights))


def unwarp(box: Array) -> Array:
    """Points (n, k - 1) as points (n, k) of the diamond. Those outside the box are clipped to it."""
    box = box.clip(-1, 1)
    weights = _rescale(box, _box_gauge(box), _weight_gauge(box))
    return np.hstack([weights.sum(axis=1, keepdims=True), -weights])


def _weight_gauge(points: Array) -> Array:
    return (np.abs(points).sum(axis=1) + np.abs(points.sum(axis=1))) / 2


def _box_gauge(points: Array) -> Array:
    return np.abs(points).max(axis=1, initial=0)


def _rescale(points: Array, old_gauge: Array, new_gauge: Array) -> Array:
    return points * np.divide(old_gauge, new_gauge, out=np.zeros(len(points)), where=new_gauge > 0)[:, None]

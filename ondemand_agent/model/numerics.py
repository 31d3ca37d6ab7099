"""Small computations that several parts share."""

import math

import numpy as np
from scipy.special import log_ndtr

from ondemand_agent.data.encoding import Array


def ridge(x: Array, y: Array, penalty: float) -> Array:
    """The coefficients (d, ...) of the ridge regression of y (n, ...) on x (n, d)."""
    return np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ y)


def inverse_mills(z: Array) -> Array:
    """The mean of a standard normal, given that it is above z."""
    return np.exp(-0.5 * z * z - log_ndtr(-z)) / math.sqrt(2 * math.pi)


def distinct(rows: Array) -> Array:
    """Without repeats along the first axis, in the order of first appearance. Adding 0 makes -0 and 0 alike."""
    return np.array(list({row.tobytes(): row for row in rows + 0.0}.values())).reshape(-1, *rows.shape[1:])

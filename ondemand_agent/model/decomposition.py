"""A multiset as its shares and its size, and back (section 4.1 of the paper)."""

import numpy as np

from ondemand_agent.data.encoding import Array


def decompose(counts: Array) -> tuple[Array, Array]:
    """Counts (n, k) as shares (n, k) and sizes (n, 1). An empty multiset counts as uniform."""
    sizes = counts @ np.ones((counts.shape[1], 1))  # Much quicker than a sum along short rows.
    empty = sizes <= 0
    return (counts + empty / counts.shape[1]) / (sizes + empty), sizes


def compose(shares: Array, sizes: Array, offsets: Array) -> Array:
    """Whole counts (n, k) that add up to the whole `sizes` (n, 1).

    Rounding the running total keeps the sum, and `offsets` (n, 1) uniform on [0, 1) make it unbiased.
    """
    totals = np.minimum(np.floor(np.cumsum(shares * sizes, axis=1) + offsets), sizes)
    totals[:, -1:] = sizes
    return np.diff(totals, axis=1, prepend=0)


def project_to_simplex(points: Array) -> Array:
    """The nearest shares (n, k) to `points` (n, k)."""
    shares = points + (1 - points @ np.ones((points.shape[1], 1))) / points.shape[1]
    if shares.min(initial=0) >= 0:
        return shares
    running = np.cumsum(np.sort(points, axis=1)[:, ::-1], axis=1)
    threshold = ((running - 1) / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(points - threshold, 0)

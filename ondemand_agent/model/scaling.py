"""Scales from bounds where those are informative, and from the data where they are not."""

import numpy as np

from ondemand_agent.data.encoding import Array

SURPRISE = 0.1  # The share of its span by which a value that has never varied is thought able to.


def spans(values: Array, widths: Array, slack: float) -> Array:
    """A positive size (d,) for each column of `values` (n, d), whose bounds are `widths` (d,) apart.

    It is the width, but at most `slack` times the range seen: bounds are often far wider than the data.
    A column that has not moved has its magnitude in place of a range.
    """
    seen = np.ptp(values, axis=0) if len(values) else np.zeros(len(widths))
    magnitude = np.abs(values).max(axis=0, initial=0)
    seen = np.where(seen > 1e-13 * magnitude, seen, np.where(magnitude > 0, magnitude, 1))
    return np.where(widths > 0, np.minimum(widths, slack * seen), seen)

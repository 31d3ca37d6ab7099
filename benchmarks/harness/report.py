"""Results as Markdown."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from tabulate import tabulate


def mean_interval(values: ArrayLike, level: float = 0.95) -> tuple[float, float]:
    """The mean and the half-width of its Student-t interval, which is infinite for a single value."""
    sample = np.ravel(values)
    if len(sample) == 1:
        return float(sample[0]), math.inf
    error = sample.std(ddof=1) / math.sqrt(len(sample))
    return float(sample.mean()), float(stdtrit(len(sample) - 1, (1 + level) / 2) * error)


def cell(values: ArrayLike, spec: str) -> str:
    """The mean in the format `spec`, with its 95% interval if there are several values. Blank if any is missing."""
    mean, margin = mean_interval(values)
    if math.isnan(mean):
        return ""
    return f"{mean:{spec}}" + (f" ± {margin:{spec.lstrip('+')}}".removesuffix("%") if math.isfinite(margin) else "")


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """A Markdown table, padded to be read as plain text too."""
    return tabulate(list(lines), header, "github", disable_numparse=True)

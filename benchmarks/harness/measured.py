"""A section's results, as samples to compute with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.harness.trials import Values

Sample = (
    np.ndarray
)  # A number for each seed. Where a trial failed or was not run it is NaN, and so is all that uses it.


@dataclass(frozen=True)
class Measured:
    """Each row's values, in the order of `Row.trials`. All rows have the same `seeds`, so their samples are paired."""

    seeds: Sequence[int]
    values: Mapping[str, Sequence[Values]]

    def sample(self, row: str, measure: str = "return") -> Sample:
        """Variants are averaged within a seed, since they share its luck and are not independent."""
        runs = self.values.get(row, [{}] * len(self.seeds))
        return np.reshape([run.get(measure, np.nan) for run in runs], (len(self.seeds), -1)).mean(axis=1)


def ratio_of_means(top: Sample, bottom: Sample) -> Sample:
    """Numbers whose mean is that ratio, and whose spread gives its interval by the delta method.

    A mean of ratios would be simpler, but a few bad runs in the `bottom` would inflate it.
    """
    ratio = top.mean() / bottom.mean()
    return ratio + (top - ratio * bottom) / bottom.mean()

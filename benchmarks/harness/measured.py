"""A section's results, as samples to compute with and as the cells of a table."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks.harness.report import mean_interval, seed_means
from benchmarks.harness.trials import Result

Sample = dict[int, float]  # A number for each seed.


@dataclass(frozen=True)
class Measured:
    """Results by the name of their row."""

    results: Mapping[str, Sequence[Result]]

    @property
    def seeds(self) -> list[int]:
        return sorted({result.trial.seed for results in self.results.values() for result in results})

    @property
    def failures(self) -> list[tuple[str, Result]]:
        return [(name, result) for name, results in self.results.items() for result in results if result.error]

    def sample(self, row: str, measure: str = "return") -> Sample:
        return seed_means(self.results.get(row, ()), measure)

    def cell(self, sample: Sample, spec: str, interval: bool = True) -> str:
        """The mean in the format `spec`, with its 95% interval, and how many seeds failures have cost it."""
        if not sample:
            return "FAILED"
        mean, margin = mean_interval(list(sample.values()))
        text = format(mean, spec)
        if interval and math.isfinite(margin):
            text += f" ± {margin:{spec.lstrip('+')}}".removesuffix("%")
        lost = len(self.seeds) - len(sample)
        return f"{text} ({lost} FAILED)" if lost else text


def paired(function: Callable[..., float], *samples: Sample) -> Sample:
    """The `function` of each seed's numbers, for the seeds that all the samples have."""
    seeds = set.intersection(*map(set, samples))
    return {seed: function(*(sample[seed] for sample in samples)) for seed in sorted(seeds)}


def average(samples: Sequence[Sample]) -> Sample:
    """Averaged within a seed first, since the samples share its luck and are not independent."""
    return paired(lambda *numbers: fmean(numbers), *samples)


def ratio_of_means(top: Sample, bottom: Sample) -> Sample:
    """Numbers whose mean is that ratio, and whose spread gives its interval by the delta method.

    A mean of ratios would be simpler, but a few bad runs in the `bottom` would inflate it.
    """
    seeds = top.keys() & bottom.keys()
    if not seeds:
        return {}
    scale = fmean(bottom[seed] for seed in seeds)
    ratio = fmean(top[seed] for seed in seeds) / scale
    return paired(lambda above, below: ratio + (above - ratio * below) / scale, top, bottom)

"""What a benchmark is made of: named rows, each a trial repeated over seeds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from benchmarks.harness.trials import Trial, TrialFunction, Values


@dataclass(frozen=True)
class Row:
    """One line of a report.

    Args:
        name: What the report shows and `--only` searches.
        function: The trial, called with `settings`, one of the `variants`, and a `seed`.
        settings: Its keywords.
        seeds: How many seeds to run, unless the command line says.
        variants: More keywords. Every seed runs each set of them, and counts as their mean.
        measure: Which of the trial's values to report.
        digits: How many decimals to show of it.
        lower_is_better: Whether the worst run is the one with the highest value.
        note: A remark, made from the values of all the runs.
    """

    name: str
    function: TrialFunction
    settings: Mapping[str, Any]
    _: KW_ONLY
    seeds: int = 20
    variants: Sequence[Mapping[str, Any]] = ({},)
    measure: str = "score"
    digits: int = 3
    lower_is_better: bool = False
    note: Callable[[Sequence[Values]], str] | None = None

    def trials(self, seeds: Iterable[int]) -> list[Trial]:
        return [
            Trial(self.function, {**self.settings, **variant, "seed": seed})
            for seed in seeds
            for variant in self.variants
        ]

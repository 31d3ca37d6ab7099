"""Named rows, each a trial repeated over seeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.harness.trials import Trial, TrialFunction


@dataclass(frozen=True)
class Row:
    """The `function` is called with the `settings`, a `seed` and each of the `variants`. A seed is their mean."""

    name: str
    function: TrialFunction
    settings: Mapping[str, Any]
    variants: Sequence[Mapping[str, Any]] = ({},)

    def trials(self, seeds: Iterable[int]) -> list[Trial]:
        return [
            Trial(self.function, {**self.settings, **variant, "seed": seed})
            for seed in seeds
            for variant in self.variants
        ]

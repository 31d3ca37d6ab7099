"""Which problems a comparison runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchmarks.yardstick import generated, outside, suite
from benchmarks.yardstick.problem import Family

FIRST_TUNING_SEED = 1000
SEEDS = {  # For each family of a group.
    "plain": {"generated": 2, "outside": 1, "suite": 1},
    "full": {"generated": 12, "outside": 6, "suite": 3},
    "report": {"generated": 10, "held-out": 10, "suite": 4},
}
GROUPS: Mapping[str, Sequence[Family]] = {
    "generated": generated.FAMILIES,
    "outside": outside.TUNING,
    "held-out": outside.HELD_OUT,
    "suite": suite.FAMILIES,
}


@dataclass(frozen=True)
class Case:
    group: str
    family: Family
    seed: int

    @property
    def name(self) -> str:
        return f"{self.group}/{self.family.name}"


def choose(size: str, only: Sequence[str] = (), seeds: int | None = None) -> list[Case]:
    """The cases of a `size`, low seeds first. Only the report has seeds from 0 and the held-out problems."""
    first = 0 if size == "report" else FIRST_TUNING_SEED
    cases = [
        Case(group, family, first + index)
        for group, count in SEEDS[size].items()
        for family in GROUPS[group]
        for index in range(seeds or count)
    ]
    if unknown := set(only).difference(*map(_names, cases)):
        known = ", ".join(dict.fromkeys([*SEEDS[size], *(case.name for case in cases)]))
        raise ValueError(f"The {size} set has no {', '.join(sorted(unknown))}. Choose from: {known}.")
    return sorted((case for case in cases if not only or _names(case) & set(only)), key=lambda case: case.seed)


def _names(case: Case) -> set[str]:
    return {case.group, case.family.name, case.name}

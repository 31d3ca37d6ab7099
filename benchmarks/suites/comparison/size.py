"""How large the comparison is."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Size:
    """What differs between a full run and a quick one.

    Args:
        seeds: Trials for each cell, unless the command line says.
        episodes: How long the baselines train.
        fishing_days: The short and the long horizon.
        tariff: Keywords of the tariff problem. Defaults are left out, as in every other command's trials.
        simulation: Keywords of the search for the best constant tariffs.
        flag: What asks for this size on the command line.
    """

    seeds: int
    episodes: int
    fishing_days: tuple[int, int]
    tariff: Mapping[str, int] = field(default_factory=dict)
    simulation: Mapping[str, int] = field(default_factory=dict)
    flag: str = ""

    def command(self, section: str) -> str:
        return f"python -m benchmarks comparison{self.flag} --only {section}"


FULL = Size(seeds=50, episodes=200, fishing_days=(75, 365))
QUICK = Size(seeds=2, episodes=3, fishing_days=(5, 8), tariff={"days": 10}, simulation={"levels": 5}, flag=" --quick")

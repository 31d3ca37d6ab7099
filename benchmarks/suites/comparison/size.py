"""What differs between a full comparison and a quick one."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Size:
    seeds: int
    episodes: int  # How long the baselines train.
    fishing_days: tuple[int, int]
    tariff: Mapping[str, int] = field(default_factory=dict)  # Keywords of the problem.
    simulation: Mapping[str, int] = field(default_factory=dict)  # Keywords of the search for the best constant tariffs.


FULL = Size(seeds=50, episodes=200, fishing_days=(75, 365))
QUICK = Size(seeds=2, episodes=3, fishing_days=(5, 8), tariff={"days": 10}, simulation={"levels": 5})

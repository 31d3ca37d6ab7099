"""How long a policy is trusted."""

import math
from dataclasses import dataclass

from ondemand_agent.checks import check_count, check_number

_FOREVER = 2**62


@dataclass(frozen=True)
class TrustFactor:
    """A policy made at time t serves `min(⌊growth^t⌋, longest)` steps, exploratory ones included.

    t is 1 plus the number of observed steps. `longest=None` is the paper's rule.
    """

    growth: float = 1.02
    longest: int | None = None

    def __post_init__(self) -> None:
        check_number("growth", self.growth, 1)
        check_count("longest", self.longest)


def steps_served(trust: TrustFactor, t: int) -> int:
    """How many steps a policy made at time `t` serves."""
    longest = trust.longest or _FOREVER
    # Compared as logarithms first, because the power itself overflows in a long episode.
    if t * math.log(trust.growth) > math.log(longest + 1):
        return longest
    return min(math.floor(trust.growth**t), longest)

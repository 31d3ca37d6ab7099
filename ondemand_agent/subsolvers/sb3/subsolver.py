"""The public face of the Stable-Baselines3 subsolver."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ondemand_agent.simulation.problem import Policy, SimulatedProblem


@dataclass(frozen=True, eq=False)
class SB3Subsolver:
    """Trains a Stable-Baselines3 algorithm on the simulated problem."""

    algorithm: type
    _: KW_ONLY
    policy: str | type | None = None
    timesteps: int | None = None
    bins: int | None = None
    options: Mapping[str, Any] | None = None

    def solve(self, problem: SimulatedProblem) -> Policy:
        raise NotImplementedError

"""Stable-Baselines3's algorithms as subsolvers. Importing this package loads no torch."""

from ondemand_agent.planning.sb3.names import ALGORITHM_NAMES, algorithm_named
from ondemand_agent.planning.sb3.subsolver import SB3Subsolver

__all__ = ["ALGORITHM_NAMES", "SB3Subsolver", "algorithm_named"]

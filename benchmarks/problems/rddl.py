"""Problems of the planning community, from rddlrepository, with their rewards as their domain files state them."""

import warnings
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TimeLimit
from numpy.typing import NDArray

from benchmarks.problems.problem import Problem
from ondemand_agent import Known, Limits

Blocks = Mapping[str, NDArray]

COMFORT = (20.0, 23.5)  # °C
REBOOT_COST = 0.75


def heating(seed: int, steps: int = 40) -> Problem:
    """HVAC, instance 0: three rooms that warm slowly, each with a large penalty outside a narrow band."""
    return Problem(_make("standalone/HVAC", 0, steps), steps, reward=Known(_heating_reward))


def network(seed: int, steps: int = 40) -> Problem:
    """SysAdmin_MDP_ippc2011, instance 1: ten machines that bring each other down, and one reboot a step."""
    env = _make("competitions/IPPC2011/SysAdmin/MDP", 1, steps)
    return Problem(env, steps, reward=Known(_network_reward), limits=Limits(allowed=_one_reboot))


def reservoir(seed: int, steps: int = 120) -> Problem:
    """Reservoir_Continuous, instance 0: three linked reservoirs under random rain, to be kept from the extremes."""
    return Problem(_make("standalone/Reservoir/Continuous", 0, steps), steps, reward=Known(_reservoir_reward))


def power(seed: int, steps: int = 40) -> Problem:
    """PowerGen_Continuous, instance 0: three plants, a demand that follows the weather, and fines for shortfalls."""
    return Problem(_make("standalone/PowerGen/Continuous", 0, steps), steps, reward=Known(_power_reward))


def _heating_reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
    temperature, (low, high) = observation["temp"], COMFORT
    outside = (temperature < low) | (temperature > high)
    return -(action["air"] + 20_000.0 * outside + 10 * np.abs(temperature - (low + high) / 2)).sum(axis=1)


def _network_reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
    return observation["running"].sum(axis=1) - REBOOT_COST * action["reboot"].sum(axis=1)


def _one_reboot(observation: Blocks, action: Blocks) -> NDArray:
    return action["reboot"].sum(axis=1) <= 1


def _reservoir_reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
    level = following["rlevel"]
    return -(5 * (20 - level).clip(0) + 10 * (level - 80).clip(0)).sum(axis=1)


def _power_reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
    demand = 2 + 0.01 * (observation["temperature"].reshape(-1) - 11.7) ** 2
    made, changed = action["curProd"].sum(axis=1), np.abs(action["curProd"] - observation["prevProd"]).sum(axis=1)
    return 8 * np.minimum(demand, made) - 5 * made - 1000.0 * (demand > made) + changed  # It does pay for changes.


def _make(folder: str, instance: int, steps: int) -> gym.Env:
    """What `pyRDDLGym.make(..., vectorized=True)` builds. That also writes an index into the installed package."""
    from pyRDDLGym import RDDLEnv  # Only now, since importing it switches matplotlib's backend.

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(precision lowered|does not have a structure)")
        return TimeLimit(RDDLEnv(_model(folder, instance), None, vectorized=True), steps)


@cache
def _model(folder: str, instance: int) -> Any:
    from ply.yacc import NullLogger
    from pyRDDLGym.core.compiler.model import RDDLLiftedModel
    from pyRDDLGym.core.parser.parser import RDDLParser
    from pyRDDLGym.core.parser.reader import RDDLReader

    source = files("rddlrepository") / "archive" / folder
    text = RDDLReader(str(source / "domain.rddl"), str(source / f"instance{instance}.rddl")).rddltxt
    parser = RDDLParser(lexer=None, verbose=False)
    parser.build(debug=False, write_tables=False, errorlog=NullLogger())  # Or workers would race to write its tables.
    return RDDLLiftedModel(parser.parse(text))

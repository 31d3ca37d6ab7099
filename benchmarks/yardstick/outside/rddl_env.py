"""An instance from rddlrepository (MIT licence) as an environment, simulated by pyRDDLGym (MIT licence)."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from benchmarks.yardstick.outside.adapters import box, quiet_spaces

Blocks = Mapping[str, NDArray]


class Rddl(gym.Env):
    """Every fluent is a flat block, under its own name. The yardstick, not the instance, says how long an episode is.

    Args:
        one_of: For instances that allow one action a step: the switches that are numbered, in order, as a `Discrete`.
            Number 0 does nothing.
        most: Upper bounds for the actions that have none.
    """

    def __init__(
        self, folder: str, instance: int, one_of: Sequence[str] = (), most: Mapping[str, int] | None = None
    ) -> None:
        from pyRDDLGym import RDDLEnv  # Only now, since importing it switches matplotlib's backend.

        with quiet_spaces():
            self._env = RDDLEnv(_model(folder, instance), None, vectorized=True)
        self._env.horizon = np.inf
        self._one_of = one_of
        self._shown = spaces.Dict({name: _flat(part) for name, part in self._env.observation_space.items()})
        caps = most or {}
        actions: dict = {name: _flat(part, caps.get(name, np.inf)) for name, part in self._env.action_space.items()}
        self._ends = np.cumsum([1, *(actions[name].low.size for name in one_of)])
        self.observation_space = self._shown
        self.action_space = spaces.Discrete(self._ends[-1]) if one_of else spaces.Dict(actions)

    def constant(self, name: str) -> NDArray:
        """A non-fluent of the instance, with an axis for each of its parameters."""
        return np.asarray(self._env.sampler.init_values[name], float)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Blocks, dict]:
        super().reset(seed=seed)
        return self._observed(self._env.reset()[0]), {}

    def step(self, action: Any) -> tuple[Blocks, float, bool, bool, dict]:
        # It skips the draws of branches that are not taken, so with one stream the luck would follow the actions.
        self._env.seed(int(self.np_random.integers(2**63)))
        if self._one_of:
            switches = np.split(np.arange(self._ends[-1]) == action, self._ends[:-1])[1:]
            action = dict(zip(self._one_of, switches, strict=True))
        defaults = self._env.sampler.noop_actions
        action = {
            name: np.reshape(value, np.shape(defaults[name])).astype(np.result_type(defaults[name]))
            for name, value in action.items()
        }
        observation, reward, terminated, truncated, _ = self._env.step(action)
        return self._observed(observation), float(reward), bool(terminated), bool(truncated), {}

    def _observed(self, fluents: Blocks) -> Blocks:
        return {name: np.ravel(fluents[name]).astype(part.dtype) for name, part in self._shown.items()}


def _flat(space: spaces.Box, most: float = np.inf) -> spaces.Box:
    low, high = space.low.ravel(), np.minimum(space.high.ravel(), most)
    if space.dtype == np.int32:
        return spaces.Box(low, high.astype(np.int32), dtype=np.int32)
    return box(low.astype(float).round(6), high.astype(float).round(6))  # Its numbers are doubles, but not its bounds.


@cache
def _model(folder: str, instance: int) -> Any:
    """What `pyRDDLGym.make` parses. That also writes an index into the installed package."""
    from ply.yacc import NullLogger
    from pyRDDLGym.core.compiler.model import RDDLLiftedModel
    from pyRDDLGym.core.parser.parser import RDDLParser
    from pyRDDLGym.core.parser.reader import RDDLReader

    source = files("rddlrepository") / "archive" / folder
    text = RDDLReader(str(source / "domain.rddl"), str(source / f"instance{instance}.rddl")).rddltxt
    parser = RDDLParser(lexer=None, verbose=False)
    parser.build(debug=False, write_tables=False, errorlog=NullLogger())  # Or workers would race to write its tables.
    return RDDLLiftedModel(parser.parse(text))

"""Steps as rows of one table."""

import functools
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array, SpaceLayout
from ondemand_agent.data.encoding.block import as_floats
from ondemand_agent.data.gaps import NO_GAPS, Gaps, filled
from ondemand_agent.data.step import Step


@dataclass(frozen=True)
class Experience:
    """The columns of n steps, oldest first. An unrecorded action or reward is NaN, and other gaps are filled."""

    observations: Array  # (n, observation width)
    actions: Array  # (n, action width)
    rewards: Array  # (n,)
    next_observations: Array  # (n, observation width)
    terminated: Array  # (n,)
    observed: int = 0  # How many were observed. The rest are history, which comes first unless they are dated.
    revision: int = 0  # Rises whenever the steps change in any way but by later ones being observed.
    missing: Array | None = None  # (n, 2, observation width): the gaps before and after each step, if there are any

    def __len__(self) -> int:
        return len(self.rewards)

    @functools.cached_property
    def acted(self) -> Array | slice:
        """The steps whose action was recorded, as an index."""
        unrecorded = np.isnan(self.actions[:, 0])
        return np.flatnonzero(~unrecorded) if unrecorded.any() else slice(None)

    @property
    def actions_taken(self) -> Array:
        return self.actions[self.acted]

    @property
    def rewards_recorded(self) -> Array:
        return self.rewards[~np.isnan(self.rewards)]

    @property
    def last_action(self) -> Array:
        """The latest action (width,) that was recorded, or NaN."""
        taken = self.actions_taken
        return taken[-1] if len(taken) else np.full(taken.shape[1], np.nan)

    def extends(self, earlier: "Experience") -> bool:
        """Whether these are the `earlier` steps, unchanged, and perhaps more after them."""
        parts = ("observations", "actions", "rewards", "next_observations")
        return self.revision == earlier.revision or all(
            np.array_equal(getattr(self, part)[: len(earlier)], getattr(earlier, part), equal_nan=True)
            for part in parts
        )

    def without_actions(self, steps: list[int]) -> Self:
        return replace(self, actions=np.where(np.isin(np.arange(len(self)), steps)[:, None], np.nan, self.actions))

    def with_gaps(self, layout: SpaceLayout, gaps: Array) -> Self:
        """As if the numbers marked in `gaps` (n, 2, observation width) had not been recorded either."""
        values = np.stack([self.observations, self.next_observations], axis=1)
        values[gaps if self.missing is None else gaps | self.missing] = np.nan
        values, missing = (part.reshape(gaps.shape) for part in filled(layout, values.reshape(-1, layout.width)))
        return replace(self, observations=values[:, 0], next_observations=values[:, 1], missing=missing)

    def without_rewards(self, steps: list[int]) -> Self:
        return replace(self, rewards=np.where(np.isin(np.arange(len(self)), steps), np.nan, self.rewards))


class StepLayout:
    """Converts between a `Step` and a flat row of its five fields."""

    def __init__(self, observation_space: Any, action_space: Any) -> None:
        self.observation = SpaceLayout(observation_space, "observation")
        self.action = ActionLayout(action_space)
        self._ends = np.cumsum([self.observation.width, self.action.width, 1, self.observation.width])
        self.width = int(self._ends[-1]) + 1

    def read(self, step: Step, where: str, *, partial: bool = False, gaps: Gaps = NO_GAPS) -> Array:
        """A checked row (width,), with NaN in its `gaps`. A `partial` step may lack its action or reward."""
        observation = functools.partial(self.observation.read_with_gaps, gaps=gaps.blocks)
        reward = _read_reward_or_gap if gaps.reward else _read_reward
        readers: list[Callable[[Any], Any]] = [observation, self.action.read, reward, observation, _read_flag]
        unrecorded = {"action": np.full(self.action.width, np.nan), "reward": np.nan} if partial else {}
        cells: list[Any] = []
        for field, value, reader in zip(Step._fields, step, readers, strict=True):
            try:
                cells.append(unrecorded[field] if value is None and field in unrecorded else reader(value))
            except ValueError as error:
                hint = f" If the {field} is not known, give None for all of it." if field in unrecorded else ""
                raise ValueError(f"In {field} of {where}, {error}{hint} Nothing was recorded.") from None
        return np.hstack(cells)

    def read_history(self, steps: Iterable[Step], gaps: Gaps) -> list[Array]:
        """The checked row of each step, which may lack its action or reward. A list is read at once if it can be."""
        if isinstance(steps, list):
            with suppress(TypeError, ValueError, OverflowError):  # The slow way takes more forms, and names any fault.
                return list(self._read_many(steps, gaps))
        return [self.read(step, f"history step {index}", partial=True, gaps=gaps) for index, step in enumerate(steps)]

    def _read_many(self, steps: list[Step], gaps: Gaps) -> Array:
        observations, actions, rewards, following, flags = zip(*steps, strict=True)
        taken = np.full((len(steps), self.action.width), np.nan)
        if recorded := [index for index, action in enumerate(actions) if action is not None]:
            taken[recorded] = self.action.read_many([actions[index] for index in recorded])
        before, after = (self.observation.read_many(values, gaps.blocks) for values in (observations, following))
        reward = _read_reward_or_gap if gaps.reward else _read_reward
        paid = [math.nan if value is None else reward(value) for value in rewards]
        return np.column_stack([before, taken, paid, after, list(map(_read_flag, flags))])

    def step(self, row: Array) -> Step:
        """The `Step` that a row with an action holds."""
        observation, action, reward, next_observation, terminated = np.split(row, self._ends)
        return Step(
            self.observation.element(observation),
            self.action.element(action),
            None if np.isnan(reward[0]) else float(reward[0]),
            self.observation.element(next_observation),
            bool(terminated[0]),
        )

    def differing_fields(self, row: Array, other: Array) -> list[str]:
        """The names of the fields in which two rows differ."""
        parts = np.split((row != other) & ~(np.isnan(row) & np.isnan(other)), self._ends)
        return [field for field, differs in zip(Step._fields, parts, strict=True) if differs.any()]

    def experience(self, rows: Array, observed: int = 0, revision: int = 0) -> Experience:
        """Rows (n, width), split into their fields."""
        observations, actions, rewards, next_observations, terminated = np.split(rows, self._ends, axis=1)
        ended = terminated[:, 0] > 0
        steps = Experience(observations, actions, rewards[:, 0], next_observations, ended, observed, revision)
        before, after = np.isnan(observations), np.isnan(next_observations)
        if before.any() or after.any():
            return steps.with_gaps(self.observation, np.stack([before, after], axis=1))
        return steps


def _scalar(value: Any) -> float:
    try:
        return float(value) if isinstance(value, float | int) else as_floats(value).item()
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _read_reward_or_gap(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isnan(value if isinstance(value, float) else as_floats(value).item()):
            return math.nan
    return _read_reward(value)


def _read_reward(value: Any) -> float:
    reward = _scalar(value)
    if not math.isfinite(reward):
        shown = "NaN" if isinstance(value, float) and math.isnan(value) else f"{value!r:.80}"
        hint = " If it may go unrecorded, declare gaps=True: on it or, if it is Known, on a block."
        raise ValueError(f"the reward is {shown}. Give one finite number.{hint if value is None else ''}")
    return reward + 0.0  # Makes 0 of -0, as a journal would.


def _read_flag(value: Any) -> float:
    flag = _scalar(value)
    if flag not in (0, 1):
        raise ValueError(f"the flag is {value!r:.80}. Give True or False.")
    return flag

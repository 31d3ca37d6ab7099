"""What the user knows of the steps after this one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ondemand_agent.data.encoding import Array, SpaceLayout
from ondemand_agent.model.declarations import Declarations


@dataclass(frozen=True, eq=False)
class Upcoming:
    """Row i is the step i after the present one. It is NaN where nothing is said, as all of the first and last are."""

    given: Array  # (steps + 2, observation width)
    actions: Array  # (steps + 2, action width)
    present: int  # How many steps have been observed.
    listed: int  # How many steps the user listed, with the empty ones at the end, which say nothing and are not kept.

    @classmethod
    def read(cls, steps: Any, declarations: Declarations, present: int) -> Self:
        """The user's `upcoming`, checked."""
        if steps is not None and (
            isinstance(steps, str | Mapping) or hasattr(steps, "columns") or not np.iterable(steps)
        ):
            raise TypeError(
                f"upcoming cannot be a {type(steps).__name__}. Pass a list with a dict for each following step; "
                "for a DataFrame, its to_dict('records')."
            )
        steps, layout = [] if steps is None else list(steps), declarations.layout
        given, actions = (np.full((len(steps) + 2, part.width), np.nan) for part in (layout.observation, layout.action))
        for index, step in enumerate(steps):
            if not hasattr(step, "keys"):
                raise TypeError(f"upcoming[{index}] is a {type(step).__name__}. Give a dict of Given blocks by name.")
            values = dict(step)
            try:
                action = values.pop("action", None)
                _check_names(values, declarations.given, "a Given block", [*declarations.given, "action"])
                _write(given[index + 1], layout.observation, values, declarations.gaps.blocks)
                if action is not None and layout.action.keyed and hasattr(action, "keys"):
                    _check_names(dict(action), layout.action.blocks, "a block of the action", [*layout.action.blocks])
                    _write(actions[index + 1], layout.action, dict(action), ())
                elif action is not None:
                    actions[index + 1] = layout.action.read(action)
            except ValueError as error:
                raise ValueError(f"In upcoming[{index}], {error}") from None
        said = np.flatnonzero(~np.isnan(np.hstack([given, actions])).all(axis=1)).max(initial=0)
        return cls(given[: said + 2], actions[: said + 2], present, len(steps))

    def __len__(self) -> int:
        return len(self.given) - 2

    @property
    def key(self) -> bytes:
        """The same for two that say the same."""
        return self.given.tobytes() + self.actions.tobytes()

    def given_after(self, elapsed: Array | int) -> Array:
        """The `Given` values (n or 1, observation width) that the steps at those times lead to."""
        return self.given[self._rows(elapsed + 1)]

    def decided(self, actions: Array, elapsed: Array | int) -> Array:
        """The actions (n, width) at those times, with the decisions already made in their places."""
        fixed = self.actions[self._rows(elapsed)]
        return np.where(np.isnan(fixed), actions, fixed)

    def _rows(self, elapsed: Array | int) -> Array:
        return np.atleast_1d(elapsed - self.present).astype(int).clip(0, len(self) + 1)


def _check_names(values: Mapping[str, Any], known: Collection[str], what: str, choices: list[str]) -> None:
    for name in values:
        if name not in known:
            raise ValueError(f"{name!r} is not {what}. Choose from {choices}.")


def _write(row: Array, layout: SpaceLayout, values: Mapping[str, Any], gaps: Collection[str]) -> None:
    for name, value in values.items():
        block = layout.blocks[name]
        row[block.columns] = block.with_gaps(value, block.read) if name in gaps else block.read(value)
        if block.max_size is not None and np.isnan(row[block.columns]).any():  # A multiset is known whole, or not.
            row[block.columns] = np.nan

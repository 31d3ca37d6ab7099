"""Every step that an agent has: its history, and those it observed."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience, StepLayout
from ondemand_agent.data.gaps import NO_GAPS, Gaps, filled
from ondemand_agent.data.journal import Entry, Journal, key_order, key_text
from ondemand_agent.data.rows import RowBuffer
from ondemand_agent.data.step import Step

_STEP = "Step(observation, action, reward, next_observation, terminated=False)"


class Record:
    """With a journal, the file has the last word: each look at the steps takes in what others wrote to it."""

    def __init__(
        self,
        layout: StepLayout,
        journal: str | os.PathLike[str] | None,
        gaps: Gaps = NO_GAPS,
        dates: Callable[[Experience], Array] | None = None,
    ) -> None:
        """`dates` gives each step's (n,), if the observation has one."""
        self._gaps, self._dates = gaps, dates
        self._layout = layout
        self._journal = None if journal is None else Journal(journal, layout)
        self._entries_applied = 0
        self._rows = RowBuffer(np.zeros((0, layout.width)))
        self._history = 0  # How many of the rows, at the start, it has. Places count from the first after them.
        self._places: dict[str | None, int] = {}  # By key. None is never among them.
        self._revision = 0
        self._experience: Experience | None = None
        self._order = np.arange(0)  # The row of each of its steps.

    def observed(self) -> Array:
        """The observed steps, as rows (n, width)."""
        self._sync()
        return self._rows.view()[self._history :]

    def experience(self) -> Experience:
        """History and the observed steps. It is the same object for as long as they do not change."""
        self._sync()
        if self._experience is None:
            order = self._oldest_first()
            self._revision += not np.array_equal(order[: len(self._order)], self._order)
            self._experience, self._order = self._in(order), order
            self._layout.action.follow(self._experience.actions_taken)
        return self._experience

    def origins(self) -> list[tuple[int, str | None]]:
        """Of each step of the last `experience`: its place as it was given, with the history first, and its key."""
        keys = {self._history + place: key for key, place in self._places.items()}
        return [(row, keys.get(row)) for row in self._order.tolist()]

    def present(self, observation: Any) -> Array:
        """The row of an observation that follows all the steps, with its gaps filled as theirs are."""
        layout = self._layout.observation
        row = layout.read_with_gaps(observation, self._gaps.blocks)
        if not np.isnan(row).any():
            return row
        return filled(layout, np.vstack([self.experience().next_observations[-1:], row]))[0][-1]

    def observe(self, step: Step, key: Any, replace: bool) -> None:
        """Add a step, or with `replace` put it in the place of the one that has its key."""
        if replace and key is None:
            raise ValueError("replace=True needs the key of the step to replace. Nothing was recorded.")
        key = None if key is None else key_text(key)
        self._sync()
        where = f"step {self._place(key)}" + ("" if key is None else f" (key {key!r})")
        row = self._layout.read(step, where, gaps=self._gaps)
        if self._journal is not None:
            self._journal.append(lambda: self._entry(key, row, replace))
        elif entry := self._entry(key, row, replace):
            self._apply(entry)

    def add_history(self, steps: Iterable[Step]) -> None:
        """Add all of these steps to the history or, if one is refused, none."""
        _check_history(steps)
        checked = (_as_step(step, f"history step {index}") for index, step in enumerate(steps))
        # A generator may yield the same array each time, so its steps must be read as they come.
        if rows := self._layout.read_history(list(checked) if isinstance(steps, list) else checked, self._gaps):
            history, observed = np.split(self._rows.view(), [self._history])
            self._rows, self._experience = RowBuffer(np.vstack([history, *rows, observed])), None
            self._history = len(self._rows) - len(observed)
            self._revision += 1

    @property
    def _count(self) -> int:
        return len(self._rows) - self._history

    def _oldest_first(self) -> Array:
        """The rows by their dates, then by keys that are dates, and then as they were given."""
        given, order = np.arange(len(self._rows)), np.arange(len(self._rows))
        if len(self._places) == self._count:
            order[self._history :] = order[self._history :][key_order(list(self._places))]
        if self._dates is None:
            return order
        dates = self._dates(self._in(given))  # A mistyped key would hide its date among the latest.
        order = order[np.argsort(dates[order], kind="stable")]
        return order[~np.isin(order, self._repeated(dates))]

    def _repeated(self, dates: Array) -> list[int]:
        """The history's rows that were observed too, as when its file has grown since the journal began."""
        rows = self._rows.view()[:, : self._layout.observation.width + self._layout.action.width]
        both = np.intersect1d(dates[: self._history], dates[self._history :])
        shared = np.flatnonzero(np.isin(dates, both)).tolist()
        observed = {rows[row].tobytes() for row in shared if row >= self._history}
        return [row for row in shared if row < self._history and rows[row].tobytes() in observed]

    def _in(self, order: Array) -> Experience:
        rows = self._rows.view()
        if not np.array_equal(order, np.arange(len(rows))):  # A long record is too large to copy for nothing.
            rows = np.asfortranarray(rows[order])
        return self._layout.experience(rows, self._count, self._revision)

    def _place(self, key: str | None) -> int:
        return self._places.get(key, self._count)

    def _entry(self, key: str | None, row: Array, replace: bool) -> Entry | None:
        """The entry that records a step, or `None` if it is recorded already."""
        self._catch_up()
        place = self._place(key)
        if place < self._count:
            changed = self._layout.differing_fields(self._rows.view()[self._history + place], row)
            if not changed:
                return None
            if not replace:
                raise ValueError(
                    f"Step {place} already has the key {key!r}, and differs in {' and '.join(changed)}. "
                    "Pass replace=True to correct it, or another key for a new step. Nothing was recorded."
                )
        return Entry(place, key, row)

    def _sync(self) -> None:
        if self._journal is not None:
            self._journal.refresh()
            self._catch_up()

    def _catch_up(self) -> None:
        for entry in [] if self._journal is None else self._journal.entries(self._entries_applied):
            self._apply(entry)
            self._entries_applied += 1

    def _apply(self, entry: Entry) -> None:
        self._experience = None
        self._revision += entry.place < self._count
        self._rows.put(self._history + entry.place, entry.row)
        if entry.key is not None:
            self._places[entry.key] = entry.place


def _check_history(steps: Any) -> None:
    if isinstance(steps, Step):
        raise TypeError("learn_from takes many steps, and was given a single Step. Pass [step].")
    if hasattr(steps, "columns"):
        raise TypeError(
            f"learn_from cannot tell what the columns of a {type(steps).__name__} mean. "
            f"Pass a list with one {_STEP} for each row."
        )
    if isinstance(steps, str | Mapping) or not np.iterable(steps):
        raise TypeError(f"learn_from cannot take {steps!r:.80}. Pass a list, or any iterable, of {_STEP}.")


def _as_step(value: Any, where: str) -> Step:
    if type(value) is Step:
        return value
    names = getattr(value, "_fields", ())
    if set(names) >= set(Step._fields[:4]):  # Such as a row of itertuples, whatever the order of its columns.
        return Step(**{name: getattr(value, name) for name in names if name in Step._fields})
    if not isinstance(value, tuple | list):
        fault = f"is a {type(value).__name__}"
    elif "Index" in names:
        fault = "starts with the index of its DataFrame"
    elif len(value) not in (4, 5):
        fault = f"has {len(value)} values"
    else:
        return Step(*value)
    raise TypeError(
        f"In learn_from, {where} {fault}. Give each step as a {_STEP} or a tuple in that order, "
        "and put even a single one in a list. Nothing was recorded."
    )

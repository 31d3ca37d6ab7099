"""A whole table: its items in parallel, and their results together."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import pandas as pd
from joblib import cpu_count
from joblib.parallel import get_active_backend

from ondemand_agent.tables import limits
from ondemand_agent.tables.deciding.advice import advise_item, undecided
from ondemand_agent.tables.deciding.replay import WARM_UP, replay_item
from ondemand_agent.tables.deciding.result import ItemResult
from ondemand_agent.tables.deciding.staleness import dated, long_ago
from ondemand_agent.tables.deciding.verdict import Verdict
from ondemand_agent.tables.errors import Note, TableError
from ondemand_agent.tables.reading.rows import Layout, Rows
from ondemand_agent.tables.reading.sheet import Table
from ondemand_agent.tables.settings.columns import output_columns
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.together.crew import Crew, Steps
from ondemand_agent.tables.together.pooling import pooled
from ondemand_agent.tables.together.sharing import Total
from ondemand_agent.tables.words import counted

_FIT, _WORKER = 8, 200  # About how many decisions take as long as an item's first fit, and as starting a process.


@dataclass(frozen=True)
class Results:
    layout: Layout
    items: list[ItemResult]
    table_notes: list[Note]
    totals: list[Total]  # Of each budget, in each period that is advised.

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The output's rows."""
        roles, done = self.layout.roles, [item for item in self.items if item.rows is not None]
        frame = pd.concat([item.rows for item in done], ignore_index=True)
        keys = pd.DataFrame([item.key for item in done], columns=roles.settings.item)
        keys = keys.iloc[keys.index.repeat([len(item.rows) for item in done])]  # type: ignore[arg-type]
        frame = frame.join(keys.reset_index(drop=True))[output_columns(roles.settings)]
        for name in roles.settings.decide:
            columns = frame[[name, f"{name}_low", f"{name}_high"]]
            if columns[name].dtype == float and not (columns % 1).any(axis=None):
                frame[columns.columns] = columns.astype(int)
        return frame

    @cached_property
    def verdict(self) -> Verdict | None:
        scores = [item.scores for item in self.items if item.scores is not None]
        return Verdict.of(self.layout, scores) if scores else None

    @property
    def errors(self) -> list[str]:
        return [
            f"{item.name} gets no advice. {item.error}" if item.key else item.error for item in self.items if item.error
        ]

    @cached_property
    def notes(self) -> list[str]:
        """What several items have in common is said once."""
        shared = defaultdict[str, list[tuple[str, Note]]](list)
        for item in self.items:
            for note in item.notes:
                shared[note.text].append((item.name, note))
        lines = list(map(str, self.table_notes))
        for text, notes in shared.items():
            names = {name for name, _ in notes}
            subject = notes[0][0] if len(names) == 1 else counted(len(names), "item")
            note = Note(text, [row for _, own in notes for row in own.rows])
            lines.append(f"{subject}{', ' if note.rows else ': '}{note}" if subject else str(note))
        return [line[0].upper() + line[1:] if line.startswith("row") else line for line in lines]


@dataclass(frozen=True)
class Run:
    """`detailed` keeps what a report needs. `jobs=None` takes as many cores as pay."""

    roles: Roles
    table: Table | None
    seed: int
    jobs: int | None
    detailed: bool = False

    def advise(self, ahead: int) -> Results:
        _check_ahead(ahead)
        rows = self._rows()
        crew = self._crew(rows, len(rows) * ahead)
        due = crew.each(partial(undecided, ahead=ahead), rows) if self.roles.budgets else []
        dates = {date for own in due for date in own}
        through = max(dates, default=pd.Timestamp.min)
        shared = sorted(date for date in dates if through - long_ago(rows.layout) <= date)
        several = ahead > 1 or len(shared) > 1
        results = self._results(crew, partial(advise_item, ahead=ahead, shared=shared), several)
        items, notes = dated(results.layout, results.items)
        first = max((own[0] for own in due if len(own)), default=None)
        notes += [Note(f"On {rows.layout.period.text(own.date)}, {own}") for own in results.totals if own.date == first]
        if results.totals and results.errors:
            notes.append(Note("Items that get no advice are left out of each total. Leave room for them."))
        return replace(results, items=items, table_notes=[*results.table_notes, *notes])

    def replay(self, start: Any, ahead: int = 1) -> Results:
        _check_ahead(ahead)
        try:
            date = None if start is None else pd.to_datetime(start, format="ISO8601").tz_localize(None)
        except (ValueError, TypeError, AttributeError):
            raise TableError(f"The replay cannot start at {start!r:.40}. Write a date such as 2025-03-31.") from None
        rows = self._rows()
        work, first = partial(replay_item, start=date, ahead=ahead), int(rows.dates.searchsorted(date or rows.dates[0]))
        return self._results(self._crew(rows, rows.count), work, several=True, start=first)

    def _rows(self) -> Rows:
        _check_whole("seed", self.seed, 0)
        _check_whole("jobs", 1 if self.jobs in (None, -1) else self.jobs, 1)
        if (table := self.roles.settings.table if self.table is None else self.table) is None:
            raise TableError('No table is named. Add a line such as table = "shop.csv" at the top of the settings.')
        return Rows(self.roles, table)

    def _crew(self, rows: Rows, decisions: int) -> Crew:
        _, configured = get_active_backend()  # Under joblib's parallel_config, such as for a Dask cluster.
        cores = min(cpu_count(), (decisions + _FIT * len(rows)) // _WORKER, len(rows))
        return Crew(rows, min(self.jobs, len(rows)) if self.jobs else configured or (cores if cores > 1 else None))

    def _results(self, crew: Crew, work: Callable[..., Steps], several: bool, start: int | None = None) -> Results:
        """With `several`, an item may be advised for more than one period. A replay begins at the period `start`."""
        rows, roles = crew.rows, crew.rows.layout.roles
        carries = any(ref.lag and ref.name in roles.made for ref in roles.needed | {*roles.inputs})
        linked = several and (carries or roles.has_usual or any(own.max_change for own in roles.decisions.values()))
        items = crew.finish(partial(work, seed=self.seed, detailed=self.detailed), pooled(crew, start), linked)
        results = Results(rows.layout, items, rows.notes, crew.totals)
        if all(item.rows is None for item in items):
            early = f"Nothing is recorded after the replay's start, by default {WARM_UP} periods in. Start it earlier."
            raise TableError(results.errors[0] if results.errors else early)
        return results


def _check_ahead(ahead: int) -> None:
    _check_whole("ahead", ahead, 1)
    limits.check(ahead, limits.AHEAD, "ahead", "periods", "Ask for fewer.")


def _check_whole(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise TableError(f"{name} cannot be {value!r:.40}. Give a whole number from {least} up.")

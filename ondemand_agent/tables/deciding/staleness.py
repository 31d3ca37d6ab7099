"""Advice for a period that has passed: by the clock, or by the other items' rows."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables.deciding.bounds import SURE_AFTER
from ondemand_agent.tables.deciding.result import ItemResult
from ondemand_agent.tables.errors import Note
from ondemand_agent.tables.reading.rows import Layout

_LONG = pd.Timedelta(days=14)  # And at least two periods.
_MOST_GUESSES = 100  # Each compares a name with all the others.


def today() -> pd.Timestamp:
    return pd.Timestamp.now()


def long_ago(layout: Layout) -> pd.Timedelta:
    return max(_LONG, pd.Timedelta(seconds=2 * layout.period.seconds))


def dated(layout: Layout, items: Sequence[ItemResult]) -> tuple[list[ItemResult], list[Note]]:
    """The items with that in their attention, those that stopped long ago last; and the notes on the whole table."""
    period, date = layout.period, layout.roles.settings.date
    long = long_ago(layout)
    firsts = {item.key: item.rows[date].iloc[0] for item in items if item.rows is not None}
    latest = max((item.last for item in items if item.last is not None and item.history), default=pd.Timestamp.min)
    behind = [item.name for item in items if item.key in firsts and firsts[item.key] <= latest]
    young = [item.key for item in items if item.history < SURE_AFTER][:_MOST_GUESSES]
    is_stale = max(firsts.values()) < today() - long
    done = []
    for item in items:
        if item.rows is not None and item.last is not None:
            reasons, stopped = [], item.history > 0 and item.last + long < latest
            if item.history and firsts[item.key] <= latest:
                reasons.append(
                    f"its record ends on {period.text(item.last)}, and others go on to {period.text(latest)}"
                )
            elif item.key in young and (guess := suggestion(item.name, behind)):
                reasons.append(f"the name may be misspelt. {guess.strip()}")
            notes = [Note(reason if reason.endswith("?") else f"{reason}.") for reason in reasons]
            reasons += [f"this {period.noun} is long past"] * is_stale
            attention = ["; ".join(filter(None, [*reasons, own])) for own in item.rows["attention"]]
            item = replace(item, rows=item.rows.assign(attention=attention), notes=notes + item.notes, stopped=stopped)
        done.append(item)
    stale = f"The advice is for {period.text(max(firsts.values()))}, which is long past. Add the rows since then."
    return sorted(done, key=lambda item: item.stopped), [Note(stale)] * is_stale

"""Advice for an item's next undecided periods."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding import menu
from ondemand_agent.tables.deciding.attention import Unnoted
from ondemand_agent.tables.deciding.credible import credible
from ondemand_agent.tables.deciding.notes import future_notes, record_notes
from ondemand_agent.tables.deciding.paths import Paths
from ondemand_agent.tables.deciding.projection import projection
from ondemand_agent.tables.deciding.result import Details, ItemResult, output_row
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.staleness import long_ago
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.errors import Note, TableError
from ondemand_agent.tables.reading.rows import Item, Layout


def undecided(layout: Layout, item: Item, *, ahead: int) -> pd.DatetimeIndex:
    """The dates of an item's next undecided periods, or none if it can get no advice."""
    with suppress(TableError):
        if not item.fault:
            record = Timeline(layout, item, ahead)
            periods = np.arange(len(record.dates))
            due = record.open & (periods >= record.future) & ((periods > record.last) | (record.rows > 0))
            due &= np.isnan([record.recorded[name] for name in layout.roles.decisions]).any(axis=0)
            return record.dates[due][:ahead]
    return item.dates[:0]


def advise_item(
    layout: Layout, item: Item, *, seed: int, detailed: bool, ahead: int, shared: Sequence[pd.Timestamp] = ()
) -> Generator[menu.Menu, int, ItemResult]:
    """Each period is advised as if those before it went as forecast. Its ranges allow that they may not.

    Items that share a budget are all advised through the last of the `shared` dates, but for those that have stopped.
    """
    record, roles = Timeline(layout, item, ahead), layout.roles
    known, last = record.future, record.future - 1
    record, adviser = credible(record, known, seed)
    track, paths = record.branch(), Paths(record)
    rows, forecasts, details, warnings = list[dict](), {}, None, list[str]()
    end = int(record.dates.searchsorted(shared[-1], "right")) if shared else 0
    end *= bool(end and record.dates[end - 1] - record.dates[min(record.last + ahead, end - 1)] <= long_ago(layout))
    if shared:
        yield from menu.spent(record, shared[0])
    for now in range(known, len(record.dates)):
        if (len(rows) >= ahead and now >= end) or record.periods_left(now) < 1:
            break
        settled = {name: record.recorded[name][now] for name in roles.decisions}
        if not record.open[now] or (now < record.last and not record.rows[now]):
            track.carry_over(now)
            paths.pass_over(track, now)
        elif np.isnan(list(settled.values())).any():
            advice = yield from menu.shared(adviser, adviser.advise(track, known, now, keeps=True))
            warnings = warnings if rows else advice.attention
            details = details or (Details.of(adviser, advice) if detailed else None)
            track.put(now, advice.decisions)
            forecasts[now], objective = paths.follow(
                adviser, track, advice.forecasts, advice.objective, detailed or len(rows) + 1 < ahead or now + 1 < end
            )
            rows.append(
                output_row(roles, record.dates[now], replace(advice, forecasts=forecasts[now], objective=objective))
            )
        else:
            yield from menu.settled(track, now)
            if any(ref.lag and ref.name in roles.made for ref in roles.refs):
                adviser.turn_to(Situation.of(record, track, known, now, keeps=True))
                forecasts[now], _ = paths.follow(adviser, track, *adviser.forecast(track, settled), True)
        track.put(now, {name: forecast.mean for name, forecast in forecasts.get(now, {}).items()})
        track.settle(now)
    if not rows:
        raise record.error(
            now, "nothing is left to decide by the date that the settings give as until. Move that date."
        )
    notes = [*record_notes(record), *future_notes(record, list(forecasts))]
    notes += [Note(f"{reason}.") for reason in warnings if isinstance(reason, Unnoted)]
    if details:
        details = details.with_past(record, forecasts)._replace(projection=projection(adviser, track, paths, forecasts))
    history = int(record.seen.sum())
    return ItemResult(item.key, pd.DataFrame(rows), notes, details=details, last=record.dates[last], history=history)

"""Advice for an item's next undecided periods."""

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.adviser import Adviser
from ondemand_agent.tables.deciding.notes import future_notes, record_notes
from ondemand_agent.tables.deciding.result import Details, ItemResult, output_row
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.rows import Item, Layout


def advise_item(layout: Layout, item: Item, seed: int, detailed: bool, *, ahead: int) -> ItemResult:
    """Each period is advised as if those before it went as forecast."""
    record, roles = Timeline(layout, item, ahead), layout.roles
    track, adviser, known = record.branch(), Adviser(record, seed), record.future
    rows, forecasts, details = list[dict](), {}, None
    for now in range(known, len(record.dates)):
        if len(rows) == ahead or record.periods_left(now) < 1:
            break
        settled = {name: record.recorded[name][now] for name in roles.decisions}
        if not record.open[now] or (now < record.last and not record.rows[now]):
            track.carry_over(now)
        elif np.isnan(list(settled.values())).any():
            advice = adviser.advise(track, known, now, keeps=True)
            details = details or (Details.of(adviser, advice) if detailed else None)
            rows.append(output_row(roles, record.dates[now], advice))
            track.put(now, advice.decisions)
            forecasts[now] = advice.forecasts
        elif any(ref.lag and ref.name in roles.made for ref in roles.refs):
            adviser.turn_to(Situation.of(record, track, known, now, keeps=True))
            forecasts[now], _ = adviser.forecast(track, settled)
        track.put(now, {name: forecast.mean for name, forecast in forecasts.get(now, {}).items()})
        track.settle(now)
    if not rows:
        raise record.error(
            now, "nothing is left to decide by the date that the settings give as until. Move that date."
        )
    notes = [*record_notes(record, adviser), *future_notes(record, list(forecasts))]
    return ItemResult(item.key, pd.DataFrame(rows), notes, details=details and details.with_past(record, forecasts))

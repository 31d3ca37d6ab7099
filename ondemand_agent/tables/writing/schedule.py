"""An item's coming periods as a table."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.projection import Projection
from ondemand_agent.tables.deciding.result import ItemResult
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.writing.display import Figure, forecast, written
from ondemand_agent.tables.writing.gains import spelled_out


class ScheduledPeriod(NamedTuple):
    date: pd.Timestamp
    status: str  # Advised, settled, planned or closed.
    figures: list[Figure]
    ranged: list[bool]  # Whether each one's column has ranges.


def schedule(layout: Layout, item: ItemResult) -> list[ScheduledPeriod]:
    """It is empty where the list of advice says it all."""
    roles, projection = layout.roles, item.details.projection if item.details else None
    if projection is None or item.rows is None or not (roles.has_state or roles.computed or roles.service_levels):
        return []
    columns = [
        [
            figure if lasts or is_open else Figure(figure.name, "", "")
            for figure, is_open in zip(figures, projection.open, strict=True)
        ]
        for figures, lasts in _columns(layout, projection)
    ]
    advised, dates = pd.DatetimeIndex(item.rows[roles.settings.date]), projection.dates
    statuses = np.select(
        [~projection.open, dates.isin(advised), dates < advised[-1]], ["closed", "advised", "settled"], "planned"
    )
    ranged = [any(figure.spread for figure in column) for column in columns]
    return [
        ScheduledPeriod(date, status, own, ranged)
        for date, status, *own in zip(dates, statuses.tolist(), *columns, strict=True)
    ]


def _columns(layout: Layout, projection: Projection) -> Iterator[tuple[list[Figure], bool]]:
    """Each with whether it has a value in a closed period too."""
    roles = layout.roles

    def plain(title: str, texts: Iterable[str]) -> list[Figure]:
        return [Figure(title, text, "") for text in texts]

    for name, values in projection.values.items():
        is_flag = name in roles.given and name not in layout.words and np.isin(values, (0, 1)).all()
        texts = np.where(values, "yes", "no").tolist() if is_flag else written(layout, name, values.tolist())
        yield plain(roles.spelling[name], texts), False
    for name, values in projection.arrivals.items():
        title = f"{roles.spelling[name]} arrives" if len(roles.decisions) > 1 else "arrives"
        yield plain(title, written(layout, name, values.tolist())), True
    for name, bands in projection.bands.items():
        yield [forecast(roles.spelling[name], band) for band in bands.tolist()], name in [*roles.states, *roles.levels]
    for chances in projection.short.values():
        yield plain("sell-out risk", map(_percent, chances)), False
    for condition, chances in projection.service.items():
        yield plain(f"chance that {spelled_out(layout.period, condition)}", map(_percent, chances)), False


def _percent(chance: float) -> str:
    return f"{chance:.0%}" if np.isfinite(chance) else ""

"""An item's coming periods as a table."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.result import ItemResult
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.writing.display import Figure, forecast, written


class Step(NamedTuple):
    date: pd.Timestamp
    status: str  # Advised, settled, planned or closed.
    figures: list[Figure]
    ranged: list[bool]  # Whether each one's column has ranges.


def schedule(layout: Layout, item: ItemResult) -> list[Step]:
    """It is empty where the list of advice says it all."""
    roles, outlook = layout.roles, item.details.outlook if item.details else None
    if outlook is None or item.rows is None or not (roles.has_state or roles.computed):
        return []
    is_open, columns = outlook["", "open"].to_numpy(), []
    for name, part in outlook.columns:
        spelled, values = roles.spelling.get(name, name), outlook[name, part].to_numpy()
        if part == "mean":
            figures = [forecast(spelled, band) for band in outlook[name][["mean", "low", "high"]].to_numpy().tolist()]
        elif part in ("value", "arrives"):
            is_flag = name in roles.given and name not in layout.words and np.isin(values, (0, 1)).all()
            texts = np.where(values, "yes", "no").tolist() if is_flag else written(layout, name, values.tolist())
            title = spelled if part == "value" else f"{spelled} arrives" if len(roles.decisions) > 1 else part
            figures = [Figure(title, text, "") for text in texts]
        elif part == "short":
            figures = [Figure("sell-out risk", f"{chance:.0%}", "") for chance in values]
        else:
            continue
        lasts = part == "arrives" or name in [*roles.states, *roles.levels]
        columns.append([own if lasts or is_open[at] else Figure(own.name, "", "") for at, own in enumerate(figures)])
    advised = pd.DatetimeIndex(item.rows[roles.settings.date])
    dates = outlook.index
    statuses = np.select(
        [~is_open, dates.isin(advised), dates < advised[-1]], ["closed", "advised", "settled"], "planned"
    )
    ranged = [any(figure.spread for figure in column) for column in columns]
    return [
        Step(date, status, own, ranged) for date, status, *own in zip(dates, statuses.tolist(), *columns, strict=True)
    ]

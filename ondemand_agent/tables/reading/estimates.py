"""A value for each period in which a column has none, from earlier periods alone, so that a replay can read it."""

import numpy as np
import pandas as pd

from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.reading.rows import Layout

_SPAN = 7  # About how many earlier values, of the same weekday or hour, an estimate averages.
_RECENT = 28


def filled(layout: Layout, name: str, column: Array, closed: Array) -> Array:
    roles, blank = layout.roles, np.isnan(column)
    if name in roles.computed or name in roles.calendar:
        return column.copy()
    latest = column[np.maximum.accumulate(np.where(blank, 0, np.arange(len(column))))]
    if name in roles.given:
        is_flag = np.maximum.accumulate(column == 0) & np.minimum.accumulate(blank | np.isin(column, (0, 1)))
        if is_flag.any() and name in roles.in_formulas:
            # In a formula, 0 and 1 may be amounts, as is a cost of 1 that was once waived.
            usual = pd.Series(column).dropna().rolling(_RECENT, 1).mean().reindex(range(len(column))).ffill()
            return np.where(blank & is_flag, usual > 0.5, latest)
        return np.where(blank & is_flag, 0, latest)
    if name in roles.levels:
        return latest
    if name not in roles.decisions or not roles.decisions[name].choices:
        cycle = layout.period.cycle
        by_cycle = np.pad(column, (0, -len(column) % cycle), constant_values=np.nan).reshape(-1, cycle)
        typical = pd.DataFrame(by_cycle).ewm(span=_SPAN).mean().to_numpy().ravel()[: len(column)]
        # A price stays until it is changed. A quantity follows the weekday.
        latest = latest if name in roles.levers else np.where(np.isnan(typical), latest, typical)
    return np.where(closed, 0, np.where(blank, latest, column))

"""Rows that are single sales, gathered into periods."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import Note
from ondemand_agent.tables.reading.periods import DAY, HOUR, MINUTE, Array, Period
from ondemand_agent.tables.reading.records import Records
from ondemand_agent.tables.settings.roles import Roles

NO_CHANCE = 7  # Where so many sales are expected, none at all is no chance.
_ENOUGH = 20  # So many sales tell a pattern from chance.
_LACKING = 0.1  # A period is not whole if others have this share of their sales in the part that it lacks.
_RARELY = 0.05
_PARTIAL = 3  # The most periods that are left out at the end, where a mistyped date may follow today.


def look_like_sales(moments: Array, groups: Array) -> bool:
    """Whether the rows of an item come at any minute, and at uneven distances."""
    gaps = np.diff(moments)[(np.diff(groups) == 0) & (np.diff(moments // DAY) == 0)]
    if len(gaps) < max(_ENOUGH, len(moments) / 4) or len(np.unique(moments % HOUR // MINUTE)) <= 12:
        return False
    return bool(np.mean(np.abs(gaps - np.median(gaps)) < np.median(gaps) / 4) < 0.5)


def whole_periods(period: Period, moments: Array, sold: Array) -> tuple[Array, list[tuple[str, Array]]]:
    """Which rows to keep of an export that ends, or begins, in the middle of a period; and those left out, with why."""
    starts, kept, left_out = period.starts_of(moments), np.ones(len(moments), bool), []
    for sign, fault in [(1, "looks unfinished")] * _PARTIAL + [(-1, "looks cut off at its start")]:
        own = kept & sold
        if own.any() and _is_partial(period, starts[own], sign * (moments - starts)[own], sign):
            start = sign * (sign * starts[own]).max()
            date = period.text(pd.Timestamp(start, unit="s"))
            left_out.append((f"the {period.noun} of {date} {fault}, and is left out.", own & (starts == start)))
            kept &= ~left_out[-1][1]
    return kept, left_out


def _is_partial(period: Period, starts: Array, offsets: Array, sign: int) -> bool:
    """Whether the last period's sales stop early, or are few, beside those of periods of its kind."""
    edge = sign * (sign * starts).max()
    own, alike = starts == edge, starts != edge
    for cycle in (7 * DAY, DAY) if period.has_weekdays else ():
        if len(np.unique(starts[same := alike & ((starts - edge) % cycle == 0)])) >= 3:
            alike = same
            break
    if not alike.any():
        return False
    others = pd.Series(offsets[alike]).groupby(starts[alike]).agg(["max", "size"]).tail(_ENOUGH * 2)
    lacking, usual = np.mean(offsets[alike] > offsets[own].max()), others["size"].median()
    if lacking > _LACKING and lacking * usual >= NO_CHANCE:
        return bool(np.mean(others["max"] <= offsets[own].max()) <= _RARELY)
    return bool(not np.ptp(offsets) and usual >= _ENOUGH and own.sum() < min(usual / 3, others["size"].min() / 2))


def gathered(roles: Roles, period: Period, sales: Records, words: set[str]) -> tuple[Records, Array, list[Note]]:
    """A row for each item and period that has any; and how many sales each stands for."""
    sold, notes = sales.have(roles.outcomes), list[Note]()
    frame = pd.DataFrame(sales.values, copy=False)
    keys = [sales.groups, period.starts_of(sales.moments)]
    grouped, values = frame.groupby(keys), {}
    for name, column in sales.values.items():
        if name in words or name in roles.computed or (name in roles.decisions and roles.decisions[name].choices):
            values[name] = grouped[name].last()
            notes += _unclear(roles, period, sales, name)
        elif name in roles.outcomes or (name in roles.decisions and _is_booked(roles, name, column[sold])):
            values[name] = grouped[name].sum(min_count=1)
        else:
            values[name] = grouped[name].mean()
    for name in roles.outcomes:
        unknown = np.isnan(sales.values[name]) & (sales.moments < sales.moments[sold].max(initial=0))
        if (unknown := unknown & ~sales.have(name for name in roles.made if name in sales.values)).any():
            notes.append(Note(f"{roles.spelling[name]} is blank, and adds nothing.", sales.rows[unknown].tolist()))
    rest = pd.DataFrame({"row": sales.rows, "sold": sold}).groupby(keys).agg({"row": "min", "sold": "sum"})
    groups, moments = (rest.index.get_level_values(level).to_numpy() for level in (0, 1))
    arrays = {name: column.to_numpy(float) for name, column in values.items()}
    return Records(groups, rest["row"].to_numpy(), moments, arrays), rest["sold"].to_numpy(), notes


def _unclear(roles: Roles, period: Period, sales: Records, name: str) -> Iterator[Note]:
    """Where a period's last value of a column may not be the one that held at its end."""
    starts, spelled = period.starts_of(sales.moments), roles.spelling[name]

    def most(values: Array, among: Array) -> Array:
        """In each row's item and period."""
        return pd.Series(values).where(among).groupby([sales.groups, starts]).transform("max").to_numpy()

    values, is_last = sales.values[name], sales.moments == most(sales.moments, sales.have([name]))
    if rows := sales.rows[is_last & (values < most(values, is_last))].tolist():
        yield Note(f"{spelled} differs between rows of the same time, and the last one counts. Keep only one.", rows)
    if name in roles.computed:
        is_timed = is_last & sales.have([name]) & (sales.moments % DAY > 0)
        if rows := sales.rows[is_timed & (sales.moments < most(sales.moments, sales.have(roles.outcomes)))].tolist():
            yield Note(f"{spelled} is taken as at the {period.noun}'s end, though sales follow. Record it last.", rows)


def _is_booked(roles: Roles, name: str, beside_sales: Array) -> bool:
    """Whether a decision has rows of its own, as deliveries do, and is not repeated on each sale."""
    return name not in roles.levers and not np.mean(np.nan_to_num(beside_sales) != 0) > 0.5

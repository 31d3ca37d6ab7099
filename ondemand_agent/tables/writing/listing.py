"""The list to work from: the advice of one period together, and how it differs from the time before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.result import ItemResult
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.run import Results
from ondemand_agent.tables.writing.display import Figure, Line, forecast, lines, written


class Difference(NamedTuple):
    change: str  # Empty if no earlier decision is known.
    last: str  # The decision of the time before, if it was another.


class Row(NamedTuple):
    place: int  # Of its item.
    line: Line | None = None  # An item without advice has none.
    moves: Sequence[Difference] = ()
    expected: Sequence[Figure] = ()
    is_first: bool = True


class List(NamedTuple):
    rows: list[Row]
    date: pd.Timestamp | None = None  # That of all its rows.
    is_apart: bool = False  # Whether it is of the items that stopped long ago.


def listing(results: Results, items: Sequence[ItemResult]) -> list[List]:
    layout, every = results.layout, lines(results.layout, results.frame)
    by_item = {id(item): list(islice(every, len(item.rows))) for item in results.items if item.rows is not None}
    rows = [row for place, item in enumerate(items) for row in _rows(layout, place, item, by_item.get(id(item), []))]
    if len(items) == 1:
        return [List(rows, rows[0].line.date if len(rows) == 1 and rows[0].line else None)]
    by_date, apart = defaultdict[pd.Timestamp, list[Row]](list), list[Row]()
    for row in rows:
        if row.line:
            (apart if items[row.place].stopped else by_date[row.line.date]).append(row)
    fullest = max(sorted(by_date), key=lambda date: sum(row.is_first for row in by_date[date]))
    by_date[fullest] = sorted(by_date[fullest] + [row for row in rows if not row.line], key=lambda row: row.place)
    return [List(by_date[date], date) for date in sorted(by_date)] + [List(apart, None, True)] * bool(apart)


def headline(layout: Layout, item: ItemResult) -> list[tuple[str, ...]]:
    """Each decision of an item's first advice: its name, its value, and the usual rule's if there is one."""
    if (details := item.details) is None or item.scores is not None:
        return []
    return [
        (layout.roles.spelling[name], *written(layout, name, [value, (details.usual or {}).get(name, np.nan)]))
        for name, value in details.decisions.items()
    ]


def _moves(layout: Layout, name: str, values: Sequence[Any]) -> Iterator[Difference]:
    """From each value of a decision to the next."""
    texts = written(layout, name, values)
    for (last, value), (before, after) in zip(pairwise(values), pairwise(texts), strict=True):
        if not before or before == after:
            yield Difference("none" * bool(before), "")
        elif layout.roles.decisions[name].words:
            yield Difference("changed", before)
        else:
            size = f"{abs(value - last):,.{len(after.partition('.')[2])}f}"
            yield Difference(f"{'▲' if value > last else '▼'} {size}", before)


def _rows(layout: Layout, place: int, item: ItemResult, own: Sequence[Line]) -> Iterator[Row]:
    roles, details = layout.roles, item.details
    if item.rows is None or details is None or details.projection is None:
        yield Row(place)
        return
    moves = [
        [*_moves(layout, name, [details.last[name], *item.rows[roles.spelling[name]]])] for name in roles.decisions
    ]
    for index, line in enumerate(own):
        at = details.projection.dates.get_loc(line.date)
        states = [forecast(roles.spelling[name], details.projection.bands[name][at].tolist()) for name in roles.states]
        # Where a decision pays only later, one period's result would mislead.
        result = [line.forecasts[-1]._replace(name="result")] * (not roles.has_state)
        yield Row(place, line, [move[index] for move in moves], [*line.forecasts[:-1], *states, *result], not index)

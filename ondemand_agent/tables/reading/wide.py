"""A sheet with a column for each item, as one with a row for each item and period."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.grid import Sheet
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import folded

NO_ITEM = re.compile(
    r"(grand |row )?(totals?|sum|summe|gesamt|all|average|mean)( \(.*\))?|id|no\.?|nr\.?|#|index|row|unnamed: \d+"
    r"|year|quarter|month|week|day|weekday"
)


class Stacked(NamedTuple):
    columns: dict[str, pd.Series]
    places: Array  # Of the rows that each came from.
    titles: pd.Series  # Of the columns that each came from.
    left_out: list[str]


def item_column(roles: Roles, sheet: Sheet) -> str:
    """The one of the `item` columns that takes the titles."""
    lacking = [name for name in roles.items if sheet.column(name) is None]
    if len(lacking) != 1:
        raise TableError(
            f"With wide, item must have one name that is no column of {sheet.name}, for the items' names in the "
            'advice. Write item = "product", say.'
        )
    return lacking[0]


def stacked(roles: Roles, sheet: Sheet, columns: Mapping[str, pd.Series]) -> Stacked:
    """`columns` are those that have a role, in the rows that are periods."""
    outcome, item, rows = folded(roles.settings.wide or ""), item_column(roles, sheet), columns[roles.date].index
    taken = {*roles.spelling, "", folded(roles.settings.time or "")} - {outcome, item}
    titles = [title.strip() for title in sheet.header if folded(title) not in taken]
    limits.check(len(titles) * len(rows), limits.ROWS, sheet.name, "cells of items", "Split it by item.")
    parts = {}
    for title in titles:
        if not NO_ITEM.fullmatch(folded(title)) and _holds_numbers(own := sheet.required(title, "wide").loc[rows]):
            parts[title] = own.cat.set_categories(own.cat.categories.astype(object))
    if not parts:
        raise TableError(f"{sheet.name} has no column of numbers without a role. With wide, each item needs one.")
    places = np.tile(np.arange(len(rows)), len(parts))
    names = pd.Series(pd.Categorical.from_codes(np.repeat(range(len(parts)), len(rows)), list(parts)), rows[places])
    values = pd.Series(union_categoricals(list(parts.values())), names.index).cat.remove_unused_categories()
    own = {item: names.rename(roles.spelling[item]), outcome: values.rename(roles.spelling[outcome])}
    repeated = {name: column.iloc[places] for name, column in columns.items()}
    return Stacked(repeated | own, places, names, [title for title in titles if title not in parts])


def _holds_numbers(column: pd.Series) -> bool:
    texts = column.cat.categories[np.unique(column.cat.codes)]
    return any(
        cells.is_error(text) or not np.isnan([cells.number(text, mark) for mark in ".,"]).all() for text in texts
    )

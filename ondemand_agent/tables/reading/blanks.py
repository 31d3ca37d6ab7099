"""Columns that are written only where there is something to write, so that a blank is none and not unknown."""

import numpy as np

from ondemand_agent.tables.errors import Note, TableError
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import folded

_OFTEN = 0.2  # A larger share of blanks is a habit, and no oversight.


class Blanks:
    """Rows are in order of item and date. An item's past ends with its last recorded outcome."""

    def __init__(self, roles: Roles, source: str, rows: Array, groups: Array, seen: Array, weekdays: Array) -> None:
        self._roles, self._source, self._rows, self._groups, self._weekdays = roles, source, rows, groups, weekdays
        self._stated = {folded(name): meaning for name, meaning in roles.settings.blank.items()}
        for name in self._stated.keys() - {*roles.given, *roles.decisions, *roles.outcomes}:
            raise roles.unknown(f"blank names {name}", name, [*roles.given, *roles.decisions, *roles.outcomes])
        self._past = np.arange(len(groups)) <= self._last(seen)
        self.notes = list[Note]()

    def settled(self, name: str, values: Array, is_text: bool, is_ticked: bool) -> Array:
        """The values, with 0 for each blank that means none."""
        roles, blank, stated = self._roles, np.isnan(values), self._stated.get(name)
        scope = blank if name in roles.given else blank & self._past
        if stated or not scope.any() or blank.all():
            return np.where(scope & (stated == "zero"), 0, values)
        if name in roles.given:
            if is_ticked or (self._is_event(values) if is_text else self._is_flag(name, values)):
                return np.where(blank, 0, values)
            none = scope & (not is_text and self._is_occasional(name, values))
        else:
            none = scope & self._without_order(name, values)
        if none.any():
            spelled = roles.spelling[name]
            remedy = f'If it was not recorded, add blank = {{ "{spelled}" = "unknown" }}.'
            self.notes.append(Note(f"{spelled} is blank, and counts as 0. {remedy}", self._rows[none].tolist()))
        return np.where(none, 0, values)

    def _is_event(self, values: Array) -> bool:
        """Words such as leaflet, on their days alone."""
        blank, words = np.isnan(values[self._past]), np.unique(values[~np.isnan(values)])
        return bool(blank.sum() > (1 if len(words) == 1 else _OFTEN * len(blank)))

    def _is_flag(self, name: str, values: Array) -> bool:
        blank = np.isnan(values)
        return bool(name not in self._roles.in_formulas and blank.mean() > 0.5 and (values[~blank] == 1).all())

    def _is_occasional(self, name: str, values: Array) -> bool:
        """Amounts such as a discount, on their days alone; unlike a price, which may be written when it changes."""
        written, groups = ~np.isnan(values), self._groups
        since = self._past & (np.arange(len(groups)) >= self._first(written))
        if (~written[since]).sum() <= max(since.sum() / 2, 2) or (values <= 0).any():
            return False
        places = np.flatnonzero(written)
        repeats = (np.diff(values[places]) == 0)[(np.diff(groups[places]) == 0)]
        from_the_start = written[np.flatnonzero(np.diff(groups, prepend=-1))].mean() > 0.5
        if from_the_start and repeats.sum() <= _OFTEN * len(repeats):
            return False
        if name in self._roles.in_formulas:
            spelled, row = self._roles.spelling[name], self._rows[since & ~written].min()
            raise TableError(
                f"{self._source}, row {row}, column {spelled}: most cells are blank, which may mean 0 or as before. "
                f'Say which with blank = {{ "{spelled}" = "zero" }}, or blank = {{ "{spelled}" = "unknown" }}.'
            )
        return True

    def _without_order(self, name: str, values: Array) -> Array:
        """The rows of items whose orders, which go into a stock, are often followed by blanks; and days without any."""
        groups, past = self._groups, self._past
        if name not in self._roles.stocked:
            return np.zeros(len(values), dtype=bool)

        def count(rows: Array, keys: Array = groups) -> Array:
            return np.bincount(keys, rows & past)[keys]

        blank = np.isnan(values)
        stops = blank & ~np.roll(blank, 1) & (groups == np.roll(groups, 1))
        is_habit = count(stops) > np.maximum(_OFTEN * count(~blank), count(~blank) > 1)
        days = 7 * groups + self._weekdays
        never = (count(~blank, days) == 0) & (count(blank, days) > 2) & (count(~blank) > 0)
        return (is_habit | never) & (count(blank) > count(values == 0))

    def _first(self, rows: Array) -> Array:
        firsts = np.full(self._groups.max() + 1, len(rows))
        np.minimum.at(firsts, self._groups[rows], np.flatnonzero(rows))
        return firsts[self._groups]

    def _last(self, rows: Array) -> Array:
        lasts = np.full(self._groups.max() + 1, -1)
        np.maximum.at(lasts, self._groups[rows], np.flatnonzero(rows))
        return lasts[self._groups]

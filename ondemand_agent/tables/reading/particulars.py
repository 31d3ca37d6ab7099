"""What sets an item apart besides its rows: its row in the table of items, its region and its lead times."""

from pathlib import Path

import numpy as np

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.catalogue import Catalogue, Traits
from ondemand_agent.tables.reading.entries import Entries
from ondemand_agent.tables.reading.holidays import REGION_REMEDY, is_region
from ondemand_agent.tables.reading.records import Records
from ondemand_agent.tables.settings.checks import checked_roles
from ondemand_agent.tables.settings.lags import lag_names, with_lags
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import folded


class Particulars:
    def __init__(self, roles: Roles, entries: Entries, catalogue: Catalogue | None) -> None:
        self._catalogue, self._source, self._labels = catalogue, entries.source, entries.labels
        self._first_rows, self._lags, settings = entries.first_rows, lag_names(roles.settings), roles.settings
        self.words, listed = dict(entries.words), {folded(title) for title in catalogue.titles} if catalogue else set()
        for name in {*roles.sought, *self._lags} - listed - entries.records.values.keys():
            guess = suggestion(name, [*roles.spelling.keys() - {*roles.sought}, *listed])
            other = f"is no column of {catalogue.source}" if catalogue else "no table of items"
            raise TableError(
                f"A formula names {name}, which has no role, and {other}. {guess}If the table has it, add it to given."
            )
        self._region_column = folded(settings.holidays or "")
        if (
            settings.holidays
            and self._region_column not in {*listed, *roles.items}
            and not is_region(settings.holidays)
        ):
            raise TableError(f'holidays = "{settings.holidays:.60}" {REGION_REMEDY} Or name a column of items.')
        if catalogue:
            catalogue.read(entries.records.values)
            for name in catalogue.words.keys() & roles.given:
                self.words[name] = {0.0: "none"} | catalogue.words[name] | self.words.get(name, {})
            # A DataFrame would be sent to the workers with every item.
            roles = Roles(settings.model_copy(update={"items": Path(catalogue.source)}))
        self._roles: dict[tuple[float, ...], Roles] = {(): roles}

    def roles(self, lags: tuple[float, ...]) -> Roles:
        if lags not in self._roles:
            values = dict(zip(self._lags, lags, strict=True))
            self._roles[lags] = checked_roles(with_lags(self._roles[()].settings, values))
        return self._roles[lags]

    def of(self, index: int, records: Records) -> tuple[Traits, str | None, tuple[float, ...]]:
        """An item's traits, region and lags."""
        roles, labels, origin = self._roles[()], self._labels[index], f"{self._source}, row {self._first_rows[index]}"
        traits = self._catalogue.of(list(map(cells.name, labels)), origin) if self._catalogue else Traits({}, {})
        traits = traits._replace(words=traits.words | dict(zip(roles.items, labels, strict=True)))
        if traits.fault:
            return traits, None, ()
        region = roles.settings.holidays and traits.words.get(self._region_column, roles.settings.holidays)
        try:
            if region and not is_region(region):
                raise TableError(f'{origin}, column {roles.settings.holidays}: "{region:.60}" {REGION_REMEDY}')
            lags = tuple(self._lag(name, traits, records) for name in self._lags)
            try:
                self.roles(lags)
            except TableError as error:
                raise TableError(f"{traits.place or origin}, column {' and '.join(self._lags)}: {error}") from None
        except TableError as error:
            return traits._replace(fault=str(error)), None, ()
        return traits, region, lags

    def _lag(self, name: str, traits: Traits, records: Records) -> float:
        own = records[records.have([name] * (name in records.values))]
        if not len(own):
            return traits.constants.get(name, np.nan)
        if len(others := own.rows[own.values[name] != own.values[name][0]]):
            raise TableError(f"{self._source}, row {others[0]}, column {name}: a lag cannot change. Give an item one.")
        return float(own.values[name][0])

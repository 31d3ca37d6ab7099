"""A file or a DataFrame as columns of text under their names."""

import csv
import io
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import clevercsv
import pandas as pd
import python_calamine as calamine

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.settings.keys import Reading
from ondemand_agent.tables.words import folded

Table: TypeAlias = pd.DataFrame | str | os.PathLike[str]

_HEAD = 50  # The rows in which the header is sought.
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class Sheet:
    """The index of `cells` numbers the rows as a spreadsheet does, and each of its columns is categorical."""

    name: str
    header: list[str]
    cells: pd.DataFrame
    decimal: str | None  # The decimal mark that its form makes likely.
    overlong: pd.Series  # The rows with more cells than the header.
    tab: str | None = None  # Which sheet it is, of a workbook that has several.

    def column(self, name: str) -> pd.Series | None:
        places = [place for place, title in enumerate(self.header) if folded(title) == folded(name)]
        if len(places) > 1:
            raise TableError(f"{self.name} has {len(places)} columns named {name}. Rename all but one.")
        return self.cells[places[0]] if places else None

    def required(self, name: str, key: str) -> pd.Series:
        if (column := self.column(name)) is None:
            titles = list(filter(None, self.header))
            raise TableError(
                f"{self.name} has no column {name}, which the settings name under {key}. "
                f"{suggestion(name, titles)}Its columns are {', '.join(titles):.300}."
            )
        return column


def read_sheet(table: Table, reading: Reading, names: Collection[str] = ()) -> Sheet:
    """The header is the first row that has the most of the folded `names` or, without any, the most words."""
    if isinstance(table, pd.DataFrame):
        return _from_frame(table)
    if not isinstance(table, str | os.PathLike):
        raise TypeError(f"table cannot be {table!r:.80}. Pass a DataFrame, or the path of a .csv or .xlsx file.")
    path = Path(table)
    try:
        limits.check(path.stat().st_size, limits.FILE_BYTES, str(path), "bytes", "Split it by item.")
        return (_from_workbook if path.suffix.lower() in _WORKBOOKS else _from_text)(path, reading, names)
    except OSError as error:
        raise TableError(f"{path} cannot be read: {error.strerror or error}. Check the table's path.") from None


def _from_frame(frame: pd.DataFrame) -> Sheet:
    _check_size("The table", *frame.shape)
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame.columns])
    cells = _as_text(frame.iloc[:, place] for place in range(frame.shape[1]))
    cells.index += 2
    return Sheet("The table", list(map(str, frame.columns)), cells, ".", pd.Series(False, cells.index))


def _from_workbook(path: Path, reading: Reading, names: Collection[str]) -> Sheet:
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())) as book:
            titles = [title for title in book.sheet_names if folded(reading.sheet or title) == folded(title)]
            if not titles:
                listed = f"{suggestion(reading.sheet or '', book.sheet_names)}It has {', '.join(book.sheet_names)}"
                raise TableError(f"{path} has no sheet {reading.sheet}, which the key sheet names. {listed}.")
            sheets = {title: book.get_sheet_by_name(title) for title in titles}
    except calamine.CalamineError as error:
        raise TableError(f"{path} cannot be opened ({error}). Copy the table alone into a new .xlsx file.") from None
    for sheet in sheets.values():
        _check_size(str(path), *(end + 1 for end in sheet.end or (0, 0)))
    heads = {title: sheet.to_python(skip_empty_area=False, nrows=_HEAD) for title, sheet in sheets.items()}
    fits = {title: max((_fit(row, names) for row in head), default=0) for title, head in heads.items()}
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and names:
        raise TableError(f'{path} has the sheets {", ".join(best)}. Say which, as in sheet = "{best[0]}".')
    top = _header_row(path, heads[best[0]], names)
    rows = pd.DataFrame(sheets[best[0]].to_python(skip_empty_area=False)[top + 1 :], dtype=object)
    header = list(map(_text, heads[best[0]][top]))
    cells = _as_text(rows.get(place, pd.Series()) for place in range(len(header)))
    cells.index += top + 2
    return Sheet(str(path), header, cells, ".", pd.Series(False, cells.index), best[0] if len(sheets) > 1 else None)


def _from_text(path: Path, reading: Reading, names: Collection[str]) -> Sheet:
    try:
        text = path.read_text(encoding=reading.encoding).removeprefix("\ufeff")
    except LookupError:
        raise TableError(f'encoding cannot be "{reading.encoding}". Try "utf-8", "cp1252" or "utf-16".') from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise TableError(
            f"{path} is not text in {reading.encoding.removesuffix('-sig')}. Save it as CSV UTF-8, or name its "
            'encoding in the settings: encoding = "cp1252" for Western Windows, or "utf-16" for Unicode text.'
        )
    _check_size(str(path), text.count("\n") - 1, 1)
    lines = [line[:20_000] for line in islice(io.StringIO(text[:1_000_000]), _HEAD)]
    dialect = clevercsv.Detector().detect("".join(lines)[:10_000], delimiters=list(",;\t|"))
    delimiter = (dialect and dialect.delimiter) or ","
    try:
        head = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        top = _header_row(path, head, names)
        width = len(head[top])
        _check_size(str(path), text.count("\n") - 1, width)
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            names=range(max(map(len, head)) + 4),
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).iloc[top + 1 :]
    except (pd.errors.ParserError, csv.Error) as error:
        raise TableError(
            f"{path} cannot be split into cells: {str(error).strip()}. Check its quotes and separators."
        ) from None
    cells.index += 1
    overlong = (cells.iloc[:, width:] != "").any(axis=1)
    return Sheet(str(path), head[top], cells.iloc[:, :width], None if delimiter == ";" else ".", overlong)


def _check_size(name: str, rows: int, columns: int) -> None:
    limits.check(rows, limits.ROWS, name, "rows", "Split it by item.")
    limits.check(columns, limits.COLUMNS, name, "columns", "Keep one row for each item and period.")
    limits.check(rows * columns, limits.CELLS, name, "cells", "Split it by item, or drop unused columns.")


def _header_row(path: Path, head: list[list[Any]], names: Collection[str]) -> int:
    if not any(_text(cell) for row in head for cell in row):
        raise TableError(f"{path} is empty. It needs a row of column names, and then a row for each period.")
    return max(range(len(head)), key=lambda row: (_fit(head[row], names), _fit(head[row], ())))


def _fit(row: list[Any], names: Collection[str]) -> int:
    words = {folded(cell) for cell in row if isinstance(cell, str) and any(map(str.isalpha, cell))}
    return len(words & set(names) if names else words)


def _as_text(columns: Iterable[pd.Series]) -> pd.DataFrame:
    def categorical(column: pd.Series) -> pd.Categorical:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        return pd.Categorical(list(map(_text, values)))[codes]

    return pd.DataFrame(dict(enumerate(map(categorical, columns))))


def _text(value: Any) -> str:
    if pd.isna(value):
        return ""
    # With an exponent, a number that was stored as one reads the same under either decimal mark.
    if isinstance(value, float) and value % 1:
        return f"{value:.14e}"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

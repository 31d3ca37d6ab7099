"""A file or a DataFrame as columns of text under their names."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.delimited import read_delimited
from ondemand_agent.tables.reading.grid import Sheet, as_text, check_size
from ondemand_agent.tables.reading.workbook import WORKBOOKS, read_workbook
from ondemand_agent.tables.settings.keys import Reading

Table: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def read_sheet(table: Table, reading: Reading, names: Collection[str] = ()) -> Sheet:
    """The header is the first row that has the most of the folded `names` or, without any, the most words."""
    if isinstance(table, pd.DataFrame):
        return _from_frame(table)
    if not isinstance(table, str | os.PathLike):
        raise TypeError(f"table cannot be {table!r:.80}. Pass a DataFrame, or the path of a .csv or .xlsx file.")
    path = Path(table)
    try:
        limits.check(path.stat().st_size, limits.FILE_BYTES, str(path), "bytes", "Split it by item.")
        return (read_workbook if path.suffix.lower() in WORKBOOKS else read_delimited)(path, reading, names)
    except OSError as error:
        raise TableError(f"{path} cannot be read: {error.strerror or error}. Check the table's path.") from None


def _from_frame(frame: pd.DataFrame) -> Sheet:
    check_size("The table", *frame.shape)
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame.columns])
    cells = as_text(frame.iloc[:, place] for place in range(frame.shape[1]))
    cells.index += 2
    return Sheet("The table", list(map(str, frame.columns)), cells, ".")

"""The sheet of a workbook that holds the table."""

import io
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd
import python_calamine as calamine

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading import grid
from ondemand_agent.tables.settings.keys import Reading
from ondemand_agent.tables.words import folded

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^<>]*?\bt=")e"')
_DATE = re.compile(r"\d[-/.]\d\d?[-/.]\d|\b(19|20)\d\d|^[2-6]\d{4}$|[^\W\d]{3}[- ]\d\d$")


def read_workbook(path: Path, reading: Reading, names: Collection[str]) -> grid.Sheet:
    try:
        with calamine.CalamineWorkbook.from_filelike(_with_errors_as_text(path)) as book:
            tabs = {own.name: own for own in book.sheets_metadata if own.typ == calamine.SheetTypeEnum.WorkSheet}
            titles = [title for title in tabs if folded(reading.sheet or title) == folded(title)]
            if not titles:
                listed = f"{suggestion(reading.sheet or '', list(tabs))}It has {', '.join(tabs)}"
                raise TableError(f"{path} has no sheet {reading.sheet}, which the key sheet names. {listed}.")
            sheets, count = {title: book.get_sheet_by_name(title) for title in titles}, len(book.sheet_names)
    except (calamine.CalamineError, BadZipFile, zlib.error) as error:
        raise TableError(f"{path} cannot be opened ({error}). Copy the table alone into a new .xlsx file.") from None
    for sheet in sheets.values():
        grid.check_size(str(path), *(end + 1 for end in sheet.end or (0, 0)))
    heads = {title: sheet.to_python(skip_empty_area=False, nrows=grid.HEAD) for title, sheet in sheets.items()}
    ranks = {
        title: _rank(head, names, tabs[title].visible == calamine.SheetVisibleEnum.Visible)
        for title, head in heads.items()
    }
    best = [title for title, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1 and names:
        raise TableError(f'{path} has the sheets {", ".join(best)}. Say which, as in sheet = "{best[0]}".')
    top = grid.header_row(path, heads[best[0]], names)
    rows = pd.DataFrame(sheets[best[0]].to_python(skip_empty_area=False)[top + 1 :], dtype=object)
    header = list(map(grid.title_of, heads[best[0]][top]))
    cells = grid.as_text(rows.get(place, pd.Series()) for place in range(len(header)))
    cells.index += top + 2
    return grid.Sheet(str(path), header, cells, ".", tab=best[0] if count > 1 else None)


def _rank(head: list[list[Any]], names: Collection[str], is_visible: bool) -> tuple[int, ...]:
    fit = max((grid.fit(row, names) for row in head), default=0)
    dated = sum(any(_DATE.search(grid.text_of(cell)) for cell in row) for row in head)
    return (fit, is_visible) if names else (is_visible, min(dated, 3), fit)


def _with_errors_as_text(path: Path) -> io.BytesIO:
    """Calamine gives a cell such as #REF! as a blank, which would pass for no or for not recorded."""
    content, marked = io.BytesIO(path.read_bytes()), io.BytesIO()
    if is_zipfile(content):
        with ZipFile(content) as book:
            size = sum(part.file_size for part in book.infolist())
            limits.check(size, limits.FILE_BYTES, str(path), "bytes when unpacked", "Save the table as .csv.")
            if any(b't="e"' in book.read(name) for name in book.namelist()):
                with ZipFile(marked, "w") as copy:
                    for name in dict.fromkeys(book.namelist()):
                        copy.writestr(name, _ERROR_CELL.sub(rb'\1str"', book.read(name)))
                content = marked
    content.seek(0)
    return content

"""A text file, split into cells by the dialect that CleverCSV finds."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import clevercsv
import pandas as pd

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading import grid
from ondemand_agent.tables.settings.keys import Reading

_SPARE = 4  # The cells after the header's last that are read, to find rows that are too long.
_SAMPLE = 10_000
_STRAY_QUOTE = "a quote opens a cell that runs on over later rows. Remove it, or close it."


class NotText(TableError):
    """The file is not in the encoding that it was read in."""


def read_delimited(path: Path, reading: Reading, names: Collection[str]) -> grid.Sheet:
    text = _decoded(path, reading.encoding)
    rows = text.count("\n") - text.endswith("\n")
    grid.check_size(str(path), rows, 1)
    lines = list(islice(io.StringIO(text[:1_000_000]), grid.HEAD))
    dialect = _dialect(text, lines)
    try:
        head = list(csv.reader([line[:400_000] for line in lines], **dialect))
        top = grid.header_row(path, head, names)
        width = len(head[top])
        grid.check_size(str(path), rows, width)
        places = range(width + _SPARE)
        # Under a first row of full width, and with `usecols`, no row is too long or too short for pandas. As that row
        # has letters, no column is taken for numbers.
        content = io.BytesIO(f"{dialect['delimiter'].join('x' * len(places))}\n{text}".encode())
        del text
        options = {"dtype": "category", "na_filter": False, "skip_blank_lines": False, "header": None}
        cells = pd.read_csv(content, usecols=places, **options, **dialect).iloc[top + 2 :]
    except (pd.errors.ParserError, csv.Error) as error:
        if row := re.search(r"inside string starting at row (\d+)", str(error)):
            raise TableError(f"{path}, row {row[1]}: {_STRAY_QUOTE}") from None
        raise TableError(
            f"{path} cannot be split into cells: {str(error).strip()}. Check its quotes and separators."
        ) from None
    cells = pd.DataFrame({place: cells[place].cat.remove_unused_categories() for place in places})
    if len(cells) + top < rows:
        _check_quotes(path, cells, dialect["delimiter"])
    overlong = cells.index[(cells.iloc[:, width:] != "").any(axis=1)]
    decimal = None if dialect["delimiter"] in ";\t" else "."
    return grid.Sheet(str(path), head[top], cells.iloc[:, :width], decimal, overlong.tolist())


def _decoded(path: Path, encoding: str) -> str:
    try:
        text = path.read_text(encoding=encoding).removeprefix("\ufeff")
    except LookupError:
        raise TableError(f'encoding cannot be "{encoding}". Try "utf-8", "cp1252" or "utf-16".') from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise NotText(
            f"{path} is not text in {encoding.removesuffix('-sig')}. Save it as CSV UTF-8, or name its "
            'encoding in the settings: encoding = "cp1252" for Western Windows, or "utf-16" for Unicode text.'
        )
    return text


def _dialect(text: str, lines: list[str]) -> dict[str, Any]:
    sample = "".join(lines)[:_SAMPLE]
    if (escaped := text.find('\\"')) > len(sample):  # The first lines may have nothing to escape.
        start = text.rfind("\n", 0, escaped)
        sample = sample.rpartition("\n")[0] + text[start : start + _SAMPLE // 10].rpartition("\n")[0]
    found = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"))
    quote = "'" if found and found.quotechar == "'" and re.search(r"(?m)(^|[,;\t|])'.*'([,;\t|]|$)", sample) else '"'
    return {
        "delimiter": (found and found.delimiter) or ",",
        "quotechar": quote,
        "escapechar": "\\" if found and found.escapechar == "\\" else None,
        "skipinitialspace": True,
    }


def _check_quotes(path: Path, cells: pd.DataFrame, delimiter: str) -> None:
    """A note may have several lines, but not such as have a date and the separators of a row."""
    for place, column in cells.items():
        for text in column.cat.categories[column.cat.categories.str.contains("\n", regex=False)]:
            later = (line for line in text.split("\n")[1:] if line.count(delimiter) >= max(place, 1))
            if any(re.search(r"\d[-/.]\w+[-/.]\d|\d{4}", line) for line in later) and (column == text).any():
                raise TableError(f"{path}, row {(column == text).idxmax()}: {_STRAY_QUOTE}")

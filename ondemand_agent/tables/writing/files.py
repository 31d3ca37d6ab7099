"""The output as files. One that exists is replaced only if it is ours, and only by a whole new one."""

import io
import json
import os
import re
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from zipfile import BadZipFile, ZipFile

import pandas as pd

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.reading.sheet import read_sheet
from ondemand_agent.tables.settings.columns import output_columns
from ondemand_agent.tables.settings.keys import Reading, Settings

REPORT_MARK = '<meta name="generator" content="ondemand">'
_ALWAYS = ["objective_mean", "objective_low", "objective_high", "kind", "why"]
_ADDED_PART = re.compile(r"^xl/(comments|drawings/|threadedComments/)")
_SHEET_ROWS = 1_048_575
_OPTIONS = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}


def check_out(path: Path, settings: Settings, table: Path) -> None:
    _check(path, "--out", (".csv", ".xlsx"), lambda path: _holds_advice_alone(path, settings))
    if path.exists() and table.exists() and path.samefile(table):
        raise TableError(f"--out names the table itself, {path}, which is never written to. Choose another name.")


def check_report(path: Path) -> None:
    _check(path, "--report", (".html", ".htm"), lambda path: REPORT_MARK.encode() in path.read_bytes()[:500])


def as_json(layout: Layout, frame: pd.DataFrame) -> str:
    frame = _with_dates(layout, frame, "T").astype(object)
    return json.dumps(frame.where(frame.notna(), None).to_dict("records"))


def write_rows(path: Path, layout: Layout, frame: pd.DataFrame) -> None:
    if path.suffix.lower() == ".csv":
        text = _with_dates(layout, frame, " ").map(_inert).rename(columns=_inert).to_csv(index=False)
        # Without the byte-order mark, Excel misreads all but ASCII.
        return write(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))
    if len(frame) > _SHEET_ROWS:
        raise TableError(f"A sheet cannot hold {len(frame):,} rows. Give --out a name that ends in .csv.")
    buffer, dates = io.BytesIO(), "yyyy-mm-dd hh:mm" if layout.period.has_hours else "yyyy-mm-dd"
    with pd.ExcelWriter(buffer, "xlsxwriter", datetime_format=dates, engine_kwargs={"options": _OPTIONS}) as book:
        sheet = book.book.add_worksheet("advice")
        # Even so, XlsxWriter would take {=A1} for a formula.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else None)
        frame.to_excel(book, sheet_name="advice", index=False, freeze_panes=(1, 0))
        sheet.autofit()
    return write(path, buffer.getvalue())


def write(path: Path, content: bytes) -> None:
    """A link stays a link, and a file keeps who may read it."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                with suppress(OSError, AttributeError):  # Not every system has groups, nor every user that one.
                    os.chown(draft, -1, target.stat().st_gid)
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise TableError(f"{path} cannot be written: {error.strerror}. Close it, or choose another place.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _check(path: Path, flag: str, suffixes: tuple[str, ...], is_ours: Callable[[Path], bool]) -> None:
    if path.suffix.lower() not in suffixes:
        raise TableError(f"{flag} cannot be {path}. Give a name that ends in {' or '.join(suffixes)}.")
    if not (folder := Path(os.path.realpath(path)).parent).is_dir():
        raise TableError(f"{flag} cannot be {path}, as there is no folder {folder}. Make it, or choose another.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_ours(path))):
        raise TableError(
            f"{flag} would replace {path}, which holds more than our own output. Choose another name, or remove it."
        )
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise TableError(f"{flag} would replace {path}, which is read-only. Choose another name, or allow writing.")


def _holds_advice_alone(path: Path, settings: Settings) -> bool:
    """Whether it is an earlier output, to which no sheet, column, row, comment or chart has been added."""
    try:
        sheet = read_sheet(path, Reading(), _ALWAYS)
        if path.suffix.lower() == ".xlsx":
            with ZipFile(path) as book:
                if sheet.tab or any(_ADDED_PART.search(name) for name in book.namelist()):
                    return False
    except (TableError, BadZipFile):
        return False
    titles, rows = sheet.header, sheet.cells
    ranged = {title.removesuffix("_low") for title in titles if title.endswith("_low")}
    ours = {name + end for name in ranged for end in ("", "_mean", "_low", "_high") if f"{name}_high" in titles}
    ours |= {str(_inert(name)) for name in output_columns(settings)} | {*output_columns(settings), "attention"}
    if not {*_ALWAYS} <= {*titles} <= ours or len({*titles}) < len(titles) or sheet.overlong:
        return False
    is_added = (rows[titles.index("kind")] == "") & (rows != "").any(axis=1)
    return rows.index.min() == 2 and not is_added.any()


def _with_dates(layout: Layout, frame: pd.DataFrame, separator: str) -> pd.DataFrame:
    date = layout.roles.settings.date
    return frame.assign(**{date: frame[date].map(lambda own: layout.period.text(own, separator))})


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

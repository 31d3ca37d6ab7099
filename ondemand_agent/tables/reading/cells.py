"""The text of cells as numbers and dates. Each different text is read once."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
from babel.numbers import parse_decimal
from dateutil import parser
from numpy.typing import NDArray

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.words import FLAGS, folded

_BLANKS = {"", "-", "–", "—", "?", "n/a", "na", "nan", "null", "#n/a"}
_LOCALES = {".": "en_US", ",": "de_DE"}
_LARGEST = 1e15
_NEGATIVE = re.compile(r"^\((.+)\)$|^(.+)-$")  # As accountants write it.
_STORED = re.compile(r"-?\d\.\d{14}e[-+]\d+")
_SERIAL = re.compile(r"[2-6]\d{4}(\.\d+)?|[2-6]\.\d{14}e\+04")  # A spreadsheet's count of days, from 1954 to 2091.
_DAY_OR_MONTH = re.compile(r"\D*(\d\d?)([-/. ]) ?\d\d?\.?[-/. ] ?\d")
_YEARS = range(1900, 2200)


def is_blank(text: str) -> bool:
    return folded(text) in _BLANKS


def each(column: pd.Series, read: Callable[[str], Any], dtype: type) -> NDArray[Any]:
    """What `read` makes of each cell of a categorical column."""
    return np.array([read(text) for text in column.cat.categories], dtype)[column.cat.codes]


def number(text: str, decimal: str) -> float:
    """The number or the flag in a cell, or NaN."""
    if (word := folded(text)) in FLAGS:
        return FLAGS[word]
    word = "".join(sign for sign in word.replace("−", "-") if sign not in " '’" and unicodedata.category(sign) != "Sc")
    word = _NEGATIVE.sub(r"-\1\2", word)
    digits = word.removesuffix("%")
    try:
        plain = _STORED.fullmatch(digits) or ("," not in digits and (decimal == "." or "." not in digits))
        value = float(digits if plain else parse_decimal(digits, _LOCALES[decimal], strict=True))
    except (ValueError, ArithmeticError):
        return np.nan
    return value / (100 if digits != word else 1) if abs(value) < _LARGEST else np.nan


def decimal_mark(source: str, columns: Iterable[pd.Series], likely: str | None) -> str:
    """The mark under which more of the cells are numbers. Where that leaves 1,234 open, the user must say."""
    votes, doubt = {".": 0, ",": 0}, None
    for column in columns:
        for text in column.cat.categories:
            if "," in text or ("." in text and likely is None):
                readings = {mark: value for mark in votes if not np.isnan(value := number(text, mark))}
                if len(readings) == 1:
                    votes[next(iter(readings))] += 1
                elif len(set(readings.values())) > 1 and (column == text).any():
                    doubt = doubt or f"row {(column == text).idxmax()}, column {column.name}: {text}"
            elif "." in text and not _STORED.fullmatch(text) and not votes["."]:
                votes["."] += not np.isnan(number(text, ".")) and np.isnan(number(text, ","))
    if doubt and votes["."] == votes[","]:
        raise TableError(
            f"{source}, {doubt} may have decimals or thousands. Say which sign marks the decimals, with "
            'decimal = "," or decimal = "." in the settings.'
        )
    return max(votes, key=votes.__getitem__)


def dates(source: str, column: pd.Series, date_format: str | None) -> list[datetime | None]:
    """The date that each of the column's categories holds, if it holds one."""
    texts = [unicodedata.normalize("NFKC", text).strip() for text in column.cat.categories]
    if date_format is not None:
        return [_formatted(text, date_format) for text in texts]
    orders, doubt = set(), None
    for text, cell in zip(texts, column.cat.categories, strict=True):
        if match := _DAY_OR_MONTH.match(text) if not re.match(r"\D*\d{4}", text) else None:
            first, second = (_date(text, day_first) for day_first in (True, False))
            if first != second and match[2] != ".":
                doubt = doubt or cell
            elif first and first.day != first.month:
                orders.add(first.day == int(match[1]))
    if doubt and len(orders) != 1:
        raise TableError(
            f"{source}, row {(column == doubt).idxmax()}, column {column.name}: {doubt} may have the day or the month "
            'first. Say which in the settings: date_format = "%d/%m/%Y", or date_format = "%m/%d/%Y".'
        )
    return [_date(text, False not in orders and bool(_DAY_OR_MONTH.match(text))) for text in texts]


def _formatted(text: str, date_format: str) -> datetime | None:
    for read in (lambda: datetime.strptime(text, date_format), lambda: datetime.fromisoformat(text)):
        with suppress(ValueError, re.error):
            return date if (date := read()).year in _YEARS else None
    return None


def _date(text: str, day_first: bool) -> datetime | None:
    if _SERIAL.fullmatch(text):
        return datetime(1899, 12, 30) + timedelta(minutes=round(float(text) * 1440))
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        if text.isdecimal() or len(text) > 60:
            return None
        try:
            with warnings.catch_warnings(action="ignore"):  # Of a time zone's name, which is not used.
                date = parser.parse(text, default=datetime(1, 1, 1), dayfirst=day_first)
            date.utcoffset()
        except (ValueError, ArithmeticError):
            return None
    return date if date.year in _YEARS else None

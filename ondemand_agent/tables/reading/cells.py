"""The text of cells as numbers. Each different text is read once."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from babel import Locale, numbers
from numpy.typing import NDArray

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.words import FLAGS, canonical, folded

_BLANKS = {"", "-", "–", "—", "?", "n/a", "na", "nan", "null", "#n/a"}
_ERROR = re.compile(r"#[^\W\d][\w/¡]*[!?]|#{3,}|err:\d+", re.I)  # A spreadsheet's, such as #REF!.
_LOCALES = {".": "en_US", ",": "de_DE"}
# Where a currency is written in letters, such as kr or zł.
_LETTERED = "sv_SE da_DK pl_PL cs_CZ hu_HU ro_RO bg_BG sr_RS pt_BR es_PE id_ID ms_MY en_KE en_PK".split()  # noqa: SIM905
_LARGEST = 1e15
_CURRENCY = re.compile(r"^([-+(]?)([^\W\d_]+)\.?|([^\W\d_]+)\.?(?=[-)]?$)")
_WHOLE = re.compile(r"(?<=\d)[.,][-–—]+$")  # 3,- on a price tag.
_NEGATIVE = re.compile(r"^\((.+)\)$|^(.+)-$")  # As accountants write it.
_STORED = re.compile(r"-?\d\.\d{14}e[-+]\d+")


def stored(value: float) -> str:
    """With an exponent, a number that was stored as one reads the same under either decimal mark."""
    return f"{value:.14e}" if value % 1 else str(value).removesuffix(".0")


def label(text: str) -> str:
    """A cell as a name. Some exports write the article number 101 as 101.0."""
    return f"{float(text):.15g}" if _STORED.fullmatch(text) else re.sub(r"^(\d+)\.0$", r"\1", text.strip())


def name(text: str) -> str:
    """The same for all spellings of an item."""
    return canonical(label(text))


def is_blank(text: str) -> bool:
    return folded(text) in _BLANKS


def is_error(text: str) -> bool:
    return bool(_ERROR.fullmatch(text.strip()))


def each(column: pd.Series, read: Callable[[str], Any], dtype: type) -> NDArray[Any]:
    """What `read` makes of each cell of a categorical column."""
    return np.array([read(text) for text in column.cat.categories.tolist()], dtype)[column.cat.codes]


def number(text: str, decimal: str) -> float:
    """The number or the flag in a cell, or NaN."""
    if (word := canonical(text)) in FLAGS:
        return FLAGS[word]
    if word.strip("0123456789."):
        signs = (sign for sign in word.replace("r$", "") if sign not in " '’" and unicodedata.category(sign) != "Sc")
        word = _CURRENCY.sub(_without_currency, re.sub("^[−–]", "-", "".join(signs)))
        word = _NEGATIVE.sub(r"-\1\2", _WHOLE.sub("", word))
    digits = word.removesuffix("%")
    try:
        plain = ("," not in digits and (decimal == "." or "." not in digits)) or _STORED.fullmatch(digits)
        value = float(digits if plain else numbers.parse_decimal(digits, _LOCALES[decimal], strict=True))
    except (ValueError, ArithmeticError):
        return np.nan
    return value / (100 if digits != word else 1) if abs(value) < _LARGEST else np.nan


def decimal_marks(
    source: str, columns: Mapping[str, pd.Series], stated: str | None, likely: str | None, counts: Collection[str] = ()
) -> dict[str, str]:
    """Each column's mark: the one under which more of its cells are numbers.

    For a cell such as 1.350, which is a number under both, the whole table decides, and then the mark that its form
    makes `likely`. Where those leave it open or the column speaks against them, the user must say. `counts` are the
    columns that seldom have three decimals.
    """
    votes, doubts = {name: Counter[str]() for name in columns}, dict[str, str]()
    for name, column in columns.items():
        for text in column.cat.categories.tolist():
            if ("," in text or "." in text) and not _STORED.fullmatch(text):
                if len(fitting := _marks(text)) == 1:
                    votes[name][fitting] += 1
                elif fitting:
                    doubts.setdefault(name, text)
    total = sum(votes.values(), Counter[str]())
    voted = max(_LOCALES, key=total.__getitem__) if total["."] != total[","] else None
    marks = {name: max(own, key=own.__getitem__, default=stated or voted or ".") for name, own in votes.items()}
    for name, text in doubts.items():
        column, (sign, other) = columns[name], (",", ".") if "," in text else (".", ",")
        mark = voted or (likely if sign == likely else None)
        if not votes[name] and _has_hundreds(column):
            mark = other if voted != sign else None
        elif not votes[name] and mark == sign == "." and not likely and name in counts:
            mark = None
        if not (chosen := stated or mark):
            raise TableError(
                f"{source}, row {(column == text).idxmax()}, column {column.name}: {text} may have decimals or "
                'thousands. Say which sign marks its decimals, with decimal = "," or decimal = "." in the settings.'
            )
        marks[name] = chosen
    return marks


def _marks(text: str) -> str:
    """The decimal marks under which it is a number; none if they agree."""
    if re.fullmatch(r"-?\d+\.(\d\d?|\d{4,})", text):  # Most cells are such, and Babel is slow.
        return "."
    values = {mark: value for mark in _LOCALES if not np.isnan(value := number(text, mark))}
    return "".join(values) if len(values) == len(set(values.values())) else ""


def _has_hundreds(column: pd.Series) -> bool:
    """Whether 1.080 stands beside such as 980, which shows that it is a thousand and more."""
    return bool(each(column, lambda text: bool(re.fullmatch(r"\D*[1-9]\d\d\D*", text)), bool).mean() > 0.05)


def _without_currency(match: re.Match[str]) -> str:
    return match[1] or "" if (match[2] or match[3]) in _currencies() else match[0]


@cache
def _currencies() -> set[str]:
    places = map(Locale.parse, _LETTERED)
    symbols = [
        numbers.get_currency_symbol(code, place)
        for place in places
        for code in numbers.get_territory_currencies(place.territory or "")
    ]
    names = [*numbers.list_currencies(), *symbols, "Fr", "SFr", "US", "euro", "руб", "грн", "円", "元", "원"]
    return {word for name in names if len(word := folded(name).strip(".$")) > 1 or not word.isascii()}

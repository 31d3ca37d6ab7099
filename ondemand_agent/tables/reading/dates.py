"""A column of text as dates. What one cell leaves open, such as whether its day comes first, the others settle."""

import re
import unicodedata
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
from dateutil import parser

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.settings.keys import Reading
from ondemand_agent.tables.words import folded

_YEARS = range(1900, 2200)
_SERIAL = re.compile(r"[2-6]\d{4}(\.\d+)?|[2-6]\.\d{14}e\+04")  # A spreadsheet's count of days, from 1954 to 2091.
_NUMBERS = re.compile(r"\D*?(?P<day>(\d\d?)(?P<sign>[-/. ]) ?(\d\d?)\.?[-/. ] ?(\d{4}|\d\d))(?![\d:])\.?(?P<rest>.*)")
_DATE_RANGE = re.compile(r"(.{6,}?)(?: - | ?– ?| to |/(?=\d{4}-))(?=\d+[-/.]\d+[-/.]\d|\d+ \w+ \d|[A-Z]\w+ \d+,).*")
_TIME_RANGE = re.compile(r"(.*[ T](\d\d?:\d\d))(?::00)?( ?[-–] ?| to )(\d\d?:\d\d)(?::00)?")
_YEAR, _MARK = r"(?P<year>(?:19|20|21)\d\d)", r"(?P<mark>q|m|w|wk|cw|kw|week)?[-/. ]?(?P<number>\d\d?)"
_PART_OF_YEAR = re.compile(rf"{_YEAR}[-/. ]?{_MARK}", re.I), re.compile(rf"{_MARK},?[-/. ]{_YEAR}", re.I)
_MONTH_AND_YEAR = re.compile(r"([^\W\d]{3,9})[-/. ']{1,2}(\d\d)")
_WEEK_NAME = re.compile(r"week|woche|semaine|semana|^(wk|kw|cw)$")


class UnclearOrder(TableError):
    """The dates can be read under each of the `formats`."""

    formats: list[str]


def read_dates(source: str, column: pd.Series, reading: Reading) -> list[datetime | None]:
    """The date that each of the column's categories holds, if it holds one. A stretch of time is its start."""
    cells = [unicodedata.normalize("NFKC", text).strip() for text in column.cat.categories]
    texts, form = _starts(cells), reading.date_format
    numeric = {text: match for text in texts if (match := _NUMBERS.fullmatch(text))}
    days = {match["day"]: match for match in numeric.values()}
    if form is None:
        order = _order(source, column, days)
        parts = _parts_of_years(texts, bool(_WEEK_NAME.search(folded(reading.period or str(column.name)))))
    else:
        order, parts = "".join(re.findall("%([dmy])", form.replace("%Y", "%y"))), {}
    read = {text: _day(match, order) for text, match in days.items()}
    for text, match in numeric.items():
        parts[text] = f"{day}{match['rest']}" if (day := read[match["day"]]) else ""
    return [
        (form and (_formatted(cell, form) or _formatted(text, form))) or _date(parts.get(text, text))
        for cell, text in zip(cells, texts, strict=True)
    ]


def _starts(texts: list[str]) -> list[str]:
    """In 08:00-09:00, the second time is an end if it moves with the first, and else the offset of a time zone."""
    ranges = {text: match for text in texts if ":" in text and (match := _TIME_RANGE.fullmatch(text))}
    begins, ends = ({match[part] for match in ranges.values()} for part in (2, 4))
    moves = len(ends) > len(begins) / 2
    starts = {text: match[1] for text, match in ranges.items() if moves or match[3] != "-"}
    return [starts.get(text) or (match[1] if (match := _DATE_RANGE.fullmatch(text)) else text) for text in texts]


def _order(source: str, column: pd.Series, days: Mapping[str, re.Match[str]]) -> str:
    """Of the day, the month and the year. One that gives a regular calendar wins over one that scatters the dates."""
    readings = {order: [_day(match, order) for match in days.values()] for order in ("dmy", "mdy", "ymd")}
    counts = {order: sum(map(bool, dates)) for order, dates in readings.items()}
    if not any(counts.values()):
        return "dmy"
    sign = next(iter(days.values()))["sign"]
    first, second = sorted(["dmy", "mdy"], key=lambda order: -counts[order])
    pairs = list(zip(days, readings[first], readings[second], strict=True))
    doubts = [text for text, one, other in pairs if one and other and one != other]
    is_settled = counts[first] > counts[second] and all(one or not other for _, one, other in pairs)
    orders = [first] if sign == "." or is_settled or not doubts else [first, second]
    if counts["ymd"] >= 0.9 * counts[first] and readings["ymd"] != readings[first]:
        orders = [*orders, "ymd"] if counts[first] >= 0.9 * counts["ymd"] else ["ymd"]
    if len(orders) == 1:
        return orders[0]

    spans, scatters = ({order: _shape(readings[order])[part] for order in orders} for part in (0, 1))
    best = min(scatters.values())
    if best <= 1.5 and len(days) > 5:
        orders = [order for order in orders if scatters[order] <= 2.5 * best]
    if "ymd" in orders and len(orders) > 1:  # Days that are taken for years lie decades apart.
        others = min(spans[order] for order in orders[:-1])
        if 8 * spans["ymd"] < others and sign == "-":
            orders = ["ymd"]
        elif 8 * others < spans["ymd"] or (sign != "-" and others <= 8 * spans["ymd"]):
            orders.remove("ymd")
    if len(orders) == 1:
        return orders[0]
    match = days[doubts[0]] if doubts else next(iter(days.values()))
    formats = [sign.join(f"%{part}" for part in order).replace("y", "yY"[len(match[5]) > 2]) for order in orders]
    row = column.str.contains(match["day"], regex=False).idxmax()
    error = UnclearOrder(
        f"{source}, row {row}, column {column.name}: {match['day']} can be read as more than one date. Say which in "
        "the settings: " + ", or ".join(f'date_format = "{form}"' for form in formats) + "."
    )
    error.formats = formats
    raise error


def _shape(dates: list[date | None]) -> tuple[int, float]:
    """The days from the first to the last, and how many times longer that is than if there were no gaps."""
    gaps = np.diff(np.unique([day.toordinal() for day in dates if day]))
    return int(gaps.sum()), float(gaps.mean() / np.quantile(gaps, 0.25, method="lower")) if len(gaps) else 1.0


def _day(match: re.Match[str], order: str) -> date | None:
    parts = dict(zip(order, match.group(2, 4, 5), strict=False))
    with suppress(ValueError, KeyError):
        return date(_year(parts["y"]), int(parts["m"]), int(parts["d"])) if len(parts["y"]) > 1 else None
    return None


def _year(digits: str) -> int:
    return int(digits) + (0 if len(digits) > 2 else 2000 if digits < "69" else 1900)


def _parts_of_years(texts: list[str], says_weeks: bool) -> dict[str, str]:
    """Weeks, months, quarters and years, such as 2025-W07, Q1 2025 and Jan-25, as the days on which they begin."""
    first, last = _PART_OF_YEAR
    parts = {
        text: match for text in texts if len(text) < 15 and (match := first.fullmatch(text) or last.fullmatch(text))
    }
    parts = {text: match for text, match in parts.items() if not _SERIAL.fullmatch(text)}
    weekly = says_weeks or sum(int(match["number"]) > 12 for match in parts.values()) > len(parts) / 14
    found = {text: f"{text}-01-01" for text in texts if len(text) == 4 and text.isdecimal()}
    found = found if len(found) > len(texts) / 2 else {}
    for text, match in parts.items():
        year, number, mark = match["year"], int(match["number"]), (match["mark"] or "mw"[weekly]).lower()
        months = {"m": number, "q": 3 * number - 2}
        found[text] = f"{year}{months[mark]:02}01" if mark in months else f"{year}W{number:02}"
    named = {text: match for text in texts if len(text) < 14 and (match := _MONTH_AND_YEAR.fullmatch(text))}
    if len({match[2] for match in named.values()}) < len({match[1] for match in named.values()}):  # Or they are days.
        found |= {text: f"1 {match[1]} {_year(match[2])}" for text, match in named.items()}
    return found


def _formatted(text: str, form: str) -> datetime | None:
    if re.search("%[UVW]", form) and not re.search("%[aAuw]", form):  # Without a weekday, a week would be ignored.
        text, form = f"{text} 1", f"{form.replace('%Y', '%G') if '%V' in form else form} %u"
    with suppress(ValueError, re.error):
        return read if (read := datetime.strptime(text, form)).year in _YEARS else None
    return None


def _date(text: str) -> datetime | None:
    if _SERIAL.fullmatch(text):
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86400))
    if (midnight := re.sub(r"(?<=[ T])24(?=:00)", "00", text)) != text:
        return (read := _date(midnight)) and read + timedelta(days=1)
    try:
        read = datetime.fromisoformat(text)
    except ValueError:
        if len(text) > 60 or re.fullmatch(r"\d*\.?\d*", text):
            return None
        try:
            with warnings.catch_warnings(action="ignore"):  # Of a time zone's name, which is not used.
                read = parser.parse(text, default=datetime(1, 1, 1))
            read.utcoffset()
        except (ValueError, ArithmeticError):
            return None
    return read if read.year in _YEARS else None

"""The report: one page, with nothing to fetch. Only its search and its print button need the script."""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from pathlib import PurePath
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from ondemand_agent.tables.reading.periods import Period
from ondemand_agent.tables.run import Results
from ondemand_agent.tables.words import counted, folded, shown
from ondemand_agent.tables.writing.concerns import Concerns
from ondemand_agent.tables.writing.gains import gains, spelled_out
from ondemand_agent.tables.writing.listing import headline, listing
from ondemand_agent.tables.writing.panels import lead_panel, panels
from ondemand_agent.tables.writing.schedule import schedule

_INLINE = 6  # With more items, each opens over the page, and the browser lays out none until then.
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d)?|\b\d\d? [A-Z][a-z]{2}\b")
_LONG_WORD = re.compile(r"\S{21}")


def _prose(text: str) -> Markup:
    """With its dates kept whole, which a browser would break."""
    return Markup(_DATE.sub(r"<time>\g<0></time>", str(escape(text))))


TEMPLATES = Environment(
    loader=PackageLoader("ondemand_agent.tables.writing"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"shown": shown, "counted": counted, "prose": _prose}
TEMPLATES.tests["unbreakable"] = _LONG_WORD.search


def report(results: Results) -> str:
    layout, verdict, script = results.layout, results.verdict, TEMPLATES.get_template("report.js").render()
    items = sorted(results.items, key=lambda item: _natural(item.name))
    concerns = Concerns(results, items)
    lists = [] if verdict else listing(results, items)
    dates: Sequence[pd.Timestamp] = results.frame[layout.roles.settings.date].tolist()
    dates = [row.line.date for own in lists if not own.is_apart for row in own.rows if row.line] or dates
    return TEMPLATES.get_template("report.html").render(
        source=PurePath(layout.source).name,
        span=_span(layout.period, min(dates), max(dates)),
        title_of=lambda date: _span(layout.period, date, date),
        period=layout.period,
        roles=layout.roles,
        spelled_out=partial(spelled_out, layout.period),
        items=items,
        is_inline=len(items) <= _INLINE,
        concerns=concerns,
        lists=lists,
        verdict=verdict,
        totals=results.totals,
        gains=gains(results, items),
        lead=lead_panel(layout, verdict.comparisons[0]) if verdict and verdict.comparisons else None,
        panels=partial(panels, layout),
        headline=partial(headline, layout),
        schedule=partial(schedule, layout),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _natural(name: str) -> list[Any]:
    """Éclair comes before Spelt, and Roll 2 before Roll 10."""
    plain = "".join(sign for sign in unicodedata.normalize("NFKD", folded(name)) if not unicodedata.combining(sign))
    parts = enumerate(re.split(r"([0-9]+)", plain))
    return [(len(part.lstrip("0")), part.lstrip("0")) if place % 2 else part for place, part in parts]


def _span(period: Period, first: pd.Timestamp, last: pd.Timestamp) -> str:
    start, end = (f"{date:%B %Y}" if period.months else f"{date.day} {date:%B %Y}" for date in (first, last))
    is_named = period.has_weekdays or period.months == 1
    lead = "" if is_named else f"the {period.noun}{'s' * (start != end)} of "
    if start != end:
        return f"{lead}{start.removesuffix(f' {last.year}')} to {end}"
    hours = " to ".join(dict.fromkeys(f"{date:%H:%M}" for date in (first, last)))
    return f"{lead}{f'{first:%A} ' * period.has_weekdays}{start}{f', {hours}' * period.has_hours}"

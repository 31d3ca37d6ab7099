"""The report: one page, with no script and nothing to fetch."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from ondemand_agent.tables.deciding.reasons import Driver
from ondemand_agent.tables.deciding.result import Details, ItemResult
from ondemand_agent.tables.deciding.verdict import RIVALS, Comparison
from ondemand_agent.tables.reading.periods import Period
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.run import Results
from ondemand_agent.tables.words import counted, shown
from ondemand_agent.tables.writing.charts import Chart, curve_chart, lead_chart, recent_chart
from ondemand_agent.tables.writing.display import KINDS, Line, written

TEMPLATES = Environment(
    loader=PackageLoader("ondemand_agent.tables.writing"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"shown": shown, "counted": counted}


class Panel(NamedTuple):
    title: str
    caption: str
    chart: Chart | None = None
    drivers: Sequence[Driver] = ()


def report(results: Results) -> str:
    layout, verdict, settings = results.layout, results.verdict, results.layout.roles.settings
    items = [item for item in results.items if item.details]
    # A replay shows each item's last advice.
    counts = [len(item.rows) for item in results.items if item.rows is not None]
    rows = results.frame.iloc[pd.Series(counts).cumsum() - 1] if verdict else results.frame
    lines = iter(Line.of(layout, row) for row in rows.to_dict("records"))
    by_item = [[next(lines) for _ in range(1 if verdict else count)] for count in counts]
    dates = results.frame[settings.date]
    return TEMPLATES.get_template("report.html").render(
        source=PurePath(layout.source).name,
        span=_span(layout.period, dates.min(), dates.max()),
        has_dates=bool(verdict) or dates.nunique() > 1,
        date_text=partial(date_text, layout.period, weekday=True),
        noun=layout.period.noun,
        settings=settings,
        objective=layout.roles.objective.text,
        kinds=KINDS,
        by_item=by_item,
        sections=((item.name, _panels(layout, item)) for item in items),
        results=results,
        verdict=verdict,
        lead=verdict and verdict.comparisons and _lead(layout, verdict.comparisons[0]),
    )


def date_text(period: Period, date: pd.Timestamp, weekday: bool = False) -> str:
    day = f"{date:%b %Y}" if period.months else f"{f'{date:%a} ' * weekday}{date.day} {date:%b}"
    return f"{day}, {date:%H:%M}" if period.has_hours else day


def _span(period: Period, first: pd.Timestamp, last: pd.Timestamp) -> str:
    start, end = (f"{date:%B %Y}" if period.months else f"{date.day} {date:%B %Y}" for date in (first, last))
    if start != end:
        return f"{start.removesuffix(f' {last.year}')} to {end}"
    hours = " to ".join(dict.fromkeys(f"{date:%H:%M}" for date in (first, last)))
    return f"{f'{first:%A} ' * period.has_weekdays}{start}{f', {hours}' * period.has_hours}"


def _panels(layout: Layout, item: ItemResult) -> Iterator[Panel]:
    roles, period, details = layout.roles, layout.period, item.details
    assert details is not None
    when = date_text(period, details.date, weekday=True)
    for name, recent in details.recent.items():
        caption = "The dark line is your record. The forecast is green, with the range that should hold 9 times in 10."
        chart = recent_chart(recent, partial(date_text, period))
        yield Panel(f"{roles.spelling[name]}, lately and ahead", caption, chart)
    yield from (_curve(layout, details, name) for name, (values, _) in details.curves.items() if len(values) > 1)
    for name, drivers in details.drivers.items():
        caption = f"On {when}, against an ordinary {period.noun}." if drivers else "Nothing stands out."
        yield Panel(f"What moves {roles.spelling[name]}", caption, drivers=drivers)
    if item.scores is not None:
        comparisons = (Comparison.of(item.scores, policy, roles.sign) for policy in RIVALS)
        if comparison := next(filter(None, comparisons), None):
            yield _lead(layout, comparison)._replace(caption=comparison.sentence(layout.period.noun))


def _curve(layout: Layout, details: Details, name: str) -> Panel:
    roles, when = layout.roles, date_text(layout.period, details.date, weekday=True)
    decision, advised = roles.decisions[name], details.decisions[name]
    span = f"over {counted(details.depth, layout.period.noun)} from {when}" if details.depth > 1 else f"on {when}"
    caption = f"The result to expect {span}. The dot is the advice, {written(decision.choices.get(advised, advised))}."
    chart = curve_chart(
        *details.curves[name], advised, details.ranges[name], decision.choices if decision.words else {}
    )
    caption += "" if decision.words else " The band is nearly as good."
    return Panel(f"{roles.spelling[name]}, and the result", caption, chart)


def _lead(layout: Layout, comparison: Comparison) -> Panel:
    chart = lead_chart(comparison.lead, partial(date_text, layout.period))
    return Panel(
        f"The lead over {comparison.rival}", "Added up from the start. Above zero, the advice is ahead.", chart
    )

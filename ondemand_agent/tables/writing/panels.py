"""An item's charts, each with its title and its caption."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from ondemand_agent.tables.deciding.leftover import valued_stock
from ondemand_agent.tables.deciding.reasons import Driver
from ondemand_agent.tables.deciding.result import Details, ItemResult
from ondemand_agent.tables.deciding.verdict import RIVALS, Comparison
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.words import counted, shown
from ondemand_agent.tables.writing.charts import Chart, curve_chart, lead_chart, recent_chart
from ondemand_agent.tables.writing.display import written

_BAND = " The band should hold 9 times in 10."
_PAST = 3  # A chart with a plan shows so many times its length of the record.


class Panel(NamedTuple):
    title: str
    caption: str
    chart: Chart | None = None
    drivers: Sequence[Driver] = ()


def panels(layout: Layout, item: ItemResult) -> Iterator[Panel]:
    roles, details = layout.roles, item.details
    if details is None or item.rows is None:
        return
    if item.scores is not None:
        comparisons = (Comparison.of(item.scores, policy, roles.sign) for policy in RIVALS)
        if comparison := next(filter(None, comparisons), None):
            yield lead_panel(layout, comparison)._replace(caption=comparison.sentence(layout.period.noun))
        for name in (name for name, decision in roles.decisions.items() if not decision.words):
            advised = item.rows.set_index(roles.settings.date)[roles.spelling[name]]
            frame = details.recent[name].assign(mean=advised)
            yield _over_time(layout, roles.spelling[name], frame, "The advice is green.")
        for name in roles.outcomes:
            yield _over_time(layout, roles.spelling[name], details.recent[name], "The forecast is green.")
        return
    for name in [*roles.states, *roles.outcomes]:
        title = f"{roles.spelling[name]}, lately and ahead"
        yield _over_time(layout, title, _with_plan(layout, details, name), "What to expect is green.")
    yield from (_curve(layout, details, name) for name, (values, _) in details.curves.items() if len(values) > 1)
    for name, drivers in details.drivers.items():
        if drivers:
            spelled, average = roles.spelling[name], shown(details.ordinary[name])
            caption = f"For {layout.period.label(details.date)}, against its average of {average}."
            yield Panel(f"What moves {spelled}", caption, drivers=drivers)


def lead_panel(layout: Layout, comparison: Comparison) -> Panel:
    chart = lead_chart(comparison.lead, partial(layout.period.label, brief=True))
    caption = "Added up from the start. Above zero, the advice is ahead."
    return Panel(f"The lead over {comparison.rival}", caption, chart)


def _with_plan(layout: Layout, details: Details, name: str) -> pd.DataFrame:
    recent, projection = details.recent[name], details.projection
    if projection is None or not layout.roles.has_state:
        return recent
    ahead = pd.DataFrame(projection.bands[name], projection.dates, ["mean", "low", "high"])[projection.open]
    return pd.concat([recent[recent.index < projection.dates[0]].tail(_PAST * len(ahead)), ahead])


def _over_time(layout: Layout, title: str, frame: pd.DataFrame, caption: str) -> Panel:
    chart = recent_chart(frame, partial(layout.period.label, brief=True))
    record = "The dark line is your record. " * chart.draws("recorded")
    return Panel(title, record + caption * chart.draws("forecast") + _BAND * chart.draws("band"), chart)


def _curve(layout: Layout, details: Details, name: str) -> Panel:
    roles, when = layout.roles, layout.period.label(details.date)
    decision, advised = roles.decisions[name], details.decisions[name]
    words = decision.choices if decision.words else {}
    chart = curve_chart(*details.curves[name], advised, details.ranges[name], words)
    span = f"over {counted(details.depth, layout.period.noun)} from {when}" if details.depth > 1 else f"for {when}"
    caption = f"The result to expect {span}."
    caption += " Stock that is left counts at nearly its cost." * bool(details.depth > 1 and valued_stock(roles))
    caption += f" The dot is the advice, {written(layout, name, [advised])[0]}." * chart.draws("advised")
    caption += " The band is nearly as good." * chart.draws("band")
    caption += " Your service level comes before the result." * bool(roles.service_levels)
    return Panel(f"{roles.spelling[name]}, and the result", caption, chart)

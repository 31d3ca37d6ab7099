"""What needs attention, gathered by what it is, with the items that it concerns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ondemand_agent.tables.deciding.result import ItemResult
from ondemand_agent.tables.errors import rows_text
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.run import Results

_LIKELY = 1 / 3  # The chance of a sell-out from which it is told.


class Concerns:
    """Items go by their place among the report's. `urgent` and `notes` have the items that each text is about."""

    def __init__(self, results: Results, items: Sequence[ItemResult]) -> None:
        self.errors = {place: item.error for place, item in enumerate(items) if item.error}
        reasons = [[] if results.verdict else [*dict.fromkeys(_reasons(results.layout, item))] for item in items]
        advised = [own for own, item in zip(reasons, items, strict=True) if item.rows is not None]
        # What holds for every item marks none of them out.
        self.common = [text for text in advised[0] if all(text in own for own in advised)]
        self.common *= len(advised) > 1 or len(items) == 1
        self.of_item = [[text for text in own if text not in self.common] for own in reasons]
        self.urgent, self.notes = defaultdict[str, list[int]](list), defaultdict[str, list[tuple[int, str]]](list)
        totals = tuple(map(str, results.totals))  # They have a place of their own.
        self.table_notes = [str(note) for note in results.table_notes if not note.text.endswith(totals)]
        for place, item in enumerate(items):
            for text in self.of_item[place]:
                self.urgent[text].append(place)
            for text, rows in item.notes:
                if text.removesuffix(".") not in reasons[place]:
                    self.notes[text].append((place, rows_text(rows) if len(rows) else ""))
        self.count = len(self.errors) + sum(map(bool, self.of_item))


def _reasons(layout: Layout, item: ItemResult) -> Iterator[str]:
    if item.rows is None:
        return
    for texts in item.rows["attention"]:
        yield from filter(None, texts.split("; "))
    if item.details and (projection := item.details.projection) is not None:
        # Later orders can still prevent a later one.
        last = projection.dates.get_loc(item.rows[layout.roles.settings.date].iloc[-1])
        end, period = last + max(item.details.leads.values(), default=0) + 1, layout.period
        for chances in projection.short.values():
            for date in projection.dates[:end][chances[:end] >= _LIKELY][:1]:
                yield f"it may sell out {'on' if period.has_weekdays else 'in'} {period.label(date)}"

"""Work on every item: in parallel, and in step wherever a budget ties them."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from tqdm import tqdm

from ondemand_agent.tables import limits
from ondemand_agent.tables.deciding.menu import Menu
from ondemand_agent.tables.deciding.result import ItemResult
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.rows import Item, Layout, Rows
from ondemand_agent.tables.together.sharing import Total, share

Steps = Generator[Menu, int, ItemResult]  # An item's work stops at each menu, to be told its option.
Work = Callable[[Layout, Item], Steps]


@dataclass
class Crew:
    rows: Rows
    jobs: int | None
    totals: list[Total] = field(default_factory=list)

    def each(self, task: Callable[..., Any], items: Iterable[Item], *others: Iterable[Any]) -> list[Any]:
        """`task(layout, item, other, ...)` for each item."""
        calls = (delayed(task)(self.rows.layout_of(own[0]), *own) for own in zip(items, *others, strict=True))
        streams = get_active_backend()[0].supports_return_generator
        done = Parallel(self.jobs, return_as="generator" if streams else "list")(calls)
        return list(tqdm(done, total=len(self.rows), unit="item", disable=None, leave=False))

    def finish(self, work: Work, items: Callable[[], Iterator[Item]], linked: bool) -> list[ItemResult]:
        """With `linked`, what an item gets in one period changes its menu for the next."""
        choices: list[list[int]] = [[] for _ in range(len(self.rows))]
        if self.rows.layout.roles.budgets:
            if linked:
                return self._in_step(work, list(items()))
            offers, menus = self.each(partial(_offers, work), items()), defaultdict[pd.Timestamp, dict[int, Menu]](dict)
            for index, (_, own) in enumerate(offers):
                for menu in own:
                    menus[menu.date][index] = menu
            names = [result.name for result, _ in offers]
            for date in sorted(menus):
                for index, choice in self._share(names, menus[date]).items():
                    choices[index].append(choice)
            if not any(map(any, choices)):
                return [result for result, _ in offers]
        return self.each(partial(_result, work), items(), choices)

    def _in_step(self, work: Work, items: Sequence[Item]) -> list[ItemResult]:
        """All items' agents are held at once, and so in this process."""
        subject, remedy = "A total over several periods of stock or max_change", "Advise one period at a time."
        limits.check(len(items), limits.ITEMS_IN_STEP, subject, "items", remedy)
        names, steps = [item.name for item in items], [_guarded(work, self.rows.layout_of(own), own) for own in items]
        states = [_resumed(own, None) for own in steps]
        while waiting := {index: menu for index, menu in enumerate(states) if isinstance(menu, Menu)}:
            date = min(menu.date for menu in waiting.values())
            for index, choice in self._share(names, {i: own for i, own in waiting.items() if own.date == date}).items():
                states[index] = _resumed(steps[index], choice)
        return [state for state in states if isinstance(state, ItemResult)]

    def _share(self, names: Sequence[str], menus: dict[int, Menu]) -> dict[int, int]:
        choices, totals = share(self.rows.layout, [names[index] for index in menus], list(menus.values()))
        self.totals += totals
        return dict(zip(menus, choices, strict=True))


def _offers(work: Work, layout: Layout, item: Item, choices: Sequence[int] = ()) -> tuple[ItemResult, list[Menu]]:
    """An item's result and its menus, if it gets these `choices`, and after them what it would do alone."""
    steps, menus, answers = _guarded(work, layout, item), [], iter(choices)
    state = _resumed(steps, None)
    while isinstance(state, Menu):
        menus.append(state)
        state = _resumed(steps, next(answers, 0))
    return state, menus


def _result(work: Work, layout: Layout, item: Item, choices: Sequence[int]) -> ItemResult:
    return _offers(work, layout, item, choices)[0]


def _resumed(steps: Steps, choice: Any) -> Menu | ItemResult:
    try:
        return steps.send(choice)
    except StopIteration as end:
        return end.value


def _guarded(work: Work, layout: Layout, item: Item) -> Steps:
    """One item's failure does not cost the others their advice."""
    try:
        return ItemResult(item.key, error=item.fault) if item.fault else (yield from work(layout, item))
    except TableError as error:
        return ItemResult(item.key, error=str(error))
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        return ItemResult(item.key, error=f"The model could not use its rows ({fault}). Check them for extreme values.")

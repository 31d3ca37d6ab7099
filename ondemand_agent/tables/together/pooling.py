"""The items with their priors, from one pass over them all."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ondemand_agent.tables.reading.rows import Item
from ondemand_agent.tables.together.crew import Crew
from ondemand_agent.tables.together.evidence import evidence_of
from ondemand_agent.tables.together.hierarchy import priors
from ondemand_agent.tables.words import canonical

_GROWTH = 1.2  # Of the table's periods, at which a replay pools again.


def pooled(crew: Crew, start: int | None) -> Callable[[], Iterator[Item]]:
    """For advice, from all rows. For a replay from the table's period `start`, now and then from the rows before."""
    rows = crew.rows
    if len(rows) < 2 or not rows.layout.roles.outcomes or not rows.layout.roles.settings.together:
        return rows.__iter__
    cuts = [pd.Timestamp.max] if start is None else list(rows.dates[_places(len(rows.dates), start)])
    evidence = crew.each(partial(evidence_of, cuts=cuts), rows)
    words = [{column: canonical(word) or None for column, word in item.words.items()} for item in rows]
    fitted = {
        (pd.Timestamp.min if start is None else cut, name): priors([own[index].get(name) for own in evidence], words)
        for index, cut in enumerate(cuts)
        for name in rows.layout.roles.outcomes
    }
    return lambda: (replace(item, priors={k: own[i] for k, own in fitted.items()}) for i, item in enumerate(rows))


def _places(count: int, start: int) -> list[int]:
    """They do not depend on how many periods follow."""
    places = np.unique(np.ceil(_GROWTH ** np.arange(np.log(count) / np.log(_GROWTH) + 1))).astype(int)
    return places[(places >= places[places <= start].max(initial=0)) & (places < count)].tolist()

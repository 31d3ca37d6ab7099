"""The output's rows as a person reads them, in a terminal or in the report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from tabulate import tabulate

from ondemand_agent.tables.deciding.verdict import Verdict
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.words import alike, exact, shown

KINDS = {"best": "best", "trial": "a trial, to learn from", "baseline": "your usual rule"}


class Figure(NamedTuple):
    name: str
    value: str
    spread: str  # A range about it, if there is one.


class Line(NamedTuple):
    date: pd.Timestamp
    item: str
    decisions: list[Figure]
    forecasts: list[Figure]  # The last is the objective's.
    kind: str
    why: str
    attention: str

    @classmethod
    def of(cls, layout: Layout, row: Mapping[str, Any]) -> "Line":
        settings = layout.roles.settings

        def decision(name: str) -> Figure:
            value, low, high = (written(row[name + end]) for end in ("", "_low", "_high"))
            return Figure(name, value, f"{low} to {high}" * (low != high))

        def forecast(name: str) -> Figure:
            mean, low, high = alike([row[f"{name}_{part}"] for part in ("mean", "low", "high")])
            return Figure(name, mean, f"{low} to {high}" * (low != high))

        item = " / ".join(str(row[name]) for name in settings.item)
        forecasts = list(map(forecast, [*settings.learn, "objective"]))
        words = row["kind"], row["why"], row["attention"]
        return cls(row[settings.date], item, list(map(decision, settings.decide)), forecasts, *words)


def written(value: float | str) -> str:
    return value if isinstance(value, str) else exact(value)


def printable(text: str) -> str:
    """Text from a cell, without the characters that would command a terminal."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


def rows_text(layout: Layout, frame: pd.DataFrame) -> str:
    settings = layout.roles.settings
    header = [settings.date, *[" / ".join(settings.item)] * bool(settings.item)]
    header += [title for name in settings.decide for title in (name, "nearly as good")]
    header += [f"{name} (90% range)" for name in [*settings.learn, "objective"]]
    words = ["kind", "why", *["attention"] * any(frame["attention"])]
    rows = []
    for line in (Line.of(layout, row) for row in frame.to_dict("records")):
        cells = [layout.period.text(line.date), *[line.item] * bool(settings.item)]
        cells += [text for figure in line.decisions for text in figure[1:]]
        cells += [f"{figure.value} ({figure.spread})".removesuffix(" ()") for figure in line.forecasts]
        rows.append(list(map(printable, [*cells, *(getattr(line, word) for word in words)])))
    return tabulate(rows, [*header, *words], disable_numparse=True)


def verdict_text(layout: Layout, verdict: Verdict) -> str:
    noun = layout.period.noun
    rows = [
        [
            own.rival,
            f"{own.periods:,}",
            shown(own.advice, digits=4),
            shown(own.theirs, digits=4),
            shown(own.gain, "+"),
            shown(own.standard_error, digits=2),
        ]
        for own in verdict.comparisons
    ]
    header = [f"objective per {noun}, against", f"{noun}s", "advice", "theirs", "gain", "standard error"]
    table = [tabulate(rows, header, disable_numparse=True), ""] if rows else []
    return "\n".join([*table, *verdict.sentences])

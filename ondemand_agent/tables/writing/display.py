"""The output's rows as a person reads them, in a terminal or in the report."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd
from tabulate import tabulate

from ondemand_agent.tables.deciding.verdict import Verdict
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.words import alike, folded, shown, together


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


def lines(layout: Layout, frame: pd.DataFrame) -> Iterator[Line]:
    settings = layout.roles.settings
    decisions = []
    for name in settings.decide:
        texts = written(layout, folded(name), frame[[name, f"{name}_low", f"{name}_high"]].to_numpy().ravel().tolist())
        decisions.append([_figure(name, *texts[at : at + 3]) for at in range(0, len(texts), 3)])
    for row, *own in zip(frame.to_dict("records"), *decisions, strict=True):
        item = " / ".join(str(row[name]) for name in settings.item)
        forecasts = [
            forecast(name, [row[f"{name}_{part}"] for part in ("mean", "low", "high")])
            for name in [*settings.learn, "objective"]
        ]
        yield Line(row[settings.date], item, own, forecasts, row["kind"], row["why"], row["attention"])


def forecast(name: str, interval: Sequence[float]) -> Figure:
    return _figure(name, *alike(interval))


def written(layout: Layout, name: str, values: Sequence[Any]) -> list[str]:
    """Values of a column, by its folded name, that are read together."""
    decision = layout.roles.decisions.get(name)
    if words := decision.choices if decision and decision.words else layout.words.get(name):
        return [value if isinstance(value, str) else str(words.get(value, "")) for value in values]
    return together(values, is_money=name in dict(layout.roles.prices))


def _figure(name: str, value: str, low: str, high: str) -> Figure:
    return Figure(name, value, f"{low} to {high}" * (low != high))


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
    for line in lines(layout, frame):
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
    header = [f"objective per {noun}, against", f"{noun}s", "advice", "without it", "gain", "standard error"]
    table = [tabulate(rows, header, disable_numparse=True), ""] if rows else []
    return "\n".join([*table, *verdict.sentences])

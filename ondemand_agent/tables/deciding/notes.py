"""What the keeper of the table should know about an item's rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from ondemand_agent.tables.deciding.attention import odd_text
from ondemand_agent.tables.deciding.bounds import SURE_AFTER
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.errors import Note
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref
from ondemand_agent.tables.words import counted, exact

_TOGETHER = 0.4  # The correlation from which a decision is said to have moved with a column.
_CLEAR = 3  # And how many standard errors from 0 it must be.


def record_notes(record: Timeline) -> list[Note]:
    return [*_typos(record), *_gaps(record.typed), *_estimates(record), *_caps(record), *_levers(record)]


def future_notes(record: Timeline, periods: Sequence[int]) -> Iterator[Note]:
    """On the blanks that were filled in, in the periods that were forecast."""
    for name in record.roles.given:
        blank = [now for now in periods if np.isnan(record.recorded[name][now]) and name not in record.roles.items]
        if blank and not np.isnan(value := record.values[name][blank[0]]):
            text, date = record.layout.words.get(name, {}).get(value, exact(value)), _date(record, blank[0])
            spelled = record.roles.spelling[name]
            yield Note(f"{spelled} is not filled in for {date}, and is taken as {text}.", _rows(record, blank))


def _typos(record: Timeline) -> Iterator[Note]:
    for odd in record.odd:
        fate = "Check it" if odd.name in record.roles.decisions else "It counts for little"
        fate = "It is left out" if odd in record.wild else fate
        yield Note(f"{odd_text(record, odd)}. {fate}, in case it is a typo.", _rows(record, [odd.period]))


def _gaps(record: Timeline) -> Iterator[Note]:
    noun = record.layout.period.noun
    missing = np.flatnonzero((record.open & (record.rows == 0))[: record.last])
    if len(missing):
        filled = np.flatnonzero(record.rows)
        after = filled[np.unique(np.searchsorted(filled, missing))]
        dates = " to ".join(dict.fromkeys(_date(record, now) for now in missing[[0, -1]]))
        yield Note(
            f"a gap comes before. There is no row for {counted(len(missing), noun)} ({dates}).", _rows(record, after)
        )
    for name in [*record.roles.outcomes, *record.roles.given]:
        if blank := _rows(record, np.flatnonzero(np.isnan(record.recorded[name][: record.future]))):
            yield Note(f"{record.roles.spelling[name]} is blank, and counts as not recorded.", blank)


def _estimates(record: Timeline) -> Iterator[Note]:
    """On a computed state that has rested on estimates since it was last recorded."""
    roles = record.roles
    for name in (name for name in roles.computed if name in roles.lags):
        counted_at = np.flatnonzero(~np.isnan(record.recorded[name][: record.future])).max(initial=0)
        since = np.flatnonzero(record.open[: record.future])
        since = since[since > counted_at]
        for source in sorted({ref.name for ref in roles.behind([Ref(name)])} & {*roles.decisions, *roles.outcomes}):
            if len(blank := since[np.isnan(record.recorded[source][since])]):
                state, spelled = roles.spelling[name], roles.spelling[source]
                text = f"{state} rests on an estimate of {spelled} for {_date(record, blank[0])}"
                more = f" and {counted(len(blank) - 1, 'more ' + record.layout.period.noun)}" * (len(blank) > 1)
                yield Note(f"{text}{more}. Record {state} in a later row to set it right.", _rows(record, blank))


def _caps(record: Timeline) -> Iterator[Note]:
    for name, outcome in record.roles.outcomes.items():
        if outcome.cap:
            spelled, values, caps = record.roles.spelling[name], record.recorded[name], record.caps[name]
            if rows := _rows(record, np.flatnonzero(~np.isnan(values) & np.isinf(record.typed.caps[name]))):
                yield Note(f"{outcome.cap.text} is not recorded, so {spelled} is taken as not held back by it.", rows)
            wild = np.isin(np.arange(len(caps)), [odd.period for odd in record.wild])
            values, caps = record.typed.recorded[name], np.where(wild, record.typed.caps[name], caps)
            if rows := _rows(record, np.flatnonzero((values > caps) & ~np.isclose(values, caps))):
                yield Note(f"{spelled} is more than {outcome.cap.text}, which should be its most. Check both.", rows)


def _levers(record: Timeline) -> Iterator[Note]:
    roles, past = record.roles, np.flatnonzero(record.seen & record.has_levers)
    past = np.setdiff1d(past, [odd.period for odd in record.wild]).astype(int)
    for name in roles.levers:
        spelled, values = roles.spelling[name], record.recorded[name][past]
        if not len(values):
            yield Note(f"{spelled} is not recorded, so its effect is unknown. Write down what was decided.")
        elif not np.ptp(values):
            yield Note(f"{spelled} has never varied, so its effect is unknown until it does.", _rows(record, past))
        elif len(values) >= SURE_AFTER:
            yield from _confounders(record, name, past)


def _confounders(record: Timeline, lever: str, past: Array) -> Iterator[Note]:
    roles = record.roles
    for name, outcome in roles.outcomes.items():
        listed = {ref.name for ref in roles.behind(outcome.inputs, caps=False)}
        for given in (given for given in roles.given if lever in listed and given not in listed):
            pair = np.array([record.recorded[lever][past], record.recorded[given][past]])
            pair = pair[:, ~np.isnan(pair[1])]
            if (
                pair.size
                and np.ptp(pair, axis=1).all()
                and abs(np.corrcoef(pair)[0, 1]) > max(_TOGETHER, _CLEAR / pair.shape[1] ** 0.5)
            ):
                decision, column, learned = (roles.spelling[own] for own in (lever, given, name))
                yield Note(
                    f"{decision} has moved together with {column}. If {column} also moves {learned}, add it to from "
                    f"under [learn.{learned}], or {decision} gets the credit.",
                    _rows(record, past[record.recorded[given][past] != np.median(pair[1])]),
                )


def _rows(record: Timeline, periods: Sequence[int] | Array) -> list[int]:
    return [int(row) for row in record.rows[periods] if row]


def _date(record: Timeline, now: int) -> str:
    return record.layout.period.text(record.dates[now])

"""A step's key as text, so that the same day is the same key however it was typed.

Journals hold this text, so the text of a key must never change.
"""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from numbers import Integral
from typing import Any

import numpy as np

_MOMENT = re.compile(
    r"(?P<clock>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?)(?P<fraction>(?<=:\d\d:\d\d)\.\d+)?(?P<zone>Z|[+-]\d\d:\d\d)?",
    re.ASCII,
)
_DATED = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?Z?)?", re.ASCII)  # As `key_text` spells it.
_SURROGATE = re.compile("[\ud800-\udfff]")  # No file can hold one.
_REMEDY = "Give a str, an int, or a date or time, such as '2024-03-01'. Nothing was recorded."


def key_text(key: Any) -> str:
    """The text under which the step with this key is kept."""
    if isinstance(key, float | np.floating | date | np.datetime64) and key != key:
        raise ValueError(f"key is missing: it is {key!r}. {_REMEDY}")
    if isinstance(key, Integral) and not isinstance(key, bool | np.timedelta64):
        return str(int(key))
    if isinstance(key, np.datetime64):
        key = str(np.datetime_as_string(key, unit="auto"))
    elif isinstance(key, date):
        key = key.isoformat()
    if not isinstance(key, str):
        raise TypeError(f"key cannot be {key!r:.80}, a {type(key).__name__}. {_REMEDY}")
    if not key.strip() or _SURROGATE.search(key):
        raise ValueError(f"key {key!r:.80} is blank or is not valid text. {_REMEDY}")
    return _moment_text(key) or str.__str__(key)


def latest_key(texts: Collection[Any]) -> str | None:
    """The latest of these keys' texts, if all of them are dates or times. One without a zone counts as UTC."""
    if not texts or not all(map(_DATED.fullmatch, texts)):
        return None
    return max(texts, key=lambda text: text.removesuffix("Z"))


def _moment_text(text: str) -> str | None:
    """The one spelling of an ISO 8601 time, or `None` for other text. Midnight, in any zone, is its day."""
    match = _MOMENT.fullmatch(text)
    if match is None:
        return None
    fraction = (match["fraction"] or "").rstrip("0").rstrip(".")  # Kept apart, as datetime drops nanoseconds.
    try:
        moment = datetime.fromisoformat(match["clock"] + (match["zone"] or ""))
        if moment.time() == time.min and not fraction:
            return moment.date().isoformat()
        if moment.tzinfo is None:
            return moment.isoformat() + fraction
        return f"{moment.astimezone(UTC).replace(tzinfo=None).isoformat()}{fraction}Z"
    except (ValueError, OverflowError):
        return None

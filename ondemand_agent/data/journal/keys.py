"""A step's key as text, so that the same day is the same key however it was typed.

Journals hold this text, so the text of a key must never change.
"""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from itertools import accumulate
from numbers import Integral
from typing import Any

import numpy as np

_MOMENT = re.compile(
    r"(?P<clock>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?)(?P<fraction>(?<=:\d\d:\d\d)\.\d+)?(?P<zone>Z|[+-]\d\d:\d\d)?",
    re.ASCII,
)
_DATED = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?Z?)?", re.ASCII)  # As `key_text` spells it.
_LAST_MIDNIGHT = "T12"  # In UTC, of the westernmost zone.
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


def key_order(texts: Sequence[Any]) -> list[int]:
    """The places of these keys: oldest first if all are dates or times, and else as they are.

    A time without a zone counts as UTC. Midnight has lost its zone, so among zoned times it follows those given before
    it, as far as any zone allows.
    """
    if not all(map(_DATED.fullmatch, texts)):
        return list(range(len(texts)))
    moments = [text.removesuffix("Z") for text in texts]
    if moments != list(texts):
        pairs = zip(moments, accumulate((text if "T" in text else "" for text in moments), max), strict=True)
        moments = [text if "T" in text else min(newest, text + _LAST_MIDNIGHT) for text, newest in pairs]
    return sorted(range(len(texts)), key=moments.__getitem__)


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

"""The settings file: its keys and their types. What they mean together is checked in `checks`."""

import datetime
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    ValidationError,
    model_validator,
)

from ondemand_agent.spelling import suggestion
from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError

FILL_IN = "FILL_IN"  # What `init` writes where the table cannot tell.
_TIME = "date's second column"
_PERIOD = re.compile(r"([1-9]\d{0,3})? ?(minute|min|hour|h|day|week|month|quarter|year)(?:s|ly)?")
_LONGER = {"min": (1, "minute"), "h": (1, "hour"), "quarter": (3, "month"), "year": (12, "month")}
HOLIDAYS = ("holiday", "before_holiday", "after_holiday")  # The columns that the key holidays adds.
Source = str | os.PathLike[str] | Mapping[str, Any]
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Value = Annotated[float | str, Field(union_mode="left_to_right")]  # So "12" is a number.


def _last_moment(value: Any) -> Any:
    """A day counts to its end, and a time as the wall clock shows it."""
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None)
    with suppress(ValueError):
        return datetime.datetime.combine(datetime.date.fromisoformat(str(value)), datetime.time(23, 59, 59))
    return value if value is None else datetime.datetime.fromisoformat(str(value)).replace(tzinfo=None)


def period_parts(text: str) -> tuple[int, str]:
    """So many minutes, hours, days, weeks or months."""
    match = _PERIOD.fullmatch(text.strip().lower().replace("daily", "day"))
    if not match:
        raise ValueError('Write "hour", "day", "week", "month", "quarter", "year" or a count such as "30 minutes"')
    size, unit = _LONGER.get(match[2], (1, match[2]))
    return int(match[1] or 1) * size, unit


def _period(text: str) -> str:
    period_parts(text)
    return text


def _plain(value: Any) -> Any:
    """With Python's own numbers and lists in place of numpy's and pandas'."""
    if isinstance(value, Mapping):
        return {key: _plain(own) for key, own in value.items()}
    if hasattr(type(value), "tolist"):
        return value.tolist()
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Decide(_Section):
    min: str | None = None
    max: str | None = None
    step: str | None = None
    choices: list[Value] | None = Field(None, min_length=2, max_length=limits.CATEGORIES)
    max_change: float | None = Field(None, gt=0)
    usual: str | None = None


class Learn(_Section):
    inputs: Names | None = Field(None, alias="from")
    at_most: str | None = None
    rises_with: Names = []
    falls_with: Names = []


class Reading(_Section):
    """What settles a file that could be read in several ways."""

    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    period: Annotated[str, AfterValidator(_period)] | None = None
    sheet: str | None = None


class Settings(Reading):
    table: Path | None = None
    date: str = "date"
    time: str | None = Field(None, validation_alias=_TIME)
    item: Names = []
    transactions: bool = False
    missing: Literal["zero", "unknown"] | None = None
    wide: str | None = None
    items: Annotated[Path | InstanceOf[pd.DataFrame] | None, Field(union_mode="left_to_right")] = None
    holidays: str | None = None
    given: Names = []
    known_ahead: Names = []
    blank: dict[str, Literal["zero", "unknown"]] = {}
    maximize: str | None = None
    minimize: str | None = None
    decide: dict[str, Decide] = {}
    learn: dict[str, Learn] = {}
    compute: dict[str, str] = {}
    start: dict[str, list[Value] | Value] = {}
    until: Annotated[datetime.datetime | None, BeforeValidator(_last_moment)] = None
    discount: float = Field(1.0, gt=0, le=1)
    require: Names = []
    risk: float = Field(0.05, gt=0, lt=1)
    trials: bool = True
    together: bool = True

    @model_validator(mode="before")
    @classmethod
    def _spelled_out(cls, values: dict[str, Any]) -> dict[str, Any]:
        if isinstance(date := values.get("date"), list) and len(date) in (1, 2):
            values = values | dict(zip(("date", _TIME), date, strict=False))
        return values | {"item": "item"} if values.get("wide") and not values.get("item") else values


def load(source: Source) -> Settings:
    """The settings in a file or a dict. A file's tables are relative to that file."""
    if isinstance(source, Mapping):
        return _checked(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"settings cannot be {source!r:.80}. Pass the path of a settings file, or a dict.")
    path = Path(source)
    if path.suffix.lower() in (".csv", ".xlsx"):
        raise TableError(f"This is a table, not its settings. Write those with: ondemand init {path}")
    try:
        limits.check(path.stat().st_size, limits.SETTINGS_BYTES, "The file", "bytes", "Name the settings file.")
        text = path.read_text(encoding="utf-8-sig")
        if lines := unfilled(text):
            raise TableError(lines)
        settings = _checked(tomllib.loads(text))
    except OSError as error:
        raise TableError(f"{error.strerror}. `ondemand init TABLE` writes a settings file.") from None
    except UnicodeDecodeError:
        raise TableError("The file is not in UTF-8. Save it again with that encoding.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        form = 'Write key = "text" or key = 0.5, with plain quotes, plain spaces and a decimal point.'
        raise TableError(f"{error}{f': {line!r:.100}' * bool(line)}. {form}") from None
    files = {key: path.parent / file for key in ("table", "items") if (file := getattr(settings, key))}
    return settings.model_copy(update=files)


def unfilled(text: str) -> str:
    """What the user has yet to fill in, line by line; or nothing."""
    lines = [f"  line {n}: {line}" for n, line in enumerate(text.splitlines(), 1) if FILL_IN in line.partition("#")[0]]
    return "\n".join([f"Put your own value in place of each {FILL_IN}:", *lines]) if lines else ""


def _checked(values: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(_plain(values))
    except ValidationError as error:
        raise TableError(_explained(error.errors()[0])) from None


def _explained(fault: Any) -> str:
    place = [str(part) for part in fault["loc"]]
    place = place[: 3 if place[0] in ("decide", "learn") else 2 if place[0] in ("compute", "start", "blank") else 1]
    key = ".".join(place)
    if len(place) > 1 and place[-1] in Settings.model_fields.keys() - {"time"}:
        return f"{place[-1]} stands under [{'.'.join(place[:-1])}]. Move it above the first [heading] of the file."
    if fault["type"] == "model_type":
        return f"{key} needs a heading with its column's name, as in [{place[0]}.NAME], and its keys below that."
    if fault["type"] != "extra_forbidden":
        return f"{key} cannot be {fault['input']!r:.80}. {fault['msg'].removeprefix('Value error, ')}."
    section = Settings if len(place) == 1 else Decide if place[0] == "decide" else Learn
    keys = [field.alias or name for name, field in section.model_fields.items() if name != "time"]
    return f"{key} is not a key. {suggestion(place[-1], keys)}The keys there are {', '.join(keys)}."

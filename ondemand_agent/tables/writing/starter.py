"""A first settings file, from a guess at each column's role."""

import json
import re
from pathlib import Path
from typing import Any

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.guess import Guess, Kind
from ondemand_agent.tables.writing.report import TEMPLATES


def write_settings(table: Path, kind: Kind | None) -> tuple[Path, Kind]:
    """Write them beside the table, and return their path and the kind of decision that they are for."""
    path, guess = table.with_suffix(".toml"), Guess(table, kind)
    templates = TEMPLATES.overlay()
    templates.filters = TEMPLATES.filters | {"quoted": _quoted, "key": _key, "term": _term}
    text = templates.get_template("settings.toml").render(table=table.name, guess=guess)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise TableError(
            f"{path} exists already, and is left as it is. To start afresh, rename or remove it."
        ) from None
    except OSError as error:
        raise TableError(
            f"{path} cannot be written: {error.strerror}. Move the table to a folder of your own."
        ) from None
    return path, guess.kind


def _quoted(value: Any) -> str:
    """JSON's strings and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _term(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in ("and", "or", "not") else f"`{name}`"

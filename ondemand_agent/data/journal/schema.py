"""The tables of a journal: making them, and checking that a file has them."""

import json
import sqlite3
import uuid
from pathlib import Path
from typing import Any

from ondemand_agent.data.experience import StepLayout
from ondemand_agent.data.journal import errors, spaces
from ondemand_agent.data.journal.entries import Stored

APPLICATION_ID = int.from_bytes(b"OnDm")
VERSION = 2  # The newest. A journal stays at 1 until its first gap, so that earlier releases can still open it.

_REFUSAL = "BEGIN SELECT RAISE(ABORT, 'Entries are final. Correct a step with observe(..., replace=True).'); END"
_ENTRIES = """CREATE TABLE entries (
        entry INTEGER PRIMARY KEY,
        step INTEGER NOT NULL,
        key TEXT,
        recorded_at TEXT NOT NULL,
        observation TEXT NOT NULL,
        action TEXT NOT NULL,
        reward {reward},
        next_observation TEXT NOT NULL,
        terminated INTEGER NOT NULL,
        checksum INTEGER NOT NULL
    )"""
_STATEMENTS = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    "PRAGMA user_version = 1",
    "CREATE TABLE about (name TEXT NOT NULL, value TEXT NOT NULL)",
    _ENTRIES.format(reward="REAL NOT NULL"),
    """CREATE VIEW steps AS
        SELECT step, key, recorded_at, observation, action, reward, next_observation, terminated FROM entries
        WHERE entry IN (SELECT max(entry) FROM entries GROUP BY step) ORDER BY step""",
    f"CREATE TRIGGER no_update BEFORE UPDATE ON entries {_REFUSAL}",
    f"CREATE TRIGGER no_delete BEFORE DELETE ON entries {_REFUSAL}",
)


def create(database: sqlite3.Connection, layout: StepLayout) -> None:
    described = {f"{part.role}_space": spaces.describe(part) for part in (layout.observation, layout.action)}
    about = {"id": uuid.uuid4().hex} | {name: json.dumps(space) for name, space in described.items()}
    for statement in _STATEMENTS:
        database.execute(statement)
    database.executemany("INSERT INTO about VALUES (?, ?)", about.items())


def allow_gaps(database: sqlite3.Connection) -> None:
    """Migrate to version 2 within the caller's transaction. SQLite drops a constraint only with its table."""
    if _pragma(database, "user_version") >= 2:
        return
    attached = database.execute("SELECT sql FROM sqlite_master WHERE tbl_name = 'entries' AND type != 'table'")
    for statement in (
        "CREATE TABLE entries_of_version_1 AS SELECT * FROM entries",
        "DROP TABLE entries",
        _ENTRIES.format(reward="REAL"),
        "INSERT INTO entries SELECT * FROM entries_of_version_1",
        "DROP TABLE entries_of_version_1",
        *(sql for (sql,) in attached.fetchall()),  # Our triggers, and any index of the user's.
        f"PRAGMA application_id = {APPLICATION_ID}",  # A restored dump has none.
        "PRAGMA user_version = 2",
    ):
        database.execute(statement)


def identify(database: sqlite3.Connection, path: Path) -> str:
    """The id of the journal, if it is one that this release reads. This takes the same time at any size."""
    application, version = _pragma(database, "application_id"), _pragma(database, "user_version")
    if application == version == 0 and _has_our_tables(database):  # An SQL dump keeps neither number.
        application, version = APPLICATION_ID, 1
    if application != APPLICATION_ID:
        raise errors.foreign(path)
    if version > VERSION:
        raise errors.newer(path, version, VERSION)
    if version < 1:
        raise errors.damaged(path, f"its format version is {version}")
    # SQLite notices whole pages that are missing, but reads a partial one as if it ended in zeros.
    if path.stat().st_size % _pragma(database, "page_size"):
        raise errors.damaged(path, "it ends in the middle of a page")
    return _about(database, path, "id")


def check_pages(database: sqlite3.Connection, path: Path) -> None:
    if (verdict := _pragma(database, "quick_check(1)")) != "ok":
        raise errors.damaged(path, " ".join(verdict.split()))


def check_spaces(database: sqlite3.Connection, path: Path, layout: StepLayout) -> None:
    differences: list[str] = []
    for part in (layout.observation, layout.action):
        text = _about(database, path, f"{part.role}_space")
        try:
            differences += spaces.differences(json.loads(text), part)
        except (KeyError, TypeError, ValueError):
            raise errors.damaged(path, f"its {part.role} space is unreadable") from None
    if differences:
        raise errors.other_spaces(path, differences)


def _has_our_tables(database: sqlite3.Connection) -> bool:
    def columns(table: str) -> tuple[str, ...]:
        return tuple(name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,)))

    return columns("about") == ("name", "value") and columns("entries") == Stored._fields


def _about(database: sqlite3.Connection, path: Path, name: str) -> str:
    found = database.execute("SELECT value FROM about WHERE name = ?", (name,)).fetchall()
    if not found:
        raise errors.damaged(path, f"its {name} is missing")
    return found[0][0]


def _pragma(database: sqlite3.Connection, name: str) -> Any:
    return database.execute(f"PRAGMA {name}").fetchall()[0][0]

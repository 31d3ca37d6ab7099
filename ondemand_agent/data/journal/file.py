"""A journal's file, which several processes may share.

SQLite does the locking and the atomic commits. It keeps its default rollback mode, since a write-ahead log would
hold steps outside the file and need a writable folder to be read. If another program turns that log on, each write
empties it into the file. Only SQLite may open the file: closing any other descriptor of it would release the locks of
this whole process.
"""

import os
import sqlite3
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ondemand_agent.data.experience import StepLayout
from ondemand_agent.data.journal import errors, schema
from ondemand_agent.data.journal.entries import Entry, Stored, decode, encode

LOCK_WAIT_SECONDS = 30.0

_COLUMNS = ", ".join(Stored._fields)
# By rowid, which `entry` is a name for: were that name damaged, the table would seem empty.
_SELECT = f"SELECT {_COLUMNS} FROM entries WHERE rowid >= ? ORDER BY rowid"
_INSERT = f"INSERT INTO entries ({_COLUMNS}) VALUES ({', '.join('?' * len(Stored._fields))})"

_Checked = tuple[Entry, int]  # An entry and its checksum.


class Journal:
    """An append-only list of entries. No connection outlives a call, so it can be copied, pickled and forked."""

    def __init__(self, path: str | os.PathLike[str], layout: StepLayout) -> None:
        self._path = _located(path)
        self._layout = layout
        self._known: list[_Checked] = []
        with self._transaction(create=True) as database:
            database.execute("PRAGMA page_count")  # A first read undoes a creation that was cut short.
            fresh = self._is_empty()
        if fresh:
            with self._transaction(write=True) as database:
                if self._is_empty():  # Unless another process got there first.
                    schema.create(database, layout)
        with self._transaction() as database:
            self._id = schema.identify(database, self._path)
            schema.check_pages(database, self._path)
            schema.check_spaces(database, self._path, layout)
        self.refresh()

    def entries(self, start: int) -> list[Entry]:
        """The entries known so far, but for the first `start`."""
        return [entry for entry, _ in self._known[start:]]

    def refresh(self) -> None:
        """Get to know the entries that others have added."""
        with self._transaction() as database:
            rows = self._unknown_rows(database)
        self._known += self._decoded(rows)  # With the lock released, as a long journal takes a while.

    def append(self, compose: Callable[[], Entry | None]) -> None:
        """Put what `compose` returns safely on disk. It is called with all entries known, and others locked out."""
        with self._transaction(write=True) as database:
            self._known += self._decoded(self._unknown_rows(database))
            if (entry := compose()) is not None:
                stored = encode(self._layout, entry, len(self._known) + 1, self._checksum)
                if np.isnan(entry.row).any():
                    schema.allow_gaps(database)
                database.execute(_INSERT, stored)
                self._commit(database, stored)
                self._known.append((entry, stored.checksum))
            database.commit()
            self._empty_log(database)

    def _commit(self, database: sqlite3.Connection, stored: Stored) -> None:
        """A disk may fail past the point of no return, as in the folder's sync. Only the file can then tell."""
        try:
            database.commit()
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_IOERR:
                raise
            # After a failed sync, a write-ahead log may hold a step that shows only once the log is recovered.
            uncertain = self._path.with_name(f"{self._path.name}-wal").exists()
            database.close()
            try:
                self.refresh()
            except (OSError, ValueError):
                raise errors.unknown_outcome(self._path, error) from error
            if any(checksum == stored.checksum for _, checksum in self._known[stored.entry - 1 : stored.entry]):
                raise errors.unsynced(self._path, error) from error
            if uncertain:
                raise errors.unknown_outcome(self._path, error) from error
            raise

    def _empty_log(self, database: sqlite3.Connection) -> None:
        """Move into the file what a write-ahead log holds. Without one this does nothing."""
        try:
            busy = database.execute("PRAGMA wal_checkpoint(FULL)").fetchall()[0][0]
        except sqlite3.Error as error:
            raise errors.unsynced(self._path, error) from error
        if busy:
            raise errors.left_in_log(self._path)

    @property
    def _checksum(self) -> int:
        return self._known[-1][1] if self._known else 0

    def _unknown_rows(self, database: sqlite3.Connection) -> list[Stored]:
        """The rows after the last known one, which must still be there for this to be the same journal."""
        database.execute("PRAGMA page_count")  # Takes the lock.
        if self._is_empty() or schema.identify(database, self._path) != self._id:
            raise errors.swapped(self._path)
        rows = [Stored(*row) for row in database.execute(_SELECT, (len(self._known),))]
        if self._known and (not rows or rows.pop(0).checksum != self._checksum):
            raise errors.swapped(self._path)
        return rows

    def _decoded(self, rows: list[Stored]) -> list[_Checked]:
        checked: list[_Checked] = []
        checksum = self._checksum
        for number, stored in enumerate(rows, len(self._known) + 1):
            if (entry := decode(self._layout, stored, checksum)) is None:
                raise errors.damaged(self._path, f"entry {number} is not as it was written")
            checksum = stored.checksum
            checked.append((entry, checksum))
        return checked

    def _is_empty(self) -> bool:
        # On some file systems SQLite gives a new file one byte. A file that had one before was refused already.
        return self._path.stat().st_size <= 1

    @contextmanager
    def _transaction(self, *, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection whose changes are committed if the block ends well, and otherwise dropped."""
        if not create and not self._path.exists():
            raise errors.deleted(self._path)
        # The superuser could write all the same, but whoever marked the file read-only meant it.
        if write and not self._path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
            raise errors.read_only(self._path)
        # Even a reader asks for write access, to undo a killed writer's half step. It settles for less.
        uri = f"{self._path.as_uri()}?mode={'rwc' if create else 'rw'}"
        try:
            with closing(sqlite3.connect(uri, timeout=LOCK_WAIT_SECONDS, isolation_level=None, uri=True)) as database:
                if write:
                    database.execute("PRAGMA synchronous = EXTRA")  # Syncs the folder too, which seals a commit.
                    database.execute("PRAGMA fullfsync = ON")  # On macOS a plain sync stops at the drive's cache.
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield database
                database.commit()
        except sqlite3.Error as error:
            raise errors.explained(self._path, error) from error
        except UnicodeDecodeError as error:  # SQLite's own message quoted the damaged text.
            raise errors.damaged(self._path, "its tables are unreadable") from error


def _located(name: str | os.PathLike[str]) -> Path:
    """The absolute path of a file that is, or can become, a journal."""
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"journal cannot be {name!r:.80}. Pass the path of a file, such as 'orders.journal', or None.")
    path = Path(os.path.realpath(Path(name).expanduser()))
    if path.is_dir():
        raise IsADirectoryError(f"The journal {path} is a folder. Pass the path of a file in it.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder of the journal {path} does not exist. Create it, or correct the path.")
    # SQLite would take a file of one byte for an empty one, and write over it.
    if path.exists() and (not path.is_file() or path.stat().st_size == 1):
        raise errors.foreign(path)
    return path

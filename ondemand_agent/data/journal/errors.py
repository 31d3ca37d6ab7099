"""What can be wrong with a journal's file, each with its remedy."""

import sqlite3
from pathlib import Path


def foreign(path: Path) -> ValueError:
    return ValueError(f"{path} is not a journal, and was left as it is. Pass the path of a journal, or of a new file.")


def damaged(path: Path, detail: object) -> ValueError:
    return ValueError(
        f"The journal {path} is damaged or was edited ({detail!s:.200}), and was left as it is. "
        "Restore it from a backup, or read what is left of it with SQLite and observe that into a new journal."
    )


def newer(path: Path, version: int, supported: int) -> ValueError:
    return ValueError(
        f"The journal {path} has format version {version}, and this release reads up to {supported}. "
        "Upgrade ondemand to open it."
    )


def other_spaces(path: Path, differences: list[str]) -> ValueError:
    return ValueError(
        f"The journal {path} was written for other spaces: {'; '.join(differences)}. "
        "Build the agent with the journal's spaces, or give it a new journal."
    )


def deleted(path: Path) -> FileNotFoundError:
    return FileNotFoundError(
        f"The journal {path} was deleted or moved while this agent was using it. Put it back, or build a new agent."
    )


def swapped(path: Path) -> OSError:
    return OSError(
        f"The journal {path} was swapped for another file, or an older copy, while this agent was using it. "
        "Put the right one back, or build a new agent to go on from this one."
    )


def read_only(path: Path) -> PermissionError:
    return PermissionError(
        f"The journal {path} cannot be written, so nothing was recorded. "
        "Make the file and its folder writable, or work on a copy."
    )


def unsynced(path: Path, error: sqlite3.Error) -> OSError:
    return OSError(
        f"The step was recorded in the journal {path}, but the disk then failed ({error}), so a power cut may yet "
        "undo it. Do not observe it again without a key. Check the disk."
    )


def unknown_outcome(path: Path, error: sqlite3.Error) -> OSError:
    return OSError(
        f"The disk of the journal {path} is full or failing ({error}), and the step may or may not be recorded. "
        "Free some space or check the disk. Then retry under the same key or, with none, look at agent.steps first."
    )


def left_in_log(path: Path) -> TimeoutError:
    return TimeoutError(
        f"The step was recorded, but a copy of the journal {path} would lack it: another program set the file to "
        f"WAL mode and is still using it, so the step is in {path.name}-wal. Do not observe it again without a key. "
        "Close that program before you copy the file."
    )


def explained(path: Path, error: sqlite3.Error) -> Exception:
    """SQLite's error as one that the user can act on."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)  # Text that does not decode has no code.
    if code == sqlite3.SQLITE_READONLY_DBMOVED:
        return swapped(path)
    if code == sqlite3.SQLITE_READONLY_ROLLBACK:
        return PermissionError(
            f"The journal {path} has a write that was cut short, and that only a writer can undo. "
            f"Build an agent on it once with write access, and keep {path.name}-journal beside it until then."
        )
    match code & 0xFF:  # The higher bits only refine it.
        case sqlite3.SQLITE_NOTADB:
            return foreign(path)
        case sqlite3.SQLITE_READONLY:
            return read_only(path)
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return PermissionError(
                f"The journal {path} cannot be opened or created ({error}). Check that this user may read and "
                "write both the file and its folder, and that the disk is not full."
            )
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return TimeoutError(
                f"The journal {path} stayed locked by another program, so nothing was recorded. "
                "Close that program, such as a database browser with an open transaction, and try again."
            )
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return OSError(
                f"The disk of the journal {path} is full or failing ({error}), so nothing was recorded. "
                "Free some space or check the disk, and try again."
            )
    return damaged(path, error)

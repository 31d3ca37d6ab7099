import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from ondemand_agent import OnDemandAgent
from ondemand_agent.data.journal import file

NOBODY = 65534
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


def agent_on(path):
    return OnDemandAgent(Box(0, 9, (1,)), Discrete(3), journal=path, seed=0)


def rewards(agent):
    return [step.reward for step in agent.steps]


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as folder:  # Unlike tmp_path, within the reach of another user.
        yield Path(folder).resolve() / "a.journal"


@pytest.fixture
def agent(path):
    agent = agent_on(path)
    agent.observe(1, 0, 1, 2)
    return agent


@contextmanager
def refused(path, error, message):
    """The block must raise an error that names the journal, and change nothing in its folder."""

    def contents():
        return {other: other.read_bytes() for other in path.parent.iterdir()}

    before = contents()
    with pytest.raises(error, match=message) as raised:
        yield
    assert str(path) in str(raised.value)
    assert contents() == before


def assert_goes_on(agent, path):
    assert rewards(agent) == [1]
    agent.observe(1, 0, 2, 2, key="retried")
    assert rewards(agent) == rewards(agent_on(path)) == [1, 2]


@contextmanager
def without_privileges():
    """Permissions do not bind the superuser, so become someone whom they do."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@contextmanager
def files_at_most(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_path_that_cannot_be_a_file_is_refused(path):
    with pytest.raises(FileNotFoundError, match=r"folder .* does not exist\. Create it"):
        agent_on(path / "a.journal")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        agent_on(path.parent)
    with pytest.raises(TypeError, match="journal cannot be True"):
        agent_on(True)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("content", [b"\n", b"day,sold\n", b"day,sold\n" * 999, bytes(4096)], ids=len)
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with refused(path, ValueError, "is not a journal"):
        agent_on(path)


@pytest.mark.parametrize(
    "script", ["CREATE TABLE entries (x); PRAGMA user_version = 1", "VACUUM", "PRAGMA journal_mode = WAL"]
)
def test_another_database_is_refused(path, script):
    run_sql(path, script)
    with refused(path, ValueError, "is not a journal"):
        agent_on(path)


def test_a_newer_version_is_refused(agent, path):
    run_sql(path, "PRAGMA user_version = 3; DROP TABLE about")
    with refused(path, ValueError, r"version 3, .* Upgrade"):
        agent_on(path)
    with refused(path, ValueError, r"version 3, .* Upgrade"):
        agent.observe(1, 0, 2, 2)


@pytest.mark.parametrize("end", [20, 100, 4096, 5000, 8192, -4096, -100, -1])
def test_a_truncated_journal_is_refused(agent, path, end):
    whole = path.read_bytes()
    path.write_bytes(whole[:end])
    with refused(path, ValueError, "is damaged|is not a journal"):
        agent_on(path)
    with refused(path, ValueError, "is damaged|is not a journal"):
        agent.observe(1, 0, 2, 2)
    path.write_bytes(whole)
    assert_goes_on(agent, path)


def test_a_flipped_bit_is_refused_or_harmless(agent, path):
    for key in range(3):
        agent.observe(key, 1, 0.1, 3, key=key)
    whole, steps = path.read_bytes(), agent.steps
    rng = np.random.default_rng(0)
    complaints = []
    for at in [whole.index(b"PRIMARY"), *rng.choice(np.flatnonzero(list(whole)), 300, replace=False)]:
        flipped = bytearray(whole)
        flipped[at] ^= 1 << int(rng.integers(8))
        path.write_bytes(flipped)
        try:
            np.testing.assert_equal(agent_on(path).steps, steps)
        except ValueError as error:
            complaints.append(str(error))
        assert path.read_bytes() == flipped
    assert len(complaints) > 100
    assert all(re.search("is damaged|not a journal|other spaces|format version", text) for text in complaints)


@pytest.mark.parametrize(
    "edit",
    ["UPDATE entries SET reward = 7", "UPDATE entries SET action = '2'", "DELETE FROM entries WHERE entry = 1"],
)
def test_an_edit_by_hand_is_stopped_or_else_noticed(agent, path, edit):
    agent.observe(1, 0, 2, 2)
    with pytest.raises(sqlite3.IntegrityError, match="replace=True"):
        run_sql(path, edit)
    run_sql(path, f"DROP TRIGGER no_update; DROP TRIGGER no_delete; {edit}")
    with refused(path, ValueError, r"entry 1 is not as it was written.* backup"):
        agent_on(path)


def test_a_file_marked_read_only_is_not_written_even_by_the_superuser(agent, path):
    path.chmod(0o444)
    with refused(path, PermissionError, "Make the file and its folder writable"):
        agent.observe(1, 0, 9, 2, key="retried")
    path.chmod(0o644)
    assert_goes_on(agent, path)


@posix_only
@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o464, 0o777), (0o666, 0o555), (0o444, 0o555)])
def test_a_journal_that_cannot_be_written_still_advises(agent, path, file_mode, folder_mode):
    action, expected = agent.act(2), agent.forecast(2, 1).reward.mean
    if os.geteuid() == 0:
        os.chown(path, NOBODY, NOBODY)
    path.chmod(file_mode)
    path.parent.chmod(folder_mode)
    with without_privileges():
        reader = agent_on(path)
        assert (reader.act(2), reader.forecast(2, 1).reward.mean) == (action, expected)
        with refused(path, PermissionError, "Make the file and its folder writable"):
            reader.observe(1, 0, 9, 2, key="retried")
    path.chmod(0o644)
    path.parent.chmod(0o700)
    assert_goes_on(reader, path)


@posix_only
def test_a_reader_is_told_of_a_write_that_was_cut_short(agent, path):
    cut = path.with_name("cut.journal")
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA cache_size = 1; BEGIN; CREATE TABLE spilled AS SELECT zeroblob(100000)")
        for suffix in ("", "-journal"):
            shutil.copy(f"{path}{suffix}", f"{cut}{suffix}")
    cut.chmod(0o444)
    path.parent.chmod(0o755)
    with without_privileges(), pytest.raises(PermissionError, match=r"cut short.* keep cut\.journal-journal"):
        agent_on(cut)
    cut.chmod(0o644)
    assert rewards(agent_on(cut)) == rewards(agent)


@posix_only
def test_a_journal_cannot_be_made_in_a_read_only_folder(path):
    path.parent.chmod(0o555)
    with without_privileges(), refused(path, PermissionError, "cannot be opened or created"):
        agent_on(path)


@pytest.mark.parametrize("room", [0, 5000, 16384], ids=["none", "half the undo log", "half the step"])
def test_a_write_that_does_not_fit_is_undone(agent, path, room):
    with refused(path, OSError, "is full or failing .* Free some space"), files_at_most(room):
        agent.observe(1, 0, 9, 2, key="long" * 5000)
    assert_goes_on(agent, path)


def test_a_disk_that_says_it_is_full(agent, path, monkeypatch):
    connect = sqlite3.connect

    def cramped(*arguments, **keywords):
        database = connect(*arguments, **keywords)
        database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with refused(path, OSError, r"\(database or disk is full\).* Free some space"):
        agent.observe(1, 0, 9, 2, key="long" * 5000)
    assert_goes_on(agent, path)


def test_a_journal_that_did_not_fit_can_be_made_later(path):
    with pytest.raises(OSError, match="is full"), files_at_most(5000):
        agent_on(path)
    assert agent_on(path).steps == ()


@pytest.mark.parametrize("hold", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN; SELECT * FROM entries"])
def test_a_lock_held_too_long(agent, path, monkeypatch, hold):
    monkeypatch.setattr(file, "LOCK_WAIT_SECONDS", 0.02)
    with closing(sqlite3.connect(path)) as other:
        other.executescript(hold)
        with refused(path, TimeoutError, "stayed locked .* Close that program"):
            agent.observe(1, 0, 9, 2, key="retried")
    assert_goes_on(agent, path)


def test_a_journal_that_disappears_is_not_made_again(agent, path):
    moved = path.rename(path.with_name("moved"))
    with refused(path, FileNotFoundError, "deleted or moved .* Put it back"):
        agent.observe(1, 0, 9, 2)
    with refused(path, FileNotFoundError, "deleted or moved"):
        agent.act(2)
    shutil.copy(moved, path)
    assert_goes_on(agent, path)


@pytest.mark.parametrize("substitute", ["empty file", "other journal", "older copy", "older copy that went on"])
def test_a_swapped_journal_is_noticed(path, substitute):
    agent, other = agent_on(path), path.with_name("other")
    other.write_bytes(path.read_bytes() if substitute.startswith("older") else b"")
    if substitute in ("other journal", "older copy that went on"):
        agent_on(other).observe(1, 0, 5, 2)
    agent.observe(1, 0, 1, 2)
    right = path.read_bytes()
    other.replace(path)
    with refused(path, OSError, "was swapped .* Put the right one back"):
        agent.observe(1, 0, 9, 2)
    path.write_bytes(right)
    assert_goes_on(agent, path)


def test_a_swap_is_noticed_before_the_first_step(path):
    agent = agent_on(path)
    path.unlink()
    OnDemandAgent(Discrete(2), Discrete(2), journal=path)
    with refused(path, OSError, "was swapped"):
        agent.observe(1, 0, 9, 2)


def fail_at_commit(patch, *, committed, recovers=True):
    """Make the disk fail in the next commit of a step, before or after its point of no return."""

    class Failing(sqlite3.Connection):
        def commit(self):
            writes = self.total_changes > 0
            if committed or not writes:
                super().commit()
            if writes or (failures and not recovers):
                failures.append(error := sqlite3.OperationalError("disk I/O error"))
                error.sqlite_errorcode = sqlite3.SQLITE_IOERR_DIR_FSYNC if committed else sqlite3.SQLITE_IOERR_FSYNC
                raise error

    failures = []
    patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Failing))


@pytest.mark.parametrize(
    ("committed", "recovers", "message"),
    [
        (True, True, "^The step was recorded .* Do not observe it again"),
        (False, True, "nothing was recorded"),
        (True, False, "may or may not be recorded"),
    ],
)
def test_a_failed_commit_says_truly_whether_the_step_is_there(agent, path, monkeypatch, committed, recovers, message):
    with monkeypatch.context() as patch:
        fail_at_commit(patch, committed=committed, recovers=recovers)
        with pytest.raises(OSError, match=message):
            agent.observe(1, 0, 2, 2, key="retried")
    assert rewards(agent) == rewards(agent_on(path)) == ([1, 2] if committed else [1])
    agent.observe(1, 0, 2, 2, key="retried")
    assert rewards(agent) == [1, 2]


@contextmanager
def browser_in_wal_mode(path):
    """Runs statements in another process, since copying the file would release this one's locks."""
    code = (
        "import sqlite3, sys\n"
        "database = sqlite3.connect(sys.argv[1])\n"
        "for line in sys.stdin: database.executescript(line); print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code, path], stdin=PIPE, stdout=PIPE, text=True) as browser:

        def run(script):
            print(script, file=browser.stdin, flush=True)
            assert browser.stdout.readline()

        run("PRAGMA journal_mode = WAL; SELECT * FROM entries")
        yield run


def rewards_in_a_copy(path):
    return rewards(agent_on(shutil.copy(path, path.with_name("copy"))))


def test_a_copy_is_whole_though_another_program_turned_on_a_write_ahead_log(agent, path):
    with browser_in_wal_mode(path):
        for reward in (2, 3, 4):
            agent.observe(1, 0, reward, 2)
        assert rewards_in_a_copy(path) == [1, 2, 3, 4]


def test_a_step_that_a_reader_keeps_in_the_log_is_reported(agent, path, monkeypatch):
    monkeypatch.setattr(file, "LOCK_WAIT_SECONDS", 0.02)
    with browser_in_wal_mode(path) as run:
        run("BEGIN; SELECT * FROM entries")
        with pytest.raises(TimeoutError, match=r"was recorded, but a copy .* would lack it.* Close that program"):
            agent.observe(1, 0, 2, 2, key="retried")
        assert rewards(agent) == [1, 2]
        run("SELECT 1")  # A script begins by ending the open transaction.
        agent.observe(1, 0, 2, 2, key="retried")
        assert rewards_in_a_copy(path) == [1, 2]


def restored_from_a_dump(path, edit=lambda script: script):
    with closing(sqlite3.connect(path)) as database:
        run_sql(restored := path.with_name("restored"), edit("\n".join(database.iterdump())))
    return restored


def test_a_journal_restored_from_a_dump_opens_and_goes_on(agent, path):
    rng = np.random.default_rng(0)
    for key, reward in enumerate(rng.normal(size=20) * np.logspace(-320, 300, 20)):
        agent.observe(0.1, 1, reward, 2, key=f"it's\n{key}")
    restored = restored_from_a_dump(path)
    np.testing.assert_equal(agent_on(restored).steps, agent.steps)
    agent_on(restored).observe(1, 0, 2, 2)
    assert rewards(agent_on(restored)) == [*rewards(agent), 2]


def test_a_dump_is_forgiven_the_last_bit_of_a_reward_and_no_more(agent, path):
    restored = restored_from_a_dump(path, lambda script: script.replace(",1.0,", ",1.0000000000000002,"))
    with closing(sqlite3.connect(restored)) as database:
        assert database.execute("SELECT reward FROM steps").fetchall()[0][0] > 1
    assert rewards(agent_on(restored)) == [1]
    restored.unlink()
    with pytest.raises(ValueError, match="entry 1 is not as it was written"):
        agent_on(restored_from_a_dump(path, lambda script: script.replace(",1.0,", ",1.000000000000001,")))

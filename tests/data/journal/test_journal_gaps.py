import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from test_journal import EVERY_ACTION, EVERY_OBSERVATION, FIRST, VERSION_1_STEPS

from ondemand_agent import Learned, OnDemandAgent, Step
from ondemand_agent.data.journal import file

FIXTURES = Path(__file__).parents[2] / "fixtures"
SPACES = Dict(sold=Box(0, 9, (2,), np.int64), weather=Discrete(3)), Discrete(2)
WHOLE = {"sold": [1, 2], "weather": 0}
# What fixtures/version-2.journal holds, under the keys 0, 1 and 2. Never regenerate it.
VERSION_2_STEPS = (
    Step(WHOLE, 0, 1.5, WHOLE),
    Step(WHOLE, 1, None, {"sold": [np.nan, 3], "weather": np.nan}),
    Step({"sold": [np.nan, np.nan], "weather": 2}, 0, 0.0, WHOLE),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.journal"


def agent_on(path, spaces=SPACES):
    return OnDemandAgent(*spaces, transition=Learned(gaps=True), reward=Learned(gaps=True), journal=path, seed=0)


def query(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def test_a_version_2_journal_opens_whole_and_is_still_written_so(path, tmp_path):
    fixture = shutil.copyfile(FIXTURES / "version-2.journal", tmp_path / "old.journal")
    for agent in agent_on(fixture), agent_on(path):
        for key, step in enumerate(VERSION_2_STEPS):
            agent.observe(*step, key=key)
        np.testing.assert_equal(agent.steps, VERSION_2_STEPS)
    columns = "SELECT observation, reward, next_observation FROM entries"
    assert query(path, columns) == query(fixture, columns)
    assert query(path, columns)[1][1:] == (None, '{"sold": [null, 3.0], "weather": null}')


def test_version_1_migrates_whole_at_its_first_gap(path):
    shutil.copyfile(FIXTURES / "version-1.journal", path)
    query(path, "CREATE INDEX mine ON entries (key)")
    agent, other = (agent_on(path, (EVERY_OBSERVATION, EVERY_ACTION)) for _ in range(2))
    agent.observe(*VERSION_1_STEPS[1])
    entries, names = query(path, "SELECT * FROM entries"), query(path, "SELECT name FROM sqlite_master ORDER BY 1")
    assert query(path, "PRAGMA user_version") == [(1,)]
    agent.observe(FIRST, [0], None, FIRST | {"double": None})
    assert query(path, "PRAGMA user_version") == [(2,)]
    assert query(path, "SELECT * FROM entries")[:-1] == entries
    assert query(path, "SELECT name FROM sqlite_master ORDER BY 1") == names
    for reader in other, agent_on(path, (EVERY_OBSERVATION, EVERY_ACTION)):
        np.testing.assert_equal(reader.steps[:4], VERSION_1_STEPS)
        assert reader.steps[-1].reward is None
    with pytest.raises(sqlite3.IntegrityError, match="Entries are final"):
        query(path, "DELETE FROM entries")


def test_a_write_that_fails_takes_its_migration_back(path, monkeypatch):
    agent = agent_on(path)
    agent.observe(*VERSION_2_STEPS[0])
    before = path.read_bytes()
    monkeypatch.setattr(file, "_INSERT", "INSERT INTO nowhere VALUES (1)")
    with pytest.raises(ValueError, match="nowhere"):
        agent.observe(*VERSION_2_STEPS[1])
    assert path.read_bytes() == before


def test_a_restored_dump_opens_and_takes_more_gaps(path, tmp_path):
    fixture = shutil.copyfile(FIXTURES / "version-2.journal", tmp_path / "old.journal")
    with closing(sqlite3.connect(fixture)) as source, closing(sqlite3.connect(path)) as restored:
        restored.executescript("\n".join(source.iterdump()))
    agent_on(path).observe(*VERSION_2_STEPS[1])
    np.testing.assert_equal(agent_on(path).steps, (*VERSION_2_STEPS, VERSION_2_STEPS[1]))


def test_a_gap_is_filled_later_by_a_correction(path):
    agent = agent_on(path)
    agent.observe(*VERSION_2_STEPS[1], key="monday")
    with pytest.raises(ValueError, match="differs in reward and next_observation"):
        agent.observe(WHOLE, 1, 2, WHOLE, key="monday")
    agent.observe(WHOLE, 1, 2, WHOLE, key="monday", replace=True)
    np.testing.assert_equal(agent_on(path).steps, (Step(WHOLE, 1, 2, WHOLE),))


def test_an_agent_that_declares_no_gaps_still_reads_them(path):
    shutil.copyfile(FIXTURES / "version-2.journal", path)
    assert OnDemandAgent(*SPACES, journal=path).forecast(WHOLE, 0).reward == agent_on(path).forecast(WHOLE, 0).reward

import copy
import json
import os
import pickle
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from hypothesis import example, given
from hypothesis import strategies as st

from ondemand_agent import OnDemandAgent, Step
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.data.record import Record
from ondemand_envs import Multiset

TESTS = Path(__file__).parents[2]
SPACES = Box(0, 9, (1,)), Discrete(3)

# What fixtures/version-1.journal holds. Never regenerate it: it stands for the files that users have.
EVERY_OBSERVATION = Dict(
    bag=Multiset((2, 2), 9),
    single=Box(-1, 1, (2,)),
    double=Box(-np.inf, np.inf, (), np.float64),
    count=Box(0, np.inf, (1,), np.int64),
    flag=Box(0, 1, (1,), np.bool_),
    choice=Discrete(3, start=-1),
    choices=MultiDiscrete([2, 3], start=[1, 0]),
    switches=MultiBinary(2),
)
EVERY_ACTION = Box(0, 1, (1,))
FIRST = {
    "bag": [[1, 0], [2, 3]],
    "single": np.float32([0.1, -1]),
    "double": 1 / 3,
    "count": [2**53],
    "flag": [True],
    "choice": -1,
    "choices": [2, 0],
    "switches": [0, 1],
}
SECOND = FIRST | {"bag": [[0, 0], [0, 0]], "double": -5e-324, "flag": [False], "choice": 1}
VERSION_1_STEPS = (
    Step(FIRST, np.float32([0.7]), 0.1 + 0.2, SECOND),  # Under "2024-03-01", replacing one with a reward of 1.
    Step(SECOND, [0], -2.0, FIRST),  # Without a key.
    Step(FIRST, [1], 1e300, FIRST),  # Under 7.
    Step(FIRST, [0.5], 0.0, SECOND, True),  # Under "día 4".
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.journal"


def agent_on(path, spaces=SPACES, **settings):
    return OnDemandAgent(*spaces, journal=path, **settings)


def rewards(agent):
    return [step.reward for step in agent.steps]


def table(path, name):
    with closing(sqlite3.connect(path)) as database:
        return pd.read_sql(f"SELECT * FROM {name}", database)


def test_a_version_1_journal_opens_whole_and_goes_on(path):
    shutil.copyfile(TESTS / "fixtures" / "version-1.journal", path)
    agent = agent_on(path, (EVERY_OBSERVATION, EVERY_ACTION))
    for key, step in zip([pd.Timestamp("2024-03-01"), None, 7, "día 4"], VERSION_1_STEPS, strict=True):
        if key is not None:
            agent.observe(*step, key=key)
    np.testing.assert_equal(agent.steps, VERSION_1_STEPS)
    agent.observe(*VERSION_1_STEPS[1])
    np.testing.assert_equal(agent_on(path, (EVERY_OBSERVATION, EVERY_ACTION)).steps[4:], VERSION_1_STEPS[1:2])


def test_every_kind_of_block_is_written_as_in_version_1(path, tmp_path):
    fixture = shutil.copyfile(TESTS / "fixtures" / "version-1.journal", tmp_path / "old.journal")
    agent = agent_on(path, (EVERY_OBSERVATION, EVERY_ACTION))
    for step in VERSION_1_STEPS:
        agent.observe(*step)
    fields = list(Step._fields)
    pd.testing.assert_frame_equal(table(path, "steps")[fields], table(fixture, "steps")[fields])
    assert path.read_bytes()[60:64] + path.read_bytes()[68:72] == b"\0\0\0\1OnDm"


FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@given(FLOATS, st.floats(-1, 1, width=32), FLOATS)
@example(-0.0, -0.0, -0.0)
def test_floats_come_back_bit_for_bit(tmp_path_factory, double, single, reward):
    path = tmp_path_factory.mktemp("floats") / "a.journal"
    spaces = Box(-np.inf, np.inf, (1,), np.float64), Box(-1, 1, (1,))
    agent_on(path, spaces).observe([double], [single], reward, [double])
    (step,), (row,) = agent_on(path, spaces).steps, table(path, "steps").itertuples()
    assert step.observation[0].hex() == json.loads(row.observation)[0].hex() == double.hex()
    assert float(step.action[0]).hex() == json.loads(row.action)[0].hex() == single.hex()
    assert step.reward == row.reward == reward


def test_resumed_steps_count_against_the_horizon(path):
    agent_on(path, horizon=5, seed=1).observe(1, 0, 1, 2)
    with pytest.raises(RuntimeError, match="horizon of 1"):
        agent_on(path, horizon=1, discount=0.5).act(2)


def test_each_agent_sees_the_steps_and_replacements_of_the_other(path):
    first, second = (Record(StepLayout(*SPACES), path) for _ in range(2))
    first.observe(Step(1, 0, 1, 2), "a", False)
    second.observe(Step(1, 0, 2, 2), "b", False)
    before = first.experience()
    second.observe(Step(1, 0, 1, 2), "a", False)
    assert first.experience() is before
    with pytest.raises(ValueError, match="already has the key 'b'"):
        first.observe(Step(1, 0, 3, 2), "b", False)
    second.observe(Step(1, 0, 4, 2), "a", True)
    assert first.experience().rewards.tolist() == [4, 2]
    assert first.experience().revision > before.revision


def test_a_replaced_step_stays_in_the_file(path):
    agent = agent_on(path)
    for key, reward in [("a", 1), ("b", 2), ("a", 3)]:
        agent.observe(1, 0, reward, 2, key=key, replace=True)
    assert table(path, "entries")[["step", "reward"]].to_numpy().tolist() == [[0, 1], [1, 2], [0, 3]]
    assert table(path, "steps").reward.tolist() == rewards(agent_on(path)) == [3, 2]


def test_only_a_new_step_writes(path):
    agent_on(path).observe(1, 0, 1, 2, key="a")
    before = path.read_bytes(), path.stat().st_mtime_ns
    agent = agent_on(path, seed=0)
    agent.act(2)
    agent.forecast(2, 1)
    agent.observe(1, 0, 1, 2, key="a")
    with pytest.raises(ValueError, match="outside"):
        agent.observe(10, 0, 1, 2)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


def test_the_work_of_a_step_does_not_grow_with_the_journal(path, monkeypatch):
    agent = agent_on(path)
    connect, instructions = sqlite3.connect, []

    def counting(*arguments, **keywords):
        database = connect(*arguments, **keywords)
        database.set_progress_handler(lambda: instructions.append(None), 1)
        return database

    monkeypatch.setattr(sqlite3, "connect", counting)
    work = []
    for key in range(40):
        instructions.clear()
        agent.observe(1, 0, 1, 2, key=key)
        assert len(agent.steps) == key + 1
        work.append(len(instructions))
    assert 0 < work[-1] <= work[2]


def test_a_commit_waits_for_the_disk(path, monkeypatch):
    agent = agent_on(path)
    levels = []

    class Watched(sqlite3.Connection):
        def close(self):
            if self.total_changes:
                levels.append(self.execute("PRAGMA synchronous").fetchone()[0])
            super().close()

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *args, **keywords: connect(*args, **keywords, factory=Watched))
    agent.observe(1, 0, 1, 2)
    assert levels == [3]  # EXTRA


def test_between_calls_it_is_one_closed_file(path, tmp_path):
    descriptors = len(list(Path("/dev/fd").iterdir()))
    agent = agent_on(path)
    agent.observe(1, 0, 1, 2)
    assert len(list(Path("/dev/fd").iterdir())) <= descriptors
    assert list(tmp_path.iterdir()) == [path]
    assert rewards(agent_on(shutil.copy(path, tmp_path / "copy"))) == [1]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_of_the_agent_shares_the_journal(path, duplicate):
    agent = agent_on(path)
    agent.observe(1, 0, 1, 2)
    duplicate(agent).observe(1, 0, 2, 2)
    assert rewards(agent) == [1, 2]


@pytest.mark.parametrize("name", ["a.journal", "100% sure?mode=ro#día", ":memory:"])
def test_a_relative_path_survives_a_change_of_folder(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    agent = agent_on(name)
    (tmp_path / "other").mkdir()
    os.chdir("other")
    agent.observe(1, 0, 1, 2)
    assert rewards(agent_on(tmp_path / name)) == [1]


def test_an_empty_file_is_a_fresh_journal(path):
    path.touch()
    agent_on(path).observe(1, 0, 1, 2)
    assert rewards(agent_on(path)) == [1]


def test_the_order_of_dict_keys_does_not_matter(path):
    blocks = [("a", Box(0, 9, (2,))), ("b", Discrete(9))]
    forwards, backwards = Dict(blocks), Dict(blocks[::-1])
    assert list(forwards) != list(backwards)
    value = {"a": [1, 2], "b": 3}
    agent_on(path, (forwards, forwards)).observe(value, value, 1, value)
    np.testing.assert_equal(agent_on(path, (backwards, backwards)).steps, [(value, value, 1, value, False)])


def test_block_names_that_json_would_change_are_refused(path):
    with pytest.raises(ValueError, match="Name each of its blocks with a str"):
        agent_on(path, (Dict([(1, Discrete(2)), ("1", Discrete(2))]), Discrete(2)))
    assert not path.exists()


PAIR = Box(0, 9, (2,), np.int64)


@pytest.mark.parametrize(
    ("stored", "other", "difference"),
    [
        (PAIR, Box(0, 9, (3,), np.int64), "the observation has shape [2] in the journal and [3] here"),
        (PAIR, Box(0, 9, (2,)), "dtype int64 in the journal and float32 here"),
        (PAIR, Box(0, np.array([9, 8]), dtype=np.int64), "high[1] 9.0 in the journal and 8.0 here"),
        (PAIR, Multiset((2,), 9), "kind Box in the journal and Multiset here"),
        (PAIR, MultiDiscrete([10, 10]), "kind Box in the journal and Categories here"),
        (PAIR, Dict(observation=PAIR), "kind Box in the journal and Dict here"),
        (Dict(observation=PAIR), PAIR, "kind Dict in the journal and Box here"),
        (Box(0, 1), Box(-np.inf, 1), "low 0.0 in the journal and unbounded here"),
        (Dict(a=PAIR), Dict(b=PAIR), "'a' is only in the journal; observation block 'b' is not in the journal"),
        (Dict(a=Discrete(2)), Dict(a=Discrete(3)), "block 'a' has high 1.0 in the journal and 2.0 here"),
    ],
)
def test_other_observations_are_refused_with_the_difference(path, stored, other, difference):
    agent_on(path, (stored, Discrete(2)))
    before = path.read_bytes()
    with pytest.raises(ValueError, match=re.escape(difference)):
        agent_on(path, (other, Discrete(2)))
    assert path.read_bytes() == before


def test_other_actions_are_refused(path):
    agent_on(path)
    with pytest.raises(ValueError, match="other spaces: the action has low"):
        agent_on(path, (SPACES[0], Discrete(3, start=1)))


def test_the_samples_in_the_docs_run_in_order(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (TESTS.parent / "docs" / "journal.md").read_text()
    names = {}
    for sample in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(sample, names)
    (shown,) = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert " ".join(shown.split()) in " ".join(capsys.readouterr().out.split())

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box
from toy_problems import bandit

from ondemand_agent import Known, Limits, OnDemandAgent, Step
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.data.journal import key_text
from ondemand_agent.data.record import Record

SPACES = Box(0, 9, (2,)), Box(0, 1, (1,))


def step(reward):
    return Step([1, 2], [0.5], reward, [3, 4])


def rewards(record):
    return record.experience().rewards.tolist()


@pytest.fixture(params=["in memory", "journalled"])
def journal(request, tmp_path):
    return tmp_path / "a.journal" if request.param == "journalled" else None


@pytest.fixture
def record(journal):
    return Record(StepLayout(*SPACES), journal)


def test_history_comes_first_and_is_not_observed(record):
    record.observe(step(1), None, False)
    record.add_history([step(2)])
    assert rewards(record) == [2, 1]
    assert len(record.observed()) == 1


def test_equal_steps_without_keys_are_all_kept(record):
    for _ in range(3):
        record.observe(step(1), None, False)
    assert rewards(record) == [1, 1, 1]


@pytest.mark.parametrize("replace", [False, True])
def test_a_retry_changes_nothing(record, replace):
    record.observe(step(1), "a", replace)
    before = record.experience()
    record.observe(step(1), "a", replace)
    record.add_history([])
    assert record.experience() is before
    assert rewards(record) == [1]


def test_other_content_under_a_key_is_refused(record):
    record.observe(step(1), "a", False)
    before = record.experience()
    with pytest.raises(ValueError, match=r"Step 0 .* 'a', and differs in action and reward\. Pass replace=True"):
        record.observe(step(2)._replace(action=[1]), "a", False)
    assert record.experience() is before


def test_a_replaced_step_keeps_its_place(record):
    for key in range(3):
        record.observe(step(key), key, False)
    before = record.experience()
    record.observe(step(7), 0, True)
    assert rewards(record) == [7, 1, 2]
    assert before.rewards.tolist() == [0, 1, 2]


def test_the_revision_rises_with_replacements_and_history_only(record):
    record.observe(step(1), "a", False)
    record.observe(step(2), "b", True)
    assert record.experience().revision == 0
    record.observe(step(3), "a", True)
    assert record.experience().revision == 1
    record.add_history([step(4)])
    assert record.experience().revision == 2


def test_steps_are_recorded_after_the_end(journal):
    agent = OnDemandAgent(*SPACES, horizon=1, journal=journal)
    agent.observe(*step(1)._replace(terminated=True))
    agent.observe(*step(2))
    assert [(seen.reward, seen.terminated) for seen in agent.steps] == [(1, True), (2, False)]


# Journals hold these texts, so they can never change.
SPELLINGS = {
    "2024-03-01": [
        date(2024, 3, 1),
        datetime(2024, 3, 1),
        datetime(2024, 3, 1, tzinfo=timezone(timedelta(hours=9))),
        pd.Timestamp("2024-03-01"),
        np.datetime64("2024-03-01"),
        np.datetime64("2024-03-01", "ns"),
        np.datetime64("2024-03"),
        np.str_("2024-03-01"),
        "2024-03-01 00:00:00",
        "2024-03-01T00:00:00.000Z",
    ],
    "2024-03-01T09:00:00": [datetime(2024, 3, 1, 9), np.datetime64("2024-03-01T09"), "2024-03-01 09:00"],
    "2024-03-01T09:00:00Z": [datetime(2024, 3, 1, 9, tzinfo=UTC), pd.Timestamp("2024-03-01 10:00+01:00")],
    "2024-03-01T00:00:00.5": [datetime(2024, 3, 1, microsecond=500_000), np.datetime64("2024-03-01T00:00:00.500")],
    "2024-03-01T00:00:00.000000001": [pd.Timestamp("2024-03-01") + pd.Timedelta(1, "ns")],
    "20240301": [20240301, np.int32(20240301)],
    "0": [0],
    "007": [],
    "2024-13-01 00:00": [],
    "x'); DROP TABLE entries; --": [],
    "día\0 1\n": [],
}


@pytest.mark.parametrize("text", SPELLINGS)
def test_spellings_of_a_key_are_one_key(record, text):
    for key in [text, *SPELLINGS[text]]:
        assert key_text(key) == text
        record.observe(step(1), key, False)
    assert rewards(record) == [1]


def test_keys_stay_apart_in_the_file(tmp_path):
    for _ in range(2):
        record = Record(StepLayout(*SPACES), tmp_path / "a.journal")
        for number, key in enumerate([*SPELLINGS, 7]):
            record.observe(step(number), key, False)
    assert rewards(record) == list(range(len(SPELLINGS) + 1))


@pytest.mark.parametrize("key", [np.nan, np.float32("nan"), pd.NaT, np.datetime64("NaT", "D"), "", " ", "\ud800"])
def test_a_missing_key_is_refused(record, key):
    with pytest.raises(ValueError, match=r"^key .* Give a str, an int, or a date"):
        record.observe(step(1), key, False)
    assert not rewards(record)


@pytest.mark.parametrize("key", [1.0, True, np.True_, b"a", ("a", 1), pd.NA, np.timedelta64(1, "D")])
def test_a_key_of_another_type_is_refused(record, key):
    with pytest.raises(TypeError, match=r"^key cannot be .* Give a str, an int, or a date"):
        record.observe(step(1), key, False)
    assert not rewards(record)


def test_replacing_needs_a_key(record):
    with pytest.raises(ValueError, match="replace=True needs the key"):
        record.observe(step(1), None, True)
    assert not rewards(record)


def test_history_is_any_iterable_of_steps_or_tuples(record):
    frame = pd.DataFrame([step(4)])[["reward", "next_observation", "action", "observation"]]
    record.add_history(step(reward) for reward in [1])
    record.add_history((tuple(step(2)), list(step(3))[:4]))
    record.add_history(frame.itertuples())
    assert rewards(record) == [1, 2, 3, 4]
    assert record.experience().observations.tolist() == [[1, 2]] * 4


def test_history_may_lack_actions_and_rewards(record):
    record.add_history([step(None), step(1)._replace(action=None)])
    np.testing.assert_array_equal(record.experience().rewards, [np.nan, 1])
    np.testing.assert_array_equal(record.experience().actions, [[0.5], [np.nan]])


def test_history_is_not_journalled(tmp_path):
    Record(StepLayout(*SPACES), tmp_path / "a.journal").add_history([step(1)])
    assert not rewards(Record(StepLayout(*SPACES), tmp_path / "a.journal"))


@pytest.mark.parametrize(
    ("steps", "error", "message"),
    [
        (step(1), TypeError, r"single Step\. Pass \[step\]"),
        (tuple(step(1)), TypeError, "even a single one in a list"),
        (pd.DataFrame([step(1)]), TypeError, "columns of a DataFrame"),
        (pd.DataFrame([tuple(step(1))[:4]]).itertuples(), TypeError, "starts with the index"),
        (None, TypeError, "cannot take None"),
        ("history.csv", TypeError, "cannot take 'history.csv'"),
        (step(1)._asdict(), TypeError, "cannot take"),
        ([step(1), step(1)._asdict()], TypeError, "history step 1 is a dict"),
        ([step(1), step(1)[:3]], TypeError, "history step 1 has 3 values"),
        ([step(1), (*step(1), False)], TypeError, "history step 1 has 6 values"),
        ([step(1), step(np.nan)], ValueError, "reward of history step 1, .* give None"),
        ([step(1), step(1)._replace(observation=None)], ValueError, "observation of history step 1"),
        ((step(1 / n) for n in (1, 0)), ZeroDivisionError, "division"),
    ],
)
def test_bad_history_adds_nothing(steps, error, message):
    record = Record(StepLayout(*SPACES), None)
    before = record.experience()
    with pytest.raises(error, match=message):
        record.add_history(steps)
    assert record.experience() is before


@pytest.mark.parametrize(
    ("keys", "last"),
    [
        ((date(2024, 3, 10), "2024-03-01"), 80),
        (("2024-03-01", date(2024, 3, 10)), 20),
        (("2024-03-01 09:30", date(2024, 3, 1)), 80),
        (("2024-03-01T09:30:00.5Z", "2024-03-01T10:30+01:00"), 80),
        (("2024-03-10", "stocktaking"), 20),
        (("2024-03-10", None), 20),
        ((20240310, 20240301), 20),
    ],
)
def test_max_change_counts_from_the_latest_date_if_every_key_is_one(journal, keys, last):
    def build():
        agent = bandit(Box(0, 100, (), np.int64), reward=more, limits=Limits(max_change=5), journal=journal)
        agent.learn_from([Step(0, 50, 0, 0)])
        return agent

    more = Known(lambda o, a, n: a)
    agent = build()
    for key, order in zip(keys, (80, 20), strict=True):
        agent.observe(0, order, 0, 0, key=key)
    agent = build() if journal else agent
    assert agent.act(0) == last + 5
    assert [step.action for step in agent.steps] == [80, 20]

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete

from ondemand_agent import OnDemandAgent, Step
from ondemand_agent.agent import internals
from ondemand_envs import Multiset

OBSERVATIONS = Dict(sold=Multiset((3,), 20), heat=Box(-5, 0.3, (1,)), day=Discrete(7))
ACTIONS = Box(0, 9, (3,), np.int64)
SEEN = {"sold": [1, 2, 3], "heat": 0.3, "day": 4}
GOOD = Step(SEEN, [4, 5, 6], 1.5, SEEN)


@pytest.fixture
def agent():
    return OnDemandAgent(OBSERVATIONS, ACTIONS)


def assert_is_good(step):
    for observation in (step.observation, step.next_observation):
        assert observation in OBSERVATIONS
        np.testing.assert_equal(observation, {"sold": [1, 2, 3], "heat": np.float32([0.3]), "day": 4})
    assert step.action in ACTIONS
    assert (step.action.tolist(), step.reward, step.terminated) == ([4, 5, 6], 1.5, False)


@pytest.mark.parametrize(
    "counts",
    [
        (1, 2, 3),
        range(1, 4),
        [1.0, 2.0, 3.0],
        [0.9999999999999999, 2.0, 3.0000000000000004],
        np.nextafter(np.float32([1, 2, 3]), np.float32(9)),
        [Decimal(1), np.uint8(2), np.float32(3)],
        np.array([1.0, 2.0, 3.0]),
        np.array([1, 2.0, 3], dtype=object),
        np.ma.array([1, 2, 3]),
        np.ma.array([1, 2, 3], mask=[0, 0, 0]),
        pd.Series([1.0, 2.0, 3.0], index=["c", "b", "a"]),
        pd.Series([1, 2, 3], dtype="Int64"),
        pd.Series([1, 2, 3], dtype="category"),
        pd.DataFrame({"name": ["x"], "a": [1], "b": [2.0], "c": [3]}).iloc[0][["a", "b", "c"]],
        next(pd.DataFrame([[1, 2, 3]]).itertuples(index=False)),
    ],
)
def test_a_vector_is_accepted_however_it_is_held(agent, counts):
    agent.observe(*GOOD._replace(observation=SEEN | {"sold": counts}))
    assert_is_good(agent.steps[0])


@pytest.mark.parametrize(
    "observation",
    [
        SEEN | {"heat": [0.3], "day": np.array([4.0])},
        SEEN | {"note": "other keys are ignored"},
        pd.DataFrame([SEEN | {"date": pd.Timestamp("2024-03-01")}]).iloc[0],
        next(pd.DataFrame([SEEN]).itertuples()),
    ],
)
def test_a_dict_is_accepted_however_it_is_held(agent, observation):
    agent.observe(observation, GOOD.action, GOOD.reward, observation)
    assert_is_good(agent.steps[0])


@pytest.mark.parametrize("reward", [np.float32(1.5), Decimal("1.5"), [1.5], pd.Series([1.5], index=[7])])
@pytest.mark.parametrize("terminated", [0, np.False_])
def test_a_reward_and_a_flag_are_accepted_however_they_are_held(agent, reward, terminated):
    agent.observe(*GOOD._replace(reward=reward, terminated=terminated))
    assert_is_good(agent.steps[0])


@pytest.mark.parametrize(
    ("counts", "fault"),
    [
        (None, "missing"),
        ([1, None, 3], r"missing .* at index \[1\]"),
        ([1, 2, np.inf], r"infinite value at index \[2\]"),
        ([1, pd.NA, 3], "missing"),
        ([1, np.ma.masked, 3], "missing"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), r"missing .* at index \[1\]"),
        (pd.Series([1, np.nan, 3]), "missing"),
        (pd.Series([1, None, 3], dtype="Int64"), "missing"),
        (pd.Series([1, pd.NA, 3], dtype=object), "missing"),
        ([1, 2], r"shape \(2,\)\. Give it shape \(3,\)"),
        (pd.DataFrame([[1, 2, 3]]), r"shape \(1, 3\)"),
        ([1, [2, 3], 4], "not numeric"),
        (["one", 2, 3], "not numeric"),
        (np.array([1, 2, 3j]), "not numeric"),
        (np.array([1, 2, 3], dtype="datetime64[D]"), "not numeric"),
        ([1, 2, 10**400], "not numeric"),
        ([1, 2.5, 3], "whole numbers, not 2.5"),
        ([1, 2.0001, 3], "whole numbers, not 2.0001"),
        ([1, 1e9 + 0.01, 3], "whole numbers"),
        ([1, -2, 3], "outside"),
        ([10, 10, 10], "max_size"),
    ],
)
def test_a_bad_block_is_named_with_its_step(agent, counts, fault):
    agent.observe(*GOOD)
    bad = GOOD._replace(next_observation=SEEN | {"sold": counts})
    with pytest.raises(ValueError, match=rf"next_observation of step 1 \(key '2024-03-01'\), .* 'sold' .*{fault}"):
        agent.observe(*bad, key=pd.Timestamp("2024-03-01"))
    with pytest.raises(ValueError, match=rf"next_observation of history step 2, .* 'sold' .*{fault}"):
        agent.learn_from([GOOD, GOOD, bad])
    assert len(agent.steps) == 1


@pytest.mark.parametrize("field", Step._fields)
@pytest.mark.parametrize("value", [None, np.nan, pd.NA, pd.NaT, np.ma.masked, [0, 1], "n/a"])
def test_no_field_of_an_observed_step_may_be_missing(agent, field, value):
    with pytest.raises(ValueError, match=rf"^In {field} of step 0, .* Nothing was recorded\.$"):
        agent.observe(*GOOD._replace(**{field: value}))
    assert agent.steps == ()


def test_a_row_without_a_block_names_it(agent):
    with pytest.raises(ValueError, match="observation of step 0, observation block 'heat' is missing"):
        agent.observe(*GOOD._replace(observation=pd.Series(SEEN).drop("heat")))


def test_a_bad_replacement_names_the_step_it_was_for(agent):
    for key in "abc":
        agent.observe(*GOOD, key=key)
    with pytest.raises(ValueError, match=r"reward of step 1 \(key 'b'\)"):
        agent.observe(*GOOD._replace(reward=None), key="b", replace=True)


def test_arrays_changed_later_change_nothing(agent):
    sold, action = np.array([1.0, 2.0, 3.0]), np.array([4.0, 5.0, 6.0])
    step = GOOD._replace(observation=SEEN | {"sold": sold}, action=action)
    agent.observe(*step)
    agent.learn_from([step])
    sold[:] = action[:] = agent.steps[0].action[:] = 0
    assert_is_good(agent.steps[0])
    assert internals(agent).record.experience().actions.tolist() == [[4, 5, 6]] * 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_a_bound_that_is_missed_by_rounding_error_is_met(dtype):
    agent = OnDemandAgent(Box(0, 3, (2,), dtype), Discrete(4))
    agent.observe([0.3 - 0.1 - 0.2, 3.0000000000000004], 3.0000000000000004, 0, [0, 0])
    assert (agent.steps[0].observation.tolist(), agent.steps[0].action) == ([0, 3], 3)
    for outside in ([-1e-5, 3], [0, 3.0001]):
        with pytest.raises(ValueError, match=r"outside|whole"):
            agent.observe(outside, 0, 0, [0, 0])

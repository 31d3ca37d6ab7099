import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from toy_problems import UNIT

from ondemand_agent import Given, Known, Learned, OnDemandAgent, Step
from ondemand_envs import Multiset

NUMBER = Box(-99, 99, (), np.float64)
IDLE = Known(lambda _, action, __: -action)


def blanked(values, share, rng):
    return np.where(rng.random(np.shape(values)) < share, np.nan, values)


def test_the_other_numbers_of_a_block_still_count():
    rng, rates = np.random.default_rng(0), np.array([5, 10, 20, 30, 40, 50])
    counts = rng.poisson(rates, (60, 6)).astype(float)
    counts[np.arange(60), np.arange(60) % 6] = np.nan  # No step is complete.
    agent = OnDemandAgent(Box(0, 99, (6,), np.int64), UNIT, transition=Learned([], "level", gaps=True), reward=IDLE)
    agent.learn_from(Step(None, None, None, row) for row in counts)
    np.testing.assert_allclose(agent.forecast(None, 0).next_observation.mean, np.nanmean(counts, axis=0), rtol=0.03)


def test_a_guessed_input_does_not_blur_precise_dynamics():
    rng, levels = np.random.default_rng(0), [0.0]
    for action in (actions := rng.random(80)):
        levels.append(0.8 * levels[-1] + 10 * action + rng.normal(0, 0.05))
    seen = blanked(levels, 0.25, rng)
    agent = OnDemandAgent(NUMBER, UNIT, transition=Learned(gaps=True), reward=IDLE)
    for step in zip(seen, actions, [None] * 80, seen[1:], strict=False):
        agent.observe(*step)
        if len(agent.steps) % 20 == 0:
            expected = agent.forecast(25, 0.3).next_observation
            assert expected.mean == pytest.approx(23, abs=0.2)
            assert expected.high - expected.low < 0.6


def test_a_step_counts_if_its_missing_input_does_not_matter():
    rng = np.random.default_rng(0)
    agent = OnDemandAgent(
        Dict(holiday=Discrete(2), wind=NUMBER, demand=NUMBER),
        UNIT,
        transition={"holiday": Given(), "wind": Given(gaps=True), "demand": Learned(["holiday", "wind"], "level")},
        reward=IDLE,
    )
    for holiday in [0, 0, 0, 1] * 15:
        now = {"holiday": holiday, "wind": None if holiday else rng.normal(), "demand": 0}
        agent.observe(now, 0, 0, now | {"demand": 20 + 30 * holiday + rng.normal()})
    expected = agent.forecast({"holiday": 1, "wind": 0, "demand": 0}, 0).next_observation
    assert expected.mean["demand"] == pytest.approx(50, abs=1.5)


def test_a_learned_reward_copes_with_gaps_in_itself_and_in_its_inputs():
    rng = np.random.default_rng(0)
    contexts = rng.normal(size=60)
    agent = OnDemandAgent(NUMBER, UNIT, transition=Given(gaps=True), reward=Learned(gaps=True))
    for context, reward in zip(blanked(contexts, 0.3, rng), blanked(5 * contexts, 0.2, rng), strict=True):
        agent.observe(context, rng.random(), reward, None)
    assert agent.forecast(1, 0.5).reward == pytest.approx((5, 5, 5), abs=0.2)


def test_a_gap_today_is_the_last_recorded_value_also_for_the_baseline():
    seen = []
    agent = OnDemandAgent(NUMBER, UNIT, transition=Given(gaps=True), baseline=lambda now: seen.append(now) or 0)
    agent.observe(3, 0, 0, 7)
    agent.observe(None, 0, 0, np.nan)
    agent.act(None, [{"observation": None}])
    assert seen == [7]


def test_categories_and_multisets_may_have_gaps():
    agent = OnDemandAgent(
        Dict(bag=Multiset((2,), 9), kind=Discrete(3)), UNIT, transition=Learned([], gaps=True), seed=0
    )
    whole, partial = {"bag": [6, 2], "kind": 2}, {"bag": [None, 9], "kind": None}
    for before, after in [(whole, whole), (whole, partial), (partial, whole)] * 4:
        agent.observe(before, agent.act(before), 1, after)
    expected = agent.forecast(whole, 0).next_observation.mean
    assert [*expected["bag"], expected["kind"]] == pytest.approx([6, 2, 2], abs=0.4)
    np.testing.assert_equal(agent.steps[1].next_observation, {"bag": [np.nan, 9], "kind": np.nan})


def test_a_nullable_column_of_pandas_has_gaps_like_any_other():
    agent = OnDemandAgent(Box(0, 9, (2,)), UNIT, transition=Learned(gaps=True))
    agent.observe(pd.NA, 0, 0, [pd.NA, 3])
    np.testing.assert_equal(agent.steps[0][::3], ([np.nan, np.nan], [np.nan, 3]))


def test_a_block_that_was_never_recorded_has_no_forecast():
    agent = OnDemandAgent(NUMBER, UNIT, transition=Learned(gaps=True), reward=IDLE)
    agent.observe(None, agent.act(None), None, None)
    assert 0 <= agent.act(None) <= 1
    with pytest.raises(RuntimeError, match="no step to learn the observation"):
        agent.forecast(0, 0)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (({"a": [0, 0], "b": None}, 0, 0), r"'b' has a missing.*gaps=True"),
        (({"a": [None, 5], "b": 0}, 0, 0), "'a' holds 5"),
        (({"a": [None, np.inf], "b": 0}, 0, 0), "infinite"),
        (({"a": [None], "b": 0}, 0, 0), "shape"),
        (({"a": None, "b": 0}, None, 0), "In action"),
        (({"a": None, "b": 0}, 0, None), "In reward.*gaps=True"),
        (({"a": None, "b": pd.Timestamp("2025-01-06")}, 0, 0), "toordinal"),
    ],
)
def test_only_declared_gaps_are_accepted(step, message):
    agent = OnDemandAgent(Dict(a=Box(0, 1, (2,)), b=UNIT), UNIT, transition={"a": Learned(gaps=True)})
    with pytest.raises(ValueError, match=message):
        agent.observe(*step, {"a": None, "b": 0})
    assert not agent.steps

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st
from shops import Shop

from ondemand_agent import Known, Learned, Limits, OnDemandAgent, Step
from ondemand_agent.model.outliers import wild_sides

STEADY = [18, 19, 20, 21, 22] * 20
SHARE = Box(0, 1, (), np.float64)


def with_typos(typos, values=STEADY):
    return [typos.get(day, value) for day, value in enumerate(values)]


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("typos", [{50: 600}, {99: 2000}, {0: 600}, {20: 600, 70: 2100}, {30: 2}])
def test_a_typo_is_discounted_and_named(dated, typos):
    shop = Shop(with_typos(typos), dated=dated)
    assert shop.order() == 21
    odd = [each for each in shop.agent.odd_steps() if each.field == "next_observation"]
    assert {each.step: each.value for each in odd} == typos
    for each in odd:
        assert (each.key, each.block, each.coordinate, each.observation["day"]) == (None, "demand", (0,), each.step)
        assert each.expected == pytest.approx(20, abs=2)


def test_a_typo_that_is_the_next_steps_input_is_named_once_and_stays_on_record():
    shop = Shop(with_typos({97: 600}, np.random.default_rng(0).permutation(STEADY)), 95, dated=False, inputs=["demand"])
    assert np.abs(shop.play() - 21).max() <= 1
    assert [(each.step, each.key) for each in shop.agent.odd_steps()] == [(97, "97")]
    assert shop.agent.steps[2].next_observation["demand"] == 600


@pytest.mark.parametrize("dated", [False, True])
def test_a_typo_in_a_given_input_is_discounted_and_named(dated):
    rng = np.random.default_rng(0)
    heat = rng.uniform(10, 30, 61)
    shop = Shop(rng.poisson(5 * heat[:60]), dated=dated, given={"heat": with_typos({30: 2500}, heat)})
    assert [shop.expected(heat=12), shop.expected(heat=28)] == pytest.approx([60, 140], rel=0.15)
    assert [(each.step, each.field, each.block) for each in shop.agent.odd_steps()] == [(30, "observation", "heat")]


def test_a_mistyped_year_does_not_move_the_present():
    shop = Shop(STEADY, days=with_typos({50: 66_000}, range(101)))
    assert shop.order() == 21
    assert [(each.step, each.block) for each in shop.agent.odd_steps()] == [(50, "day")]


def test_a_rare_input_and_its_large_effect_are_believed():
    fair = with_typos({40: 1}, [0] * 101)
    shop = Shop(with_typos({40: 200}), dated=False, given={"fair": fair})
    assert not shop.agent.odd_steps()
    assert shop.expected(fair=1) > 100


def test_a_wild_value_is_believed_once_it_lasts():
    shop = Shop([*STEADY, 200, 205], 101, dated=False)
    assert len(shop.agent.odd_steps()) == 1
    shop.play()
    assert not shop.agent.odd_steps()


def test_an_agent_with_no_steps_has_no_odd_ones():
    assert OnDemandAgent(SHARE, SHARE).odd_steps() == ()


def tune(reward, seed):
    agent, actions = OnDemandAgent(Discrete(1), SHARE, horizon=40, seed=seed), []
    for step in range(40):
        actions.append(action := float(agent.act(0)))
        agent.observe(0, action, reward(step, action) - 10 * (action - 0.3) ** 2, 0)
    return agent, np.array(actions)


@pytest.mark.parametrize("wild", [-1000, 1000])
def test_a_lone_wild_reward_is_discounted_and_named(wild):
    agent, actions = tune(lambda step, _: wild * (step == 10), 0)
    assert actions[20:] == pytest.approx(0.3, abs=0.05)
    ((step, *_, field, _, _, _, expected),) = agent.odd_steps()
    assert (step, field) == (10, "reward")
    assert expected == pytest.approx(-10 * (actions[10] - 0.3) ** 2, abs=0.1)


def test_a_penalty_that_repeats_in_one_region_is_learned():
    agent, actions = tune(lambda _, action: -1000 * (0.2 < action < 0.33), 0)
    hits = (actions > 0.2) & (actions < 0.33)
    assert 2 <= hits.sum() <= 6
    assert not agent.odd_steps()


def test_a_large_reward_in_a_new_place_or_at_the_end_is_believed():
    ordinary = [Step(state, 0, 0.01 * state, state) for state in [0, 1] * 10]
    for rare in (Step(2, 0, 100, 2), Step(1, 1, 100, 1), Step(1, 0, 100, 1, True)):
        agent = OnDemandAgent(Discrete(3), Discrete(2), seed=0)
        agent.learn_from([*ordinary, rare, *ordinary])
        assert not agent.odd_steps()


def test_sales_that_a_cap_explains_are_no_mistakes():
    amount = Box(0, 500, (), np.float64)
    for orders in ([10] * 20 + [400], [400] * 20 + [1]):
        agent = OnDemandAgent(amount, amount, transition=Learned([], at_most=lambda _, order: order))
        agent.learn_from(Step(0, order, None, min(order, 100 + day % 3)) for day, order in enumerate(orders))
        assert not agent.odd_steps()


def test_a_tank_shrugs_off_a_reading_that_is_a_hundred_times_too_high():
    def mean_reward(misread):
        reward = Known(lambda _, __, level: -((level - 50) ** 2))
        agent = OnDemandAgent(
            Box(0, 1e4, (), np.float64), Box(0, 20, (), np.float64), reward=reward, horizon=60, seed=0
        )
        level, reading, rewards = 50.0, 50.0, []
        for step, noise in enumerate(np.random.default_rng(0).normal(0, 1.5, 60)):
            action = agent.act(reading)
            level = 0.8 * level + action + noise
            rewards.append(-((level - 50) ** 2))
            agent.observe(reading, action, rewards[-1], reading := level * (100 if step == misread else 1))
        return np.mean(rewards[10:])

    assert mean_reward(20) == pytest.approx(mean_reward(None), rel=0.5)


@pytest.mark.parametrize("misread", [20, 21], ids=["while the model lags", "as it is fitted"])
def test_a_wild_reading_does_not_move_the_tank(misread):
    reward = Known(lambda _, __, level: -((level - 50) ** 2))
    agent = OnDemandAgent(Box(0, 1e4, (), np.float64), Box(0, 20, (), np.float64), reward=reward, horizon=60, seed=0)
    level, reading, levels = 50.0, 50.0, []
    for step, noise in enumerate(np.random.default_rng(0).normal(0, 1.5, 40)):
        action = agent.act(reading)
        levels.append(level := 0.8 * level + action + noise)
        agent.observe(reading, action, -((level - 50) ** 2), reading := level * (100 if step == misread else 1))
    assert levels[misread:] == pytest.approx([50] * (40 - misread), abs=5)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.integers(-5, 5).map(lambda power: 7.0**power) | st.floats(-1, 1), min_size=8, max_size=120))
def test_wild_values_are_few_and_the_outermost_whatever_their_sign_and_order(values):
    values = np.array(values)[:, None]
    sides = wild_sides(values)
    assert (wild_sides(-4 * values[::-1])[::-1] == -sides).all()
    for side in (1, -1):
        assert (sides == side).sum() <= len(values) / 4
        assert (side * values[sides == side]).min(initial=np.inf) > (side * values[sides != side]).max()


def test_a_corrected_typo_leaves_no_trace_in_the_advice():
    def seller():
        reward = Known(lambda _, price, sold: (price - 1) * sold)
        return OnDemandAgent(Box(0, 5000, ()), Box(0, 100, ()), reward=reward, exploration=None, seed=0)

    rng, corrected, clean = np.random.default_rng(0), seller(), seller()
    steps = [(100, price, 0, 210 - 15 * price + rng.normal(0, 3)) for price in rng.uniform(4, 8, 40)]
    for key, (before, price, reward, after) in enumerate(steps):
        clean.observe(before, price, reward, after, key=key)
        corrected.observe(before, price * (10 if key == 20 else 1), reward, after, key=key)
    corrected.act(100)
    corrected.observe(*steps[20], key=20, replace=True)
    assert corrected.forecast(100, 60) == clean.forecast(100, 60)


def test_safe_sees_a_reading_that_the_model_discounts():
    rng, heat = np.random.default_rng(0), 50
    limits = Limits(safe=lambda heat, power, _: (heat < 100) | (power < 1))
    spaces = Box(0, 200, (), np.float64), Box(0, 20, (), np.float64)
    agent = OnDemandAgent(*spaces, reward=Known(lambda _, power, __: power), limits=limits, seed=0)
    for step, power in enumerate(rng.uniform(9, 11, 40)):
        agent.observe(heat, power, power, heat := 0.8 * heat + power + rng.normal(0, 0.3) + 100 * (step == 39))
    assert len(agent.odd_steps()) == 1
    assert agent.act(heat) < 1

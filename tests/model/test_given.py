import pickle

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from stable_baselines3 import PPO
from toy_problems import UNIT, Spy

from ondemand_agent import Given, Known, Learned, Limits, OnDemandAgent, Planner, SB3Subsolver, Step

PRICE = Box(0, 9, (), np.float64)
EMPTY = {"price": 1, "stored": 0}


def trader(prices=PRICE, **settings):
    """It buys a unit or not, and the next step sells it. Keeping it overnight costs 0.5."""
    return OnDemandAgent(
        Dict(price=prices, stored=Discrete(2)),
        Discrete(2),
        transition={"price": Given(), "stored": Known(lambda _, buy: buy)},
        reward=Known(lambda now, buy, _: now["price"] * (now["stored"] - buy) - 0.5 * buy),
        seed=0,
        **settings,
    )


@pytest.mark.parametrize("prices", [PRICE, Discrete(10)])
@pytest.mark.parametrize("horizon", [None, 10])
def test_plans_hold_todays_value_or_follow_upcoming(prices, horizon):
    agent = trader(prices, horizon=horizon)
    assert agent.act(EMPTY) == 0
    assert agent.act(EMPTY, [{"price": 5}]) == 1
    assert agent.act(EMPTY, [{"price": 1}, {"price": 5}]) == 0
    assert agent.act(EMPTY, []) == 0


@pytest.mark.slow
def test_a_trained_subsolver_follows_upcoming_and_can_be_explained():
    for price, buy in [(9, 1), (1, 0)]:
        told = trader(subsolver=SB3Subsolver(PPO)).explain({"price": 5, "stored": 0}, [{"price": price}])
        assert (told.action, len(told.plan)) == (buy, 1)


@pytest.mark.parametrize("horizon", [None, 50])
def test_steps_and_rollouts_agree_on_what_is_upcoming(horizon):
    agent = trader(subsolver=(spy := Spy(0)), horizon=horizon)
    agent.observe(EMPTY, 0, 0, EMPTY)
    agent.act(EMPTY, [{"price": 2}, {"action": 1}, {"price": 4}])
    problem = spy.problems[-1]
    states, prices, rewards = problem.start[None], [], []
    for _ in range(6):
        states, reward, _ = problem.step(states, [0])
        prices.append(problem.observations(states)["price"][0])
        rewards.append(reward[0])
    assert problem.steps_given == 3
    assert prices == pytest.approx([2, 2, 4, 4, 4, 4])
    assert rewards == pytest.approx([0, 0, -2.5, 4, 0, 0])
    assert problem.rollout(problem.start, np.zeros((1, 6)), scenarios=3)[0] == pytest.approx(rewards)


def test_a_decision_already_made_is_planned_around_without_any_given_block():
    agent = OnDemandAgent(
        Dict(total=PRICE, late=Discrete(2)),
        PRICE,
        horizon=2,
        transition=Known(lambda now, amount: {"total": now["total"] + amount, "late": np.ones(len(amount))}),
        reward=Known(lambda now, amount, _: -0.01 * amount**2 - now["late"] * (now["total"] + amount - 8) ** 2),
        seed=0,
    )
    assert agent.act({"total": 0, "late": 0}) < 6
    assert agent.act({"total": 0, "late": 0}, [{"action": 1}]) == pytest.approx(7, abs=0.3)


def test_limits_do_not_bind_a_decision_already_made_and_part_of_one_may_be():
    agent = OnDemandAgent(
        UNIT,
        Dict(a=PRICE, b=PRICE),
        transition=Given(),
        reward=Known(lambda _, action, __: 10 * action["a"] + action["b"]),
        limits=Limits(max_change=1),
        subsolver=(spy := Spy({"a": 0, "b": 0})),
    )
    agent.act(0, [{"action": {"a": 9}}])
    problem = spy.problems[-1]
    assert problem.rollout(problem.start, {"a": [[0, 0]], "b": [[0, 5]]}).tolist() == [[0, 91]]


def test_a_policy_serves_only_while_the_given_values_stay():
    agent = trader(subsolver=(spy := Spy(0)))
    for _ in range(80):
        agent.observe(EMPTY, 0, 0, EMPTY)
    for price, solves in [(1, 1), (1, 1), (2, 2)]:
        agent.act({"price": price, "stored": 0})
        agent.observe(EMPTY, 0, 0, EMPTY)
        assert len(spy.problems) == solves
    assert spy.problems[0].state_space == spy.problems[1].state_space


def test_a_date_is_held_and_a_trend_along_it_is_followed_at_uneven_ticks():
    rng = np.random.default_rng(0)
    days = np.cumsum(rng.integers(1, 4, 61))
    agent = OnDemandAgent(
        Dict(day=Box(0, 1000, ()), demand=Box(0, 500, ())),
        UNIT,
        transition={"day": Given(time=True), "demand": Learned(["day"], "level")},
        reward=Known(lambda _, action, __: action),
    )
    agent.learn_from(
        Step({"day": day, "demand": 0}, None, None, {"day": day + 1, "demand": 20 + day + rng.normal()})
        for day in days[:-1]
    )
    expected = agent.forecast({"day": days[-1], "demand": 0}, 0).next_observation
    assert expected.mean["day"] == days[-1]
    assert expected.mean["demand"] == pytest.approx(20 + days[-1], abs=4)


def test_a_learned_reward_rests_on_todays_context_and_not_on_tomorrows():
    contexts, rng = np.arange(41) % 2, np.random.default_rng(0)
    agent = OnDemandAgent(Discrete(2), UNIT, transition=Given(), seed=0)
    agent.learn_from(Step(now, rng.random(), 10 * now, 1 - now) for now in contexts)
    assert agent.forecast(1, 0.5).reward.mean == pytest.approx(10, abs=0.2)


def test_an_agent_that_was_told_ahead_can_be_pickled():
    agent = OnDemandAgent(UNIT, UNIT, transition=Given(), subsolver=Planner(2), exploration=None, seed=0)
    agent.learn_from(Step(0.5, action, -((action - 0.3) ** 2), 0.5) for action in np.linspace(0, 1, 8))
    action = agent.act(0.5, [{"observation": 0.2}])
    assert pickle.loads(pickle.dumps(agent)).act(0.5, [{"observation": 0.2}]) == action


@pytest.mark.parametrize(
    ("upcoming", "error", "message"),
    [
        ({"price": 1}, TypeError, "a list with a dict for each"),
        ([3], TypeError, r"upcoming\[0\] is a int"),
        ([{}, {"stored": 1}], ValueError, r"upcoming\[1\], 'stored' is not a Given block.*'price', 'action'"),
        ([{"price": 10}], ValueError, r"upcoming\[0\].*'price' holds 10"),
        ([{"price": None}], ValueError, "missing"),
        ([{"action": 2}], ValueError, r"upcoming\[0\], the action holds 2"),
    ],
)
def test_a_bad_upcoming_is_refused(upcoming, error, message):
    with pytest.raises(error, match=message):
        trader().act(EMPTY, upcoming)


@pytest.mark.parametrize(
    ("transition", "message"),
    [
        ({"a": Given(time=True), "b": Given(time=True)}, "the date alone"),
        ({"pair": Given(time=True)}, "a Box of one number"),
        ({"action": Given()}, "Rename it"),
    ],
)
def test_a_bad_given_is_refused(transition, message):
    with pytest.raises(ValueError, match=message):
        OnDemandAgent(Dict(a=UNIT, b=UNIT, pair=MultiDiscrete([2, 2]), action=UNIT), UNIT, transition=transition)


def test_a_given_takes_flags_and_is_no_reward():
    with pytest.raises(TypeError, match="True or False"):
        Given("day")
    with pytest.raises(TypeError, match="reward cannot be Given"):
        OnDemandAgent(UNIT, UNIT, reward=Given())

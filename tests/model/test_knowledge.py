"""`Known`, `Learned` and history: what each does, and what a mistake in one gets."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from toy_problems import UNIT, Spy, bandit, peak, play, random_steps

from ondemand_agent import Known, Learned, Limits, OnDemandAgent, Step
from ondemand_envs import Multiset

LINE = Box(-np.inf, np.inf, (), np.float64)
SHOP = Dict(stock=Box(0, 9, (2,), np.int64), day=Discrete(7))
TODAY = {"stock": [1, 2], "day": 3}


def test_a_known_whole_observation_is_planned_with_at_once_and_clipped():
    agent = OnDemandAgent(
        SHOP,
        Discrete(3),
        transition=Known(lambda o, a: {"stock": o["stock"] + 50 * (a == 1)[:, None], "day": (o["day"] + 1) % 7}),
        reward=Known(lambda o, a, n: n["stock"].sum(axis=1)),
        seed=0,
    )
    assert agent.act(TODAY) == 1
    agent.observe(TODAY, 0, 0, TODAY)
    forecast = agent.forecast(TODAY, 1)
    assert forecast.reward == (18, 18, 18)
    assert forecast.next_observation.mean["day"] == 4


def test_known_functions_get_batches_in_the_users_own_types():
    def reward(observation, action, following):
        calls.append((observation, action, following))
        return np.zeros(len(action))

    calls = []
    space = Dict(bag=Multiset((2, 3), 50), day=Box(0, 99, (1,), np.int16), mood=Discrete(2, start=5))
    space.seed(0)
    agent = OnDemandAgent(
        space, Box(10, 20, (2,)), transition={"day": Known(lambda o, a: o["day"] + 1)}, reward=Known(reward), horizon=3
    )
    play(agent, space.sample(), lambda *_: (0, space.sample()), 3)
    agent.forecast(space.sample(), [10, 20])
    assert len(calls) > 1
    for observation, action, following in calls:
        assert action.dtype == np.float32
        assert ((action >= 10) & (action <= 20)).all()
        for blocks in (observation, following):
            assert blocks["bag"].shape == (len(action), 2, 3)
            assert (blocks["day"].dtype, blocks["mood"].dtype) == (np.int16, np.int64)
            assert set(blocks["mood"]) <= {5, 6}


def test_a_known_function_with_rng_samples():
    transition = Known(lambda observation, action, rng: rng.normal(action, 2))
    agent = OnDemandAgent(LINE, UNIT, transition=transition, reward=Known(lambda o, a, n, rng: rng.normal(n, 1.5)))
    agent.observe(0, 0, 0, 0)
    forecast = agent.forecast(0, 1)
    assert forecast.next_observation == pytest.approx((1, 1 - 1.645 * 2, 1 + 1.645 * 2), abs=0.3)
    assert forecast.reward == pytest.approx((1, 1 - 1.645 * 2.5, 1 + 1.645 * 2.5), abs=0.4)


def test_one_block_of_the_action_can_be_an_input_without_the_others():
    agent = OnDemandAgent(LINE, Dict(price=UNIT, order=UNIT), transition=Learned(["action.price"], "level"), seed=0)
    agent.learn_from(Step(0, {"price": x, "order": x}, 0, 10 - 5 * x) for x in np.linspace(0, 1, 12))
    small, large = (agent.forecast(0, {"price": 0.2, "order": order}).next_observation.mean for order in (0, 1))
    assert small == large == pytest.approx(9, abs=0.2)


def test_only_the_named_inputs_count():
    space, rng = Dict(x=UNIT, y=UNIT), np.random.default_rng(0)
    agent = OnDemandAgent(
        space, UNIT, transition={"x": Learned(["action"], "level")}, reward=Learned(inputs=["next.x"])
    )
    agent.learn_from(random_steps({"x": 0, "y": 0}, UNIT, lambda o, a: (3 * a, {"x": a, "y": rng.random()}), 15))
    here, there = (agent.forecast({"x": value, "y": value}, 0.4) for value in (0, 1))
    assert here.reward == there.reward
    assert here.reward.mean == pytest.approx(1.2, abs=0.02)


def test_feature_functions_carry_what_was_learned_to_unseen_places():
    agent = OnDemandAgent(
        LINE,
        UNIT,
        transition=Learned(lambda o, a: np.column_stack([np.sin(o), a]), "change"),
        reward=Learned(lambda o, a, n: n - o),
    )
    agent.learn_from(random_steps(0, UNIT, lambda o, a: (2 + np.sin(o) + a, o + 2 + np.sin(o) + a), 25))
    forecast, change = agent.forecast(1000, 0.5), 2.5 + np.sin(1000)
    assert forecast.next_observation.mean == pytest.approx(1000 + change, abs=0.05)
    assert forecast.reward.mean == pytest.approx(change, abs=0.05)


@pytest.mark.parametrize("inputs", [["observation"], lambda o, a: o], ids=["names", "function"])
def test_history_without_actions_or_rewards_trains_what_needs_neither(inputs):
    agent = OnDemandAgent(UNIT, UNIT, transition=Learned(inputs), reward=Known(lambda o, a, n: -((a - n) ** 2)), seed=0)
    agent.learn_from(Step(x, None, None, 1 - x) for x in np.linspace(0, 1, 10))
    assert agent.act(0.2) == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    ("step", "untrained"),
    [(Step(0, None, 1, 0), "the observation and the reward"), (Step(0, 1, None, 1), "the reward")],
)
def test_history_that_lacks_what_a_model_needs_leaves_it_untrained(step, untrained):
    agent = OnDemandAgent(UNIT, UNIT, seed=0)
    agent.learn_from([step] * 6)
    with pytest.raises(RuntimeError, match=f"to learn {untrained} from"):
        agent.forecast(0, 0)
    assert agent.act(0) in UNIT


def test_steps_without_rewards_do_not_count_as_rewards_of_zero():
    agent = bandit()
    agent.learn_from([Step(0, 0.7, None, 0)] * 9 + random_steps(0, UNIT, peak, 9))
    assert agent.forecast(0, 0.7).reward.mean == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {"transition": {"stok": Learned()}},
        {"transition": {"day": Learned(["stok"])}},
        {"transition": {"day": Learned(["next.stock"])}},
        {"reward": Learned(["next.stok"])},
    ],
)
def test_an_unknown_block_is_refused_with_the_choices(settings):
    with pytest.raises(ValueError, match=r"unknown block, '.*sto.*'\. Choose from .*'stock'"):
        OnDemandAgent(SHOP, UNIT, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": 0}, "horizon must be"),
        ({"discount": 1.5}, "discount must be"),
        ({"reward": lambda o, a, n: a}, r"Pass Known\(function\)"),
        ({"reward": Known(lambda o, a: a)}, r"Make it take \(observation, action, next_observation\)"),
        ({"termination": True}, r"Pass Known\(function\)"),
        ({"exploration": 0.1}, r"Pass Optimistic\(\)"),
        ({"subsolver": Spy}, r"Pass Planner\(\)"),
        ({"baseline": 0.5}, "Pass a function"),
        ({"limits": Limits(max_change=-1)}, "at least 0"),
        ({"limits": Limits(max_change=[1, 2])}, "shape"),
    ],
)
def test_a_bad_argument_is_refused_with_the_remedy(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        OnDemandAgent(SHOP, UNIT, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"transition": {"stock": Known(lambda o, a: o["stock"].T)}}, "transition of 'stock'.*batch axis"),
        ({"transition": {"stock": Known(lambda o, a: o["stock"][0])}}, "transition of 'stock'.*batch axis"),
        ({"transition": Known(lambda o, a: {"stock": o["stock"]})}, "transition.*'day' is missing"),
        ({"reward": Known(lambda o, a, n: 1.0)}, "Known reward.*batch axis"),
        ({"reward": Known(lambda o, a, n: a * np.nan)}, "Known reward.*NaN"),
        ({"termination": Known(lambda o, a, n: n["stock"] == 0)}, "Known termination.*batch axis"),
        ({"reward": Learned(lambda o, a, n: a.sum())}, "feature function of the reward.*batch axis"),
        ({"limits": Limits(allowed=lambda o, a: True)}, "allowed.*batch axis"),
        ({"baseline": lambda o: [1, 2]}, "baseline.*shape"),
    ],
)
def test_a_function_with_a_bad_answer_is_named_before_any_action(settings, message):
    agent = OnDemandAgent(SHOP, UNIT, **settings)
    for _ in range(2):
        with pytest.raises(ValueError, match=message):
            agent.act(TODAY)


def test_refused_calls_leave_the_agent_as_it_was():
    def build():
        reward = Known(lambda o, a, n: 0.0 if broken else -((n - 0.3) ** 2))
        return OnDemandAgent(UNIT, UNIT, horizon=7, reward=reward, seed=0)

    def world(observation, action):
        return 0, action / 2

    broken, agent, observation = False, build(), 0.0
    for step, action in enumerate(play(build(), 0.0, world, 7)):
        with pytest.raises(ValueError, match=r"outside its space.*wider space"):
            agent.act(2.0)
        with pytest.raises(ValueError, match="reward is NaN"):
            agent.observe(observation, action, np.nan, observation)
        if step == 0 or step > 3:  # The opening between them has no use for the reward.
            broken = True
            with pytest.raises(ValueError, match="Known reward"):
                agent.act(observation)
            broken = False
        assert agent.act(observation) == action
        agent.observe(observation, action, 0, observation := action / 2)


def test_two_sampled_blocks_have_luck_of_their_own():
    noise, line = Known(lambda o, a, rng: rng.normal(0, 1, len(a))), Box(-9, 9, (), np.float64)
    gap = Known(lambda o, a, n: n["x"] - n["y"])
    agent = OnDemandAgent(Dict(x=line, y=line), UNIT, transition={"x": noise, "y": noise}, reward=gap)
    origin = {"x": 0, "y": 0}
    agent.observe(origin, 0, 0, origin)
    assert agent.forecast(origin, 0).reward.high == pytest.approx(1.645 * 2**0.5, rel=0.1)


def test_a_steady_change_is_no_clock_while_an_action_is_untried():
    cost = Known(lambda o, a, n: -1.0 * n - (a == 2))
    agent = OnDemandAgent(Box(0, 100, (), np.int64), Discrete(3), reward=cost, seed=0)
    agent.learn_from([Step(t, t % 2, 0, t + 1) for t in range(6)])
    assert 2 in play(agent, 6, lambda wear, action: (0, 0 if action == 2 else wear + 1), 16)


def test_an_action_whose_bounds_lie_decades_apart_is_found_on_a_log_scale():
    agent = OnDemandAgent(Discrete(1), Box(1e-5, 1, (), np.float32), horizon=30, seed=0)
    for _ in range(30):
        agent.observe(0, rate := agent.act(0), -((np.log10(rate) + 3) ** 2), 0)
    assert 0.0005 < rate < 0.002

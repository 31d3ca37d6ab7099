"""Small problems of categories, whose best actions are plain."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from toy_problems import UNIT, play, random_steps

from ondemand_agent import Known, OnDemandAgent, Optimistic, Step


def matching(rng):
    """It pays to name the context, which is drawn at random and is mostly 0."""
    return lambda context, action: (10.0 if action == context else -10.0, rng.choice(3, p=[0.7, 0.15, 0.15]))


@pytest.mark.parametrize("rule", [lambda context: context, lambda _: 0], ids=["perfect", "constant"])
def test_a_departure_from_a_baseline_is_judged_in_todays_context(rule):
    world = matching(np.random.default_rng(0))
    agent = OnDemandAgent(Discrete(3), Discrete(3), baseline=rule, exploration=None, seed=0)
    agent.learn_from(random_steps(0, Discrete(3), world, 200))
    assert [agent.act(context) for context in range(3)] == [0, 1, 2]


def test_a_baseline_is_not_left_for_a_gain_that_breaks_the_machine():
    def machine(is_broken, action):
        """The actions are to run it, to force it, and to mend it."""
        if is_broken:
            return -5.0 * (action == 2), int(action != 2 or rng.random() < 0.5)
        return [1.0, 2.0, 0.0][action], int(action == 1 and rng.random() < 0.4)

    rng = np.random.default_rng(0)
    agent = OnDemandAgent(Discrete(2), Discrete(3), baseline=lambda is_broken: 2 * is_broken, exploration=None, seed=0)
    agent.learn_from(random_steps(0, Discrete(3), machine, 400))
    assert [agent.act(is_broken) for is_broken in (0, 1)] == [0, 2]


@pytest.mark.parametrize("fatal", range(3))
def test_the_first_action_heeds_a_known_termination(fatal):
    ends = Known(lambda observation, action, following: action == fatal)
    assert fatal not in [OnDemandAgent(UNIT, Discrete(3), termination=ends, seed=seed).act(0.5) for seed in range(8)]


def test_an_action_that_has_always_ended_the_episode_is_learned_to():
    rng, agent = np.random.default_rng(0), OnDemandAgent(Discrete(4), Discrete(3), horizon=30, seed=0)
    agent.learn_from([Step(rng.integers(4), a, 1 + a / 5, rng.integers(4), a == 2) for a in rng.integers(3, size=100)])
    assert 2 not in play(agent, 0, lambda _, action: (1 + action / 5, rng.integers(4)), 10)


@pytest.mark.parametrize("horizon", [40, 41])
def test_an_asset_is_held_for_its_rent_and_sold_in_the_last_step(horizon):
    def world(held, sells):
        return held * (1.0 + 99 * sells), held * (1 - sells)

    transition, reward = Known(lambda *step: world(*step)[1]), Known(lambda held, sells, _: world(held, sells)[0])
    agent = OnDemandAgent(Discrete(2), Discrete(2), horizon=horizon, transition=transition, reward=reward, seed=0)
    assert play(agent, 1, world, horizon) == [0] * (horizon - 1) + [1]


@pytest.mark.parametrize("threshold", [17, 20], ids=["poor", "perfect"])
def test_a_thermostat_ends_at_the_right_temperature_whatever_its_rule(threshold):
    def room(temperature, is_on):
        following = temperature + (10 - temperature) / 10 + 2 * is_on + rng.normal(0, 0.1)
        return -((following - 20) ** 2), following

    rng, reward = np.random.default_rng(0), Known(lambda _, is_on, following: -((following - 20) ** 2))
    agent = OnDemandAgent(Box(0, 50, ()), Discrete(2), reward=reward, baseline=lambda t: int(t < threshold), seed=0)
    play(agent, 20.0, room, 50)
    assert np.mean([step.reward for step in agent.steps[-20:]]) > -1


@pytest.mark.parametrize("seed", range(3))
def test_an_optimal_repair_is_not_skipped_for_want_of_data(seed):
    def machine(wear, repairs):
        following = 0 if repairs else min(wear + (rng.random() < 0.3), 4)
        return earnings(wear, repairs, following), following

    def earnings(wear, repairs, _):
        return np.array([10.0, 9, 7, 4, 0])[wear] - 6 * repairs

    rng, rule = np.random.default_rng(seed), lambda wear: int(wear >= 2)
    agent = OnDemandAgent(Discrete(5), Discrete(2), reward=Known(earnings), baseline=rule, exploration=None, seed=0)
    play(agent, 0, machine, 40)
    assert all(step.action for step in agent.steps if step.observation >= 2)


def test_an_idle_flag_does_not_hide_slow_harm_from_a_baseline():
    def machine(seen, load):
        wear = 0.95 * seen["wear"] + 0.05 * load + rng.normal(0, 0.001)
        return 5 + load - 1.8 * wear, {"wear": wear, "rain": rng.integers(2)}

    rng, space = np.random.default_rng(0), Dict(wear=Box(-1, 2, (), np.float64), rain=Discrete(2))
    reward = Known(lambda _, load, following: 5 + load - 1.8 * following["wear"])
    agent = OnDemandAgent(space, UNIT, reward=reward, baseline=lambda _: 0.2, exploration=None, seed=0)
    agent.learn_from(steps := random_steps({"wear": 0.2, "rain": 0}, UNIT, machine, 150))
    assert max(play(agent, steps[-1].next_observation, machine, 5)) <= 0.2


def load_advised(space, steps, seed):
    """Load pays at once, but breaks machines. The less the better, and the baseline has 0.3."""

    def machines(broken, load):
        following = rng.random(space.shape) < np.where(broken, 0.8, 0.6 * load)
        return earnings(broken, np.array([load]), None)[0], following.astype(space.dtype)

    def earnings(broken, load, _):
        return np.where(np.reshape(broken, (len(load), -1)), -3, 1 + load[:, None]).mean(axis=1)

    rng, sound = np.random.default_rng(seed), np.zeros(space.shape, space.dtype)
    agent = OnDemandAgent(space, UNIT, reward=Known(earnings), baseline=lambda _: 0.3, exploration=None, seed=0)
    agent.learn_from(random_steps(sound, UNIT, machines, steps))
    return agent.act(sound)


@pytest.mark.parametrize("seed", [1, 1000, 1015, 1016, 1022])
def test_a_baseline_sees_the_harm_that_a_number_does_through_a_category(seed):
    assert load_advised(Discrete(2), 400, seed) <= 0.3


@pytest.mark.parametrize("space", [Discrete(2), Box(0, 1, (), np.int64)], ids=["category", "count"])
def test_a_baseline_sees_the_harm_of_a_known_chance_while_the_reward_is_learned(space):
    def breaks(is_broken, load, rng):
        return 1 * (rng.random(np.shape(load)) < np.where(is_broken, 0.8, 0.6 * load))

    rng = np.random.default_rng(1000)
    agent = OnDemandAgent(space, UNIT, transition=Known(breaks), baseline=lambda _: 0.3, exploration=None, seed=0)
    agent.learn_from(random_steps(0, UNIT, lambda o, load: (-3 if o else 1 + load, breaks(o, load, rng)), 200))
    assert agent.act(0) < 0.3


@pytest.mark.parametrize("space", [Discrete(2), MultiBinary(8)], ids=["one", "many"])
def test_harm_through_a_category_is_not_ruled_out_by_a_short_record(space):
    assert np.mean([load_advised(space, 40, seed) > 0.3 for seed in range(1000, 1012)]) <= 0.25


def test_endings_are_learned_from_a_history_that_has_no_actions():
    rng, walk = np.random.default_rng(0), Known(lambda place, stride: place + stride)
    agent = OnDemandAgent(Box(0, 20, ()), UNIT, transition=walk, reward=Known(lambda _, stride, __: 1 + stride), seed=0)
    agent.learn_from([Step(place, None, None, place, place > 7) for place in rng.uniform(0, 10, 300)])
    assert sum(play(agent, 3.0, lambda place, stride: (1 + stride, place + stride), 15)) < 4


def test_a_baseline_is_left_for_a_choice_whose_fee_only_keeping_it_repays():
    def shop(_, supplier):
        return 0.0, {"last": supplier, "margin": 200 + 30 * supplier + rng.normal(0, 3)}

    rng, space = np.random.default_rng(1), Dict(last=Discrete(2), margin=Box(0, 999, ()))
    agent = OnDemandAgent(
        space,
        Discrete(2),
        transition={"last": Known(lambda _, supplier: supplier)},
        reward=Known(lambda seen, supplier, following: following["margin"] - 40 * (supplier != seen["last"])),
        baseline=lambda _: 0,
        exploration=None,
        seed=0,
    )
    agent.learn_from(random_steps(today := {"last": 0, "margin": 200}, Discrete(2), shop, 70))
    assert agent.act(today) == 1


def test_a_choice_that_the_baseline_never_makes_gets_a_trial():
    def shop(_, promotes):
        sold = 100 + 30 * promotes + rng.normal(0, 3)
        return 2 * sold - 20 * promotes, sold

    rng, reward = np.random.default_rng(0), Known(lambda _, promotes, sold: 2 * sold - 20 * promotes)
    settings = {"reward": reward, "baseline": lambda _: 0, "exploration": Optimistic(weight=0)}
    agent = OnDemandAgent(Box(0, 999, ()), Discrete(2), seed=0, **settings)
    agent.learn_from(random_steps(100, Discrete(1), shop, 70))
    assert all(play(agent, 100, shop, 40)[-5:])

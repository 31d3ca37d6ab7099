"""Small problems on which a careless model locks onto a bad action."""

from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from toy_problems import Spy, play, random_steps

from ondemand_agent import Known, Learned, OnDemandAgent, Planner, Step, run_episode

LINE = Box(-np.inf, np.inf, (), np.float64)


@pytest.mark.parametrize("seed", range(2))
def test_the_bottom_of_a_bowl_is_found_among_idle_inputs(seed):
    rng, best = np.random.default_rng(seed), np.array([0.3, 0.7, 0.5])
    context, dose = Box(0, 1, (5,), np.float64), Box(0, 1, (3,), np.float64)
    agent = OnDemandAgent(context, dose, transition=Known(lambda o, a: o), subsolver=Planner(1), seed=seed)
    observation = rng.random(5)
    for _ in range(45):
        action, following = agent.act(observation), rng.random(5)
        agent.observe(observation, action, -((action - best) ** 2).sum() + rng.normal(0, 0.03), following)
        observation = following
    regret = np.median([((step.action - best) ** 2).sum() for step in agent.steps[-10:]])
    assert regret < ((rng.random((1000, 3)) - best) ** 2).sum(axis=1).mean() / 5  # Of random play's.


def last_action_as_the_best_moves(seed):
    rng, days = np.random.default_rng(seed), 70
    space = Dict(day=Box(0, days, (), np.int64), sales=Box(-50, 100, (), np.float64))
    agent = OnDemandAgent(space, Box(0, 1, (), np.float64), reward=Known(lambda o, a, n: n["sales"]), seed=seed)
    observation = {"day": 0, "sales": 0.0}
    for day, best in enumerate(np.linspace(0.2, 0.8, days), 1):
        action = agent.act(observation)
        following = {"day": day, "sales": 30 * np.exp(-(((action - best) / 0.25) ** 2)) + rng.normal(0, 2)}
        agent.observe(observation, action, following["sales"], following)
        observation = following
    return np.median([step.action for step in agent.steps[-10:]])


def test_a_best_action_that_moves_with_the_date_is_followed():
    lasts = [last_action_as_the_best_moves(seed) for seed in range(12)]
    assert np.median(np.abs(np.subtract(lasts, 0.76))) < 0.12


def test_the_last_step_is_not_spent_on_a_lesson_that_cannot_be_used():
    space = Box(0, 1, (), np.float64)

    def advice(horizon, seed):
        agent = OnDemandAgent(space, space, transition=Known(lambda o, a: o), horizon=horizon, seed=seed)
        rng = np.random.default_rng(seed)
        for action in rng.uniform(0, 0.3, 40):
            agent.observe(0.5, action, np.sin(12 * action) + rng.normal(0, 0.1), 0.5)
        return agent.act(0.5)

    last, early = ([advice(horizon, seed) > 0.4 for seed in range(10)] for horizon in (41, 400))
    assert advice(41, 0) == pytest.approx(np.pi / 24, abs=0.03)
    assert sum(last) < sum(early)


@pytest.mark.parametrize("seed", range(5))
def test_the_opening_comes_near_both_ends_of_the_action(seed):
    space = Box(0, 1, (), np.float64)
    agent = OnDemandAgent(space, space, transition=Known(lambda o, a: o), seed=seed)
    for _ in range(5):
        agent.observe(0.5, agent.act(0.5), 0.0, 0.5)
    actions = [step.action for step in agent.steps]
    assert min(actions) <= 1 / 9
    assert max(actions) >= 8 / 9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("low", "high", "idle"), [(0, 16, 0), (-16, 16, 0), (5, 21, 5)])
def test_where_the_episode_can_end_the_first_action_is_near_the_one_that_does_least(low, high, idle, seed):
    agent = OnDemandAgent(LINE, Box(low, high, (), np.float64), termination=Known(lambda o, a, n: n > 9), seed=seed)
    assert agent.act(0) == pytest.approx(idle, abs=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 1), (0, 3)])
def test_a_gentle_opening_still_varies_a_small_whole_number(low, high, seed):
    agent = OnDemandAgent(LINE, Box(low, high, (), np.int64), termination=Known(lambda o, a, n: n > 9), seed=seed)
    actions = play(agent, 0, lambda o, a: (0, a), 3)
    assert np.ptp(actions) >= 1 >= np.abs(actions).max()


@pytest.mark.parametrize("seed", range(3))
def test_otherwise_the_opening_favours_neither_end(seed):
    agent = OnDemandAgent(LINE, Box(0, 1, (3,), np.float64), horizon=200, seed=seed)
    assert np.mean(play(agent, 0, lambda o, a: (a.sum(), 0), 6)) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("space", [Box(0, 100, (2,), np.float64), Box(0, 1, (8,), np.int64)], ids=["amounts", "flags"])
def test_the_opening_tells_the_coordinates_apart(space, seed):
    agent = OnDemandAgent(LINE, space, horizon=100, seed=seed)
    actions = np.array(play(agent, 0, lambda o, a: (a[0] - a[1], 0), 5))
    spreads = np.linalg.svd(actions - actions.mean(axis=0), compute_uv=False)
    assert spreads[1] > spreads[0] / 10


def test_a_paying_episode_is_not_taken_to_the_edge_of_its_ending():
    wage, falls = Known(lambda o, a, n: 1 - a**2), Known(lambda o, a, n: np.abs(n) > 3)
    agent = OnDemandAgent(LINE, Box(-1, 1, (), np.float64), reward=wage, termination=falls, horizon=60, seed=0)
    play(agent, 0, lambda o, a: (1 - a**2, 0.9 * o + a), 40)
    assert max(abs(step.next_observation) for step in agent.steps) < 1.5


@pytest.mark.parametrize(("pay", "can_end", "looks"), [(1, False, True), (-1, True, True), (1, True, False)])
def test_a_flat_reward_is_left_for_new_places_unless_an_ending_would_forfeit_it(pay, can_end, looks):
    spy, stride = Spy(0), Box(-1, 1, (), np.float64)
    wage, falls = Known(lambda o, a, n: np.full(len(n), pay)), Known(lambda o, a, n: n > 9) if can_end else None
    agent = OnDemandAgent(LINE, stride, reward=wage, termination=falls, subsolver=spy, horizon=200, seed=0)
    places = np.random.default_rng(0).uniform(-0.5, 0.5, 30)
    agent.learn_from(Step(here, there - here, pay, there) for here, there in pairwise(places))
    agent.act(places[-1])
    (problem,) = spy.problems
    assert (problem.step(problem.states(np.array([1.5])), np.zeros(1))[1][0] > pay) == looks


@pytest.mark.parametrize("seed", [1000, 1001])
def test_a_system_that_pays_for_lasting_is_kept_up_though_no_ending_was_declared(seed):
    rng = np.random.default_rng(seed)
    agent = OnDemandAgent(LINE, Box(-1, 1, (), np.float64), horizon=100, seed=seed)
    play(agent, 0, lambda tilt, push: (1, 1.05 * tilt + 0.2 * push + 0.02 * rng.normal()), 60)
    assert max(abs(step.next_observation) for step in agent.steps) < 1


@pytest.mark.parametrize("seed", [1000, 1001])
def test_a_learned_cost_of_effort_does_not_keep_the_car_in_its_valley(seed):
    env = gym.make("MountainCarContinuous-v0", max_episode_steps=120)
    agent = OnDemandAgent(env.observation_space, env.action_space, horizon=999, seed=seed)
    positions = [step.observation[0] for step in run_episode(agent, env, seed=seed).steps]
    assert np.ptp(positions) > 0.3


@pytest.mark.parametrize("seed", [1000, 1001])
def test_the_best_price_is_not_left_for_new_readings_of_a_running_total(seed):
    def shop(sold, price):
        return price * (1 - price), sold + 1 - price

    agent = OnDemandAgent(LINE, Box(0, 1, (), np.float64), horizon=40, seed=seed)
    assert np.median(play(agent, 0, shop, 40)[10:]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("seed", range(2))
def test_an_untried_choice_is_hoped_to_lead_to_the_best_category(seed):
    rng, space, best = np.random.default_rng(seed), Discrete(2), 4
    agent = OnDemandAgent(space, Discrete(5), reward=Known(lambda o, a, n: n), horizon=300, seed=seed)
    observation = 0
    for _ in range(60):
        following = int(rng.random() < 0.75)  # Better than an even chance, which is all that an untried one promises.
        agent.observe(observation, 0, following, following)
        observation = following
    actions = play(agent, observation, lambda o, a: (int(a == best or (a == 0 and rng.random() < 0.75)),) * 2, 40)
    assert np.mean(np.equal(actions[-10:], best)) > 0.5


def test_a_far_state_that_is_known_to_pay_is_sought_past_a_near_one():
    def reward(observation, action, following):
        return np.where(following == 0, 2.0, 10.0 * (observation == 4))

    def chain(observation, action):
        following = min(observation + 1, 4) * int(action)
        return float(reward(observation, action, following)), following

    agent = OnDemandAgent(Discrete(5), Discrete(2), reward=Known(reward), horizon=200, seed=0)
    assert play(agent, 0, chain, 40)[-5:] == [1] * 5


@pytest.mark.parametrize("power", [-700, 700])
def test_the_unit_of_a_learned_reward_changes_no_action(power):
    def actions(unit):
        agent = OnDemandAgent(LINE, Box(-1, 1, (), np.float64), horizon=20, seed=0)
        return np.array(play(agent, 0, lambda o, a: (-unit * (o / 2 + a - 1) ** 2, o / 2 + a), 12))

    assert actions(2.0**power) == pytest.approx(actions(1.0))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_known_reward_in_any_unit_shows_that_the_state_matters(unit):
    cost = Known(lambda o, a, n: -unit * (n - 1) ** 2)
    agent = OnDemandAgent(LINE, Box(-1, 1, (), np.float64), reward=cost, horizon=20, seed=0)
    play(agent, 0, lambda o, a: (-unit * (o / 2 + a - 1) ** 2, o / 2 + a), 20)
    assert [step.next_observation for step in agent.steps[10:]] == pytest.approx([1] * 10, abs=0.2)


def test_doubt_far_beyond_the_record_does_not_draw_an_order_to_its_bound():
    def largest_order(rng):
        def shop(_, order):
            sold = min(order, round(rng.normal(50, 8)))
            return 3.0 * sold - order, sold

        space, sales = Box(0, 300, (), np.int64), Learned(at_most=lambda _, order: order)
        agent = OnDemandAgent(space, space, transition=sales, reward=Known(lambda _, a, sold: 3.0 * sold - a), seed=0)
        agent.learn_from(random_steps(50, Box(40, 64, (), np.int64), shop, 40))
        return max(play(agent, 50, shop, 5))

    assert np.quantile([largest_order(np.random.default_rng(seed)) for seed in range(12)], 0.75) < 110

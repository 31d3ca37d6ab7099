import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from scipy.linalg import solve_discrete_are
from scipy.stats import norm
from toy_problems import HELD, UNIT, Spy, bandit, peak, play, random_steps

from ondemand_agent import Known, Learned, Limits, OnDemandAgent, Planner, Step
from ondemand_agent.planning.effects import effect_depth
from ondemand_agent.planning.view import FlatProblem


def investor(delay, **settings):
    """An agent to whom each unit invested returns 2 after `delay` steps."""
    return OnDemandAgent(
        Box(0, 1, (delay,), np.float64),
        UNIT,
        transition=Known(lambda o, a: np.column_stack([a, o[:, :-1]])),
        reward=Known(lambda o, a, n: 2 * o[:, -1] - a),
        seed=0,
        **settings,
    )


def depth(problem):
    return effect_depth(FlatProblem(problem))


@pytest.mark.parametrize("delay", [1, 4])
def test_a_delayed_effect_is_looked_past(delay):
    spy = Spy(0)
    investor(delay, subsolver=spy).act(np.zeros(delay))
    assert depth(spy.problems[0]) > 2 * delay
    assert investor(delay).act(np.zeros(delay)) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("space", "best", "allowed"),
    [
        (Box(0, 1, (3,)), [0.7, 0.2, 0.1], lambda o, a: np.isclose(a.sum(axis=1), 1)),
        (Box(-1, 0, (1,)), -0.3, None),
        (Box(0, 1, (1,)), 0.5, None),
    ],
    ids=["shares", "nothing is the most", "a peak midway"],
)
def test_a_bandit_is_not_planned_ahead_where_nothing_and_the_most_earn_alike(space, best, allowed):
    reward = Known(lambda o, a, n: -((a - best) ** 2).sum(axis=1))
    assert depth(bandit(space, reward=reward, limits=Limits(allowed=allowed)).problem(0)) == 1


def test_plans_reach_as_far_as_a_goal_that_random_ones_miss():
    """It takes two of five moves in turn, eight times without a slip."""
    combination = Known(lambda o, a: np.where(a == np.where(o % 2 == 0, 1, 3), o + 1, 0))
    reward = Known(lambda o, a, n: 1.0 * (n >= 8))
    agent = OnDemandAgent(Box(0, 50, ()), Discrete(5), transition=combination, reward=reward, seed=0)
    assert depth(agent.problem(0)) >= 8


@pytest.mark.parametrize(
    ("settings", "invested"),
    [
        ({"subsolver": Planner(lookahead=2)}, 0),
        ({"subsolver": Planner(lookahead=3)}, 1),
        ({"horizon": 2}, 0),
        ({"horizon": 3}, 1),
        ({"discount": 0.65}, 0),
        ({"discount": 0.75}, 1),
    ],
    ids=str,
)
def test_a_return_counts_only_within_the_lookahead_and_the_horizon_and_as_discounted(settings, invested):
    assert investor(2, **settings).act([0, 0]) == pytest.approx(invested, abs=0.02)


@pytest.mark.parametrize(("wage", "quits"), [(1, False), (-1, True)])
def test_termination_forfeits_what_would_follow(wage, quits):
    agent = OnDemandAgent(
        Discrete(2),
        Discrete(2),
        transition=Known(lambda o, a: a),
        reward=Known(lambda o, a, n: wage * (1 + a)),
        termination=Known(lambda o, a, n: n == 1),
        seed=0,
    )
    assert agent.act(0) == quits


@pytest.mark.parametrize("price", [1.25, 5])
def test_a_newsvendor_orders_a_quantile_of_the_demand(price):
    amount, demands = Box(0, 100, (), np.float64), np.random.default_rng(0).normal(50, 10, 200)
    profit = Known(lambda o, order, demand: price * np.minimum(order, demand) - order)
    agent = OnDemandAgent(amount, amount, transition=Learned([]), reward=profit, seed=0)
    agent.learn_from(Step(demands[t], None, None, demands[t + 1]) for t in range(199))
    assert agent.act(50) == pytest.approx(norm.ppf(1 - 1 / price, 50, 10), abs=2.5)


def test_a_small_stochastic_mdp_is_solved():
    rewards = np.array([[0, -0.5], [0, -0.5], [4, 3]])  # By state and action.
    moves = np.array(
        [
            [[1, 0, 0], [0.2, 0.8, 0]],
            [[0.9, 0.1, 0], [0, 0.2, 0.8]],
            [[0.2, 0, 0.8], [0.9, 0, 0.1]],
        ]
    )
    values = np.zeros((3, 2))
    for _ in range(200):
        values = rewards + 0.95 * moves @ values.max(axis=1)
    assert (values.argmax(axis=1) != rewards.argmax(axis=1)).any()

    def world(state, action):
        return rewards[state, action], rng.choice(3, p=moves[state, action])

    rng, agent = np.random.default_rng(0), OnDemandAgent(Discrete(3), Discrete(2), seed=0)
    agent.learn_from(random_steps(0, Discrete(2), world, 100))
    assert [agent.act(state) for state in range(3)] == values.argmax(axis=1).tolist()


def test_a_sampled_known_reward_is_maximised_in_expectation():
    agent = bandit(reward=Known(lambda o, a, n, rng: rng.normal(-((a - 0.7) ** 2), 0.3)))
    assert play(agent, 0, peak, 6) == pytest.approx([0.7] * 6, abs=0.03)


def test_a_sampled_known_demand_is_met_at_its_quantile():
    amount = Box(0, 100, (), np.float64)
    demand = Known(lambda o, a, rng: rng.normal(50, 10, len(a)))
    agent = OnDemandAgent(
        amount, amount, transition=demand, reward=Known(lambda o, a, n: 5 * np.minimum(a, n) - a), seed=0
    )
    assert play(agent, 50, lambda o, a: (0, 50), 6) == pytest.approx([58.4] * 6, abs=5)


def test_a_sampled_known_category_counts_even_when_it_is_unlikely():
    lottery = Known(lambda o, a, rng: rng.random(len(a)) < 0.3 * a)
    agent = OnDemandAgent(
        Discrete(2), Discrete(2), transition=lottery, reward=Known(lambda o, a, n: 10.0 * o - a), seed=0
    )
    assert np.mean(play(agent, 0, lambda o, a: (0, 0), 10)) >= 0.9


def test_a_small_stochastic_mdp_with_a_modest_margin_is_solved():
    rng = np.random.default_rng(0)

    def world(state, action):
        return 4.0 * state - action, int(rng.random() < (0.45 if action else 0.05))

    actions = []
    for seed in range(3):  # The planner samples, and so errs now and then.
        agent = OnDemandAgent(Discrete(2), Discrete(2), exploration=None, seed=seed)
        agent.learn_from(random_steps(0, Discrete(2), world, 300))
        actions += play(agent, 0, world, 16)
    assert np.mean(actions) >= 0.9


def test_the_chance_of_ending_is_counted_once():
    agent = OnDemandAgent(
        Discrete(2),
        Discrete(2),
        horizon=2,
        reward=Known(lambda o, a, n: 1.0 + 2 * a),
        termination=Known(lambda o, a, n: n == 1),
        subsolver=Planner(2),
        exploration=None,
        seed=0,
    )
    agent.learn_from([Step(0, t % 2, 0, int(t % 4 == 1)) for t in range(80)])
    assert agent.act(0) == 1


def test_a_budget_is_spread_over_the_whole_horizon():
    cake, eaten = Box(0, 100, (), np.float64), Known(lambda o, a, n: np.sqrt(o - n))
    agent = OnDemandAgent(
        cake, Box(0, 5, (), np.float64), horizon=100, transition=Known(lambda o, a: o - a), reward=eaten, seed=0
    )
    play(agent, 100.0, lambda o, a: (np.sqrt(min(o, a)), max(o - a, 0)), 100)
    assert sum(step.reward for step in agent.steps) > 0.97 * 100


def test_a_payback_a_hundred_steps_away_is_seen():
    reward = Known(lambda o, a, n: 300.0 * (n >= 100) - a)
    known = {"transition": Known(lambda o, a: o + a), "reward": reward, "termination": Known(lambda o, a, n: n >= 100)}
    assert OnDemandAgent(Box(0, 200, (), np.float64), UNIT, horizon=105, seed=0, **known).act(0) > 0.5


@pytest.mark.parametrize("seed", range(3))
def test_an_unstable_linear_system_gets_the_riccati_action(seed):
    a, b, start = np.array([[1.05, 0.2], [0, 1.0]]), np.array([[0], [0.3]]), np.array([1.0, -0.5])
    cost = solve_discrete_are(a, b, np.eye(2), [[0.5]])
    agent = OnDemandAgent(
        Box(-np.inf, np.inf, (2,), np.float64),
        Box(-5, 5, (1,), np.float64),
        horizon=100,
        transition=Known(lambda x, u: x @ a.T + u @ b.T),
        reward=Known(lambda x, u, n: -(x**2).sum(axis=1) - 0.5 * u[:, 0] ** 2),
        seed=seed,
    )
    assert agent.act(start) == pytest.approx(-np.linalg.solve(0.5 + b.T @ cost @ b, b.T @ cost @ a @ start), abs=0.05)


def test_each_of_many_coordinates_is_optimised_where_they_add_up():
    best = np.random.default_rng(0).random(60)
    agent = bandit(Box(0, 1, (60,), np.float64), reward=Known(lambda o, a, n: -np.abs(a - best).sum(axis=1)))
    assert np.abs(agent.act(0) - best).mean() < 0.02


@pytest.mark.parametrize("best", range(15, 26))
def test_the_best_whole_number_is_found_exactly_in_a_generous_range(best):
    known = {"transition": Known(lambda o, a: o), "reward": Known(lambda o, a, n: 3 * np.minimum(a, best) - a)}
    for seed in range(5):
        assert OnDemandAgent(UNIT, Box(0, 1000, (), np.int64), seed=seed, **known).act(0.5) == best


@pytest.mark.parametrize("termination", [None, Learned(["action"])])
def test_an_ending_is_learned_from_history_and_avoided(termination):
    agent = OnDemandAgent(UNIT, UNIT, horizon=30, reward=Known(lambda o, a, n: 1 + a), termination=termination, seed=0)
    agent.learn_from(Step(o, a, 1 + a, a, a > 0.6) for o, a in np.random.default_rng(0).random((80, 2)))
    assert 0.2 < agent.act(0.3) < 0.6


@pytest.mark.parametrize("lead", [1, 3])
def test_an_order_that_arrives_later_is_a_quantile_of_the_demand_then(lead):
    def pipeline(observation, action):
        return np.column_stack([observation["orders"][:, 1:], action])

    def demand(observation, action, rng):
        return rng.uniform(0, 10, (len(action), 1))

    def profit(observation, action, following):
        return 10 * np.minimum(observation["orders"][:, 0], following["demand"][:, 0]) - action[:, 0]

    space = Dict(orders=Box(0, 10, (lead,), float), demand=Box(0, 10, (1,), float))
    transition = {"orders": Known(pipeline), "demand": Known(demand)}
    agent = OnDemandAgent(space, Box(0, 10, (1,), float), transition=transition, reward=Known(profit), seed=0)
    assert agent.act({"orders": np.full(lead, 5.0), "demand": [5.0]}) == pytest.approx([9], abs=1.2)


@pytest.mark.parametrize("cost", [1, 10])
def test_a_large_cost_of_effort_does_not_hide_what_a_little_effort_returns(cost):
    agent = OnDemandAgent(
        Box(0, 10, (), np.float64),
        Box(0, 10, (), np.float64),
        transition=Known(lambda o, a: a),
        reward=Known(lambda o, a, n: 0.8 * cost * o - cost * a**2),
        seed=0,
    )
    assert agent.act(0.0) == pytest.approx(0.4, abs=0.1)  # Where 0.8 a - a² peaks.


def test_each_of_many_orders_follows_a_best_amount_that_jumps_from_step_to_step():
    space, rng = Box(0, 200, (7,), np.float64), np.random.default_rng(0)
    reward = Known(lambda o, a, n: -np.abs(a - o).sum(axis=1))
    agent = OnDemandAgent(space, space, transition=Known(lambda o, a: o), reward=reward, seed=0)
    for best in rng.uniform(2, 20, (5, 7)):
        action = agent.act(best)
        assert action == pytest.approx(best, abs=1)
        agent.observe(best, action, 0, best)


@pytest.mark.parametrize("best", [3, 250, 617, 998])
def test_each_of_a_thousand_choices_is_tried(best):
    pays = Known(lambda o, a, n: 1.0 * (a == best))
    assert OnDemandAgent(UNIT, Discrete(1000), horizon=1, transition=HELD, reward=pays, seed=0).act(0) == best

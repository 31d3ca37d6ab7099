import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.utils.env_checker import check_env
from toy_problems import HELD, UNIT, Spy, bandit, peak, play, random_steps

from ondemand_agent import EpsilonGreedy, Known, Limits, OnDemandAgent, Optimistic, TrustFactor
from ondemand_envs import Multiset

LINE = Box(-np.inf, np.inf, (), np.float64)
MIXED = Dict(bag=Multiset((2,), 20), level=Box(-np.inf, np.inf, (1,)), mood=Discrete(3, start=1))
LEVER = Box(-1, 1, (1,))


def trained(reward=lambda o, a, n: n, **settings):
    """An agent that has seen a few low actions each lead to about itself, and the problem that it then poses."""
    rng, spy = np.random.default_rng(0), Spy(0)
    agent = OnDemandAgent(LINE, UNIT, reward=Known(reward), subsolver=spy, seed=0, **settings)
    agent.learn_from(random_steps(0, Box(0, 0.4, ()), lambda o, a: (0, rng.normal(a, 0.02)), 20))
    agent.act(0.2)
    return agent, spy.problems[0]


def rewards_of(problem, actions, rng=None):
    return problem.step(np.tile(problem.start, (len(actions), 1)), np.array(actions), rng)[1]


@pytest.fixture(
    scope="module", params=[{}, {"horizon": 30, "limits": Limits(max_change=0.5)}], ids=["plain", "limited"]
)
def problems(request):
    spy = Spy([0])
    MIXED.seed(0)
    agent = OnDemandAgent(MIXED, LEVER, subsolver=spy, replan=TrustFactor(1), seed=0, **request.param)
    play(agent, MIXED.sample(), lambda o, a: (a[0], MIXED.sample()), 7)
    return spy.problems


def test_every_problem_has_the_same_spaces_and_they_hold_its_states(problems):
    rng = np.random.default_rng(0)
    assert len(problems) > 1
    for problem in problems:
        assert (problem.state_space, problem.action_space) == (problems[0].state_space, LEVER)
        problem.state_space.seed(0)
        states = np.array([problem.start, problem.state_space.sample(), problem.state_space.high])
        for chance in (rng, None, rng):
            assert all(state in problem.state_space for state in states)
            states, rewards, terminated = problem.step(states, rng.uniform(-1, 1, (3, 1)), chance)
            assert (rewards.shape, terminated.shape, terminated.dtype) == ((3,), (3,), bool)
            assert np.isfinite(rewards).all()


def test_as_env_passes_gymnasiums_checker(problems):
    check_env(problems[-1].as_env(), skip_render_check=True)


def test_the_mean_step_is_the_mean_of_the_sampled_ones():
    _, problem = trained(exploration=None)
    sampled = rewards_of(problem, [0.3] * 2000, np.random.default_rng(0))
    assert rewards_of(problem, [0.3, 0.3]) == pytest.approx(sampled.mean(), abs=0.003)
    assert (sampled.mean(), sampled.std()) == pytest.approx((0.3, 0.02), abs=0.015)
    assert (sampled == rewards_of(problem, [0.3] * 2000, np.random.default_rng(0))).all()


def test_a_state_far_from_the_data_stands_for_the_right_observation():
    spy = Spy(0)
    agent = OnDemandAgent(
        LINE, UNIT, transition=Known(lambda o, a: 10 * o), reward=Known(lambda o, a, n: o), subsolver=spy
    )
    agent.act(1)
    states = spy.problems[0].start[None]
    for power in range(6):
        states, rewards, _ = spy.problems[0].step(states, [0])
        assert rewards[0] == pytest.approx(10**power)


def test_a_simulated_episode_ends_with_the_real_horizon():
    spy = Spy(0)
    play(bandit(horizon=6, subsolver=spy, exploration=None, replan=TrustFactor(1)), 0, peak, 3)
    problem, env = spy.problems[-1], spy.problems[-1].as_env()
    assert (problem.steps_left, problem.discount) == (4, 1)
    assert (env.reset()[0] == problem.start).all()
    assert [env.step(0.5)[2:4] for _ in range(4)] == [(False, False)] * 3 + [(True, False)]


def test_without_a_horizon_it_is_discounted_and_cut_off_but_never_terminated():
    _, problem = trained()
    assert (problem.steps_left, problem.discount) == (None, 0.95)
    env = problem.as_env()
    env.reset()
    assert next(ends for _ in range(2000) if any(ends := env.step(0.5)[2:4])) == (False, True)


def test_known_termination_ends_a_step():
    _, problem = trained(termination=Known(lambda o, a, n: n > 0.25))
    assert problem.step(np.tile(problem.start, (2, 1)), [0.1, 0.4])[2].tolist() == [False, True]


def test_a_state_without_its_batch_axis_is_refused():
    _, problem = trained()
    with pytest.raises(ValueError, match=r"state\[None\]"):
        problem.step(problem.start, [0.5])


def test_optimism_favours_the_untried_even_when_it_would_pay_only_tomorrow():
    problem, plans = trained(lambda o, a, n: o)[1], [[0.2, 0.2], [1, 0.2]]
    tried, untried = (problem.rollout(problem.start, plans) - problem.rollout(problem.start, plans, optimism=False))[
        :, 1
    ]
    assert untried > 2 * tried > 0


@pytest.mark.parametrize("optimism", [False, True])
def test_a_rollout_is_its_steps_one_after_another(problems, optimism):
    problem, plans = problems[-1], np.random.default_rng(0).uniform(-1, 1, (4, 3, 1))
    problem = problem.optimistic(shifts=np.ones(8), bonus=lambda observations, actions, sds: sds.sum(axis=1))
    states, expected = np.tile(problem.start, (4, 1)), []
    for t in range(3):
        states, rewards, _ = problem.step(states, plans[:, t], optimism=optimism)
        expected.append(rewards)
    assert problem.rollout(problem.start, plans, optimism=optimism) == pytest.approx(np.transpose(expected), abs=1e-4)


def test_a_rollout_earns_nothing_after_a_termination_or_the_horizon():
    spy, ended = Spy(0), Known(lambda o, a, n: n > 0.5)
    settings = {"transition": Known(lambda o, a: a), "reward": Known(lambda o, a, n: 1 + a), "termination": ended}
    OnDemandAgent(UNIT, UNIT, horizon=3, subsolver=spy, **settings).act(0)
    rewards = spy.problems[0].rollout(spy.problems[0].start, [[0, 0, 0, 0], [0, 1, 0, 0]])
    assert rewards.tolist() == [[1, 1, 1, 0], [1, 2, 0, 0]]


def test_scenarios_are_shared_by_the_plans_and_count_the_noise():
    _, problem = trained(lambda o, a, n: (n - 0.3) ** 2, exploration=None)
    first, second = problem.rollout(problem.start, [[0.3], [0.3]], scenarios=500)
    assert first == second
    assert first == pytest.approx(rewards_of(problem, [0.3] * 5000, np.random.default_rng(0)).mean(), rel=0.2)


def test_gains_feed_the_observations_departure_back():
    spy, known = Spy(0), {"transition": Known(lambda o, a: o + a), "reward": Known(lambda o, a, n: a)}
    OnDemandAgent(LINE, UNIT, subsolver=spy, **known).act(7)
    rewards = spy.problems[0].rollout(spy.problems[0].start, [[0.8] * 3], gains=np.array([[[-0.5]]]))
    assert rewards[0] == pytest.approx([0.8, 0.4, 0.2])


def test_states_and_observations_are_each_others_inverse(problems):
    problem, observed = problems[-1], {"bag": [[3, 4], [0, 9]], "level": [[0.5], [-2]], "mood": [1, 3]}
    back = problem.observations(problem.states(observed))
    assert all(back[name] == pytest.approx(np.array(observed[name])) for name in observed)
    assert problem.states(problem.observations(problem.start[None]))[0] == pytest.approx(problem.start)


def test_permitted_applies_the_limits():
    _, problem = trained(limits=Limits(allowed=lambda o, a: a <= 0.5))
    assert problem.permitted(problem.start, [0.25, 0.9]) == pytest.approx([0.25, 0.5], abs=0.01)


@pytest.mark.parametrize(
    ("plans", "options", "message"),
    [([0.5], {}, r"\(n, depth\)"), ([[np.nan]], {}, "finite"), ([[0.5]], {"gains": [1]}, r"shape \(1, 1, 1\)")],
)
def test_a_bad_rollout_is_refused_with_the_right_shape(plans, options, message):
    _, problem = trained()
    with pytest.raises(ValueError, match=message):
        problem.rollout(problem.start, plans, **options)


@pytest.mark.parametrize("exploration", [None, EpsilonGreedy(0)])
def test_other_exploration_adds_no_bonus(exploration):
    assert rewards_of(trained(lambda o, a, n: o, exploration=exploration)[1], [1]) == pytest.approx(0.2)


def test_forecasts_are_free_of_optimism():
    optimist, realist = (trained(exploration=exploration)[0] for exploration in (Optimistic(), None))
    assert optimist.forecast(0.2, 1) == realist.forecast(0.2, 1)


def test_a_shift_of_ones_own_is_by_whole_sds():
    _, problem = trained()
    shifted = problem.optimistic(shifts=np.array([2.0, 0]), bonus=lambda o, a, sds: -2 * sds[:, 0])
    assert rewards_of(shifted, [0.2, 1]) == pytest.approx(rewards_of(problem.optimistic(), [0.2, 1]))


def test_a_real_observation_on_a_threshold_stays_on_it():
    pays = Known(lambda o, a, n: np.where(o >= 0.9, a, -a))
    agent = OnDemandAgent(UNIT, Discrete(2), transition=HELD, reward=pays, replan=TrustFactor(3, 3), seed=0)
    assert play(agent, 0.9, lambda o, a: (a, o), 6) == [1] * 6
    problem = agent.problem(0.9)
    assert problem.observations(problem.start[None]) == 0.9
    cents = np.arange(101) / 100
    assert problem.observations(problem.states(cents)).tolist() == cents.tolist()


def test_the_mean_path_of_a_sampled_walk_does_not_drift():
    walk = Known(lambda o, a, rng: o + rng.standard_normal(len(o)))
    problem = OnDemandAgent(LINE, UNIT, transition=walk, reward=Known(lambda o, a, n: n), seed=0).problem(0)
    assert np.abs(problem.rollout(problem.start, np.zeros((1, 100)))).max() < 5  # Half the sd of one walk.

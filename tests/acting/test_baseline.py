import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from toy_problems import UNIT, Spy, bandit, peak, play, random_steps

from ondemand_agent import EpsilonGreedy, Known, OnDemandAgent, Optimistic, Step


def test_the_rule_sees_only_real_observations_one_at_a_time():
    def rule(observation):
        shown.append(observation)
        return 0.5

    shown, space, rng = [], Box(0, 1, (2,)), np.random.default_rng(0)
    agent = OnDemandAgent(space, UNIT, baseline=rule, seed=0)
    play(agent, np.float32([0, 0]), lambda o, a: (1 + a, np.float32([a, rng.random()])), 8)
    assert all(observation in space for observation in shown)
    assert {tuple(observation) for observation in shown} == {tuple(step.observation) for step in agent.steps}


@pytest.mark.parametrize("exploration", [Optimistic(), EpsilonGreedy(1), None])
@pytest.mark.parametrize("subsolver", [None, Spy(1)], ids=["planner", "reckless"])
def test_it_opens_with_the_rule_and_never_leaps_from_what_it_has_tried(exploration, subsolver):
    actions = play(bandit(baseline=lambda o: 0.2, exploration=exploration, subsolver=subsolver), 0, peak, 10)
    assert actions[0] == 0.2
    assert np.abs(np.subtract(actions[:4], 0.2)).max() <= 0.25
    assert all(np.abs(np.subtract(actions[:t], actions[t])).min() <= 0.25 for t in range(1, 10))


def test_a_good_rule_loses_little():
    agent = bandit(baseline=lambda o: 0.7)
    play(agent, 0, peak, 20)
    assert np.mean([step.reward for step in agent.steps]) > 0.97


def test_a_poor_rule_is_left_behind():
    assert np.median(play(bandit(baseline=lambda o: 0.2), 0, peak, 30)[-5:]) == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize(("gain", "noise", "expected"), [(5, 0.1, 1), (0.05, 1, 0)])
def test_without_exploring_only_a_sure_gain_moves_it(gain, noise, expected):
    agent = bandit(Discrete(2), baseline=lambda o: 0, exploration=None)
    for luck in np.random.default_rng(0).normal(0, noise, 6):
        agent.observe(0, 0, 10 + luck, 0)
        agent.observe(0, 1, 10 + luck + gain, 0)
    assert agent.act(0) == expected


def test_a_baseline_that_earns_nothing_is_left():
    assert max(play(bandit(baseline=lambda o: 0.0), 0, lambda o, a: (a, 0), 20)) > 0.3


@pytest.mark.parametrize("joined", [True, False], ids=["steps join up", "each morning starts at 0"])
@pytest.mark.parametrize("record", [90, 3])
def test_a_broken_record_sends_it_back_to_the_rule(joined, record):
    portions = Box(0, 100, (), np.int64)
    profit = Known(lambda morning, order, evening: 3 * np.minimum(order, evening) - order)
    agent, morning = OnDemandAgent(portions, portions, reward=profit, baseline=lambda o: 12, seed=0), 24 * joined
    for demand in [*np.random.default_rng(0).poisson(24, 15), record]:
        order = agent.act(morning)
        agent.observe(morning, order, profit.function(morning, order, demand), demand)
        morning = demand * joined
    assert order > 12
    assert agent.act(morning) == 12


@pytest.mark.parametrize(("horizon", "pays"), [(15, True), (1000, False)])
def test_slow_harm_counts_for_as_long_as_the_episode_lasts(horizon, pays):
    """Load earns 1 at once. Kept up, its wear comes to cost 1.3."""

    def machine(wear, load):
        following = 0.95 * wear + 0.05 * load + rng.normal(0, 0.001)
        return earnings(wear, load, following), following

    def earnings(_, load, wear):
        return 5 + load - 1.3 * wear

    rng, settings = np.random.default_rng(1000), {"baseline": lambda _: 0.2, "exploration": None, "horizon": horizon}
    agent = OnDemandAgent(Box(-1, 2, (), np.float64), UNIT, reward=Known(earnings), seed=0, **settings)
    agent.learn_from(steps := random_steps(0.2, UNIT, machine, 150))
    assert (agent.act(steps[-1].next_observation) > 0.2) == pays


def test_a_fine_that_noise_will_bring_later_is_counted():
    def oven(heat, load):
        return earnings(heat, load, None), 0.6 * heat + load + rng.normal(0, 0.25)

    def earnings(heat, load, _):
        return 1 + load - 10 * (heat > 2.2)

    rng, gauge = np.random.default_rng(1000), Box(-9, 9, (), np.float64)
    agent = OnDemandAgent(gauge, UNIT, reward=Known(earnings), baseline=lambda _: 0.3, exploration=None, seed=0)
    agent.learn_from(random_steps(1.0, UNIT, oven, 300))
    play(agent, 0.75, oven, 40)
    assert np.mean([step.reward for step in agent.steps]) > 1.3  # The baseline's.


def test_trials_keep_to_their_budget_when_every_step_is_history():
    rng, steps, actions = np.random.default_rng(0), [], []
    for _ in range(20):
        agent = bandit(baseline=lambda o: 0.7)
        agent.learn_from(steps)
        actions.append(action := agent.act(0))
        steps.append(Step(0, action, 1 - 20 * (action - 0.7) ** 2 + rng.normal(0, 0.3), 0))
    assert 0 < np.mean(np.array(actions[3:]) != 0.7) < 0.5

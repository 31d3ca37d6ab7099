"""What the default model remembers of earlier steps."""

from itertools import pairwise

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from toy_problems import UNIT, Spy, play

from ondemand_agent import GaussianProcess, Given, Known, Learned, OnDemandAgent, Step

GAUGE = Box(-20, 20, (), np.float64)


def plant(delay, rate=1.0, noise=0.01):
    """A level that follows the action after a dead time, through a hidden lag. It pays to hold it at 0.7."""
    waiting, hidden, rng = [0.5] * delay, [0.5], np.random.default_rng(delay)

    def world(level, action):
        waiting.append(float(action))
        hidden[0] += rate * (waiting.pop(0) - hidden[0])
        following = (level + hidden[0]) / 2 + noise * rng.normal()
        return -abs(following - 0.7), following

    return world


def steps_of(world, count):
    steps, level = [], 0.5
    for action in np.random.default_rng(0).random(count):
        steps.append(Step(level, action, *world(level, action)))
        level = steps[-1].next_observation
    return steps


def error(steps, **settings):
    """Of the forecasts of the last ten steps."""
    agent, errors = OnDemandAgent(GAUGE, UNIT, seed=0, **settings), []
    agent.learn_from(steps[:-10])
    for step in steps[-10:]:
        errors.append(agent.forecast(*step[:2]).next_observation.mean - step.next_observation)
        agent.observe(*step)
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize(("delay", "rate"), [(3, 1.0), (10, 1.0), (2, 0.3)])
def test_a_dead_time_and_a_hidden_lag_are_found_with_nothing_declared(delay, rate):
    steps = steps_of(plant(delay, rate, noise=0.003), 100)
    assert error(steps) < error(steps, memory=0) / 3


def test_no_more_steps_are_remembered_than_asked():
    steps = steps_of(plant(4), 80)
    assert error(steps, memory=4) < error(steps, memory=3) / 3


def test_a_block_remembers_only_its_declared_inputs():
    steps = steps_of(plant(3), 80)
    assert (
        error(steps, transition=Learned(["observation", "action"]))
        < error(steps, transition=Learned(["observation"])) / 3
    )


def test_a_noisy_gauge_is_read_beside_its_earlier_readings():
    readings = np.cumsum(np.random.default_rng(0).normal(0, 0.1, 301)) + np.random.default_rng(1).normal(0, 0.5, 301)
    agents = [OnDemandAgent(GAUGE, UNIT, memory=memory) for memory in (None, 0)]
    for agent in agents:
        agent.learn_from([Step(before, 0.5, 0, after) for before, after in pairwise(readings)])
    widths = [np.ptp(agent.forecast(readings[-1], 0.5).next_observation[1:]) for agent in agents]
    assert widths[0] < 0.95 * widths[1]


def test_memory_runs_along_the_date_in_whatever_order_the_steps_are_given():
    space = Dict(day=Box(0, 999, (), np.float64), level=GAUGE)
    steps = [
        Step({"day": day, "level": before}, action, reward, {"day": day + 1, "level": after})
        for day, (before, action, reward, after, _) in enumerate(steps_of(plant(2), 81))
    ]
    agent = OnDemandAgent(space, UNIT, transition={"day": Given(time=True), "level": Learned(model=GaussianProcess())})
    agent.learn_from([steps[index] for index in np.random.default_rng(0).permutation(80)])
    forecast = agent.forecast(*steps[80][:2]).next_observation
    assert forecast.mean["level"] == pytest.approx(steps[80].next_observation["level"], abs=0.04)
    assert forecast.high["level"] - forecast.low["level"] < 0.1


def test_any_subsolvers_states_carry_the_memory():
    spy, steps = Spy(0), steps_of(plant(3), 80)
    agent = OnDemandAgent(GAUGE, UNIT, subsolver=spy, exploration=None, seed=0)
    agent.learn_from(steps)
    agent.act(steps[-1].next_observation)
    problem, gaps = spy.problems[0], []
    states = np.tile(problem.start, (2, 1))
    for actions in ([0, 1], *[[0.5, 0.5]] * 3):
        states = problem.step(states, np.array(actions))[0]
        gaps.append(np.diff(problem.observations(states)).item())
    assert gaps == pytest.approx([0, 0, 0, 0.5], abs=0.05)


def test_a_plant_with_a_dead_time_is_held_at_its_target():
    agent = OnDemandAgent(GAUGE, UNIT, horizon=60, reward=Known(lambda o, a, n: -np.abs(n - 0.7)), seed=0)
    play(agent, 0.5, plant(4), 60)
    assert np.median([step.reward for step in agent.steps[-20:]]) > -0.05


@pytest.mark.parametrize("revised", ["level", "weather"])
def test_a_reading_that_is_revised_between_steps_keeps_the_memory(revised):
    agent = OnDemandAgent(Dict(level=GAUGE, weather=GAUGE), UNIT, transition={"weather": Given()}, seed=0)
    errors = []
    for time, (before, action, reward, after, _) in enumerate(steps_of(plant(3), 60)):
        observation = {"level": before, "weather": 0}
        observation[revised] += 0.001 if revised == "level" else np.sin(time)
        if time >= 50:
            errors.append(agent.forecast(observation, action).next_observation.mean["level"] - after)
        agent.observe(observation, action, reward, {"level": after, "weather": 0})
    assert np.abs(errors).mean() < 0.03


def test_a_new_run_does_not_inherit_the_memory_of_a_history_that_ended_far_away():
    world, agent, steps, level = plant(3), OnDemandAgent(GAUGE, UNIT, seed=0), [], 0.5
    for action in [*np.random.default_rng(0).random(80), 1, 1, 1]:
        steps.append(Step(level, action, *world(level, action)))
        level = steps[-1].next_observation
    agent.learn_from(steps)
    assert agent.forecast(-0.5, 0.5).next_observation.mean == pytest.approx(0, abs=0.1)


def test_a_log_that_runs_backwards_does_not_leak_its_outcomes():
    levels = np.cumsum(np.random.default_rng(0).normal(0, 0.5, 101))
    agent = OnDemandAgent(GAUGE, UNIT, seed=0)
    agent.learn_from([Step(before, 0.5 - before / 50, 0, after) for before, after in pairwise(levels)][::-1])
    forecast = agent.forecast(levels[-1], 0.5 - levels[-1] / 50).next_observation
    assert forecast.high - forecast.low == pytest.approx(2 * 1.645 * 0.5, rel=0.4)


@pytest.mark.parametrize("seed", range(3))
def test_actions_before_the_first_step_are_not_learned_from_as_if_known(seed):
    rng, agent = np.random.default_rng(seed), OnDemandAgent(GAUGE, UNIT, seed=0)
    actions, level, errors = [1, 1, *rng.random(60), 0, 0, 0, 0], 12.0, []
    for due, action in zip(actions, actions[2:], strict=False):
        expected = agent.forecast(level, action) if len(agent.steps) >= 60 else None
        agent.observe(level, action, level := 10 + 2 * due + rng.normal(0, 0.05), level)
        errors += [expected.next_observation.mean - level, expected.reward.mean - level] if expected else []
    assert np.abs(errors).max() < 0.25


@pytest.mark.parametrize("memory", [None, 3])
def test_a_series_finds_a_dead_time_and_its_bend_though_its_hours_are_rounded(memory):
    rng, space = np.random.default_rng(0), Dict(day=Box(0, 999, (), np.float64), level=GAUGE)
    agent = OnDemandAgent(
        space,
        UNIT,
        transition={"day": Given(time=True)},
        reward=Known(lambda _, action, following: following["level"] - action),
        exploration=None,
        memory=memory,
        seed=0,
    )
    actions = rng.random(82)
    levels = 10 + 4 * actions - 3 * actions**2
    hours = [{"day": hour / 24, "level": levels[hour - 1] + rng.normal(0, 0.05)} for hour in range(81)]
    agent.learn_from(
        Step(before, action, None, after | {"day": before["day"] + 1 / 24})
        for (before, after), action in zip(pairwise(hours), actions[2:], strict=True)
    )
    assert agent.forecast(hours[80], 0.5).next_observation.mean["level"] == pytest.approx(levels[80], abs=0.1)
    assert agent.act(hours[80]) == pytest.approx(0.5, abs=0.2)


def test_a_forecast_is_put_down_to_the_earlier_action_that_drives_it():
    world, agent, level = plant(3), OnDemandAgent(GAUGE, UNIT, seed=0), 0.5
    for action in [*np.random.default_rng(0).random(60), 0, 0.5, 0.5]:
        agent.observe(level, action, *(outcome := world(level, action)))
        level = outcome[1]
    assert agent.explain(level).drivers.next_observation["observation"]["action"] == pytest.approx(-0.25, abs=0.05)


def test_a_memory_that_nothing_can_use_is_warned_of():
    with pytest.warns(UserWarning, match="memory=2 has no effect"):
        OnDemandAgent(Discrete(2), Discrete(3), memory=2)


@pytest.mark.parametrize("memory", [-1, 1.5, "long"])
def test_a_bad_memory_is_refused(memory):
    with pytest.raises(ValueError, match="memory must be an int"):
        OnDemandAgent(Discrete(2), UNIT, memory=memory)

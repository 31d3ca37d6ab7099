"""Learning from the undated log of a system that was already running, and that may have changed on the way."""

import numpy as np
import pytest
from gymnasium.spaces import Box
from toy_problems import UNIT

from ondemand_agent import Known, Learned, OnDemandAgent, Step
from ondemand_agent.model.program import Program

GAUGE = Box(-1e5, 1e5, (), np.float64)
READING = Known(lambda before, action, after: after)


def heater_log(gains, seed):
    """Under a thermostat with a little variation. The temperature settles at 20 + gain · heat."""
    rng, steps, temperature = np.random.default_rng(seed), [], 60.0
    for gain in gains:
        heat = np.clip(0.42 + 0.01 * (60 - temperature) + rng.normal(0, 0.05), 0, 1)
        following = temperature + 0.4 * (20 + gain * heat - temperature + rng.normal())
        steps.append(Step(temperature, heat, None, temperature := following))
    return steps


def taught(steps, **settings):
    agent = OnDemandAgent(GAUGE, UNIT, reward=READING, seed=0, **settings)
    agent.learn_from(steps)
    return agent


@pytest.mark.parametrize("gains", [np.linspace(130, 70, 600), np.repeat([100, 80], 300)], ids=["fouling", "step"])
def test_a_change_over_time_does_not_reverse_the_lasting_effect_of_an_action(gains):
    heats, settled = np.array([0.4, 0.55]), []
    for seed in range(12):
        steps = heater_log(gains, seed)
        problem = taught(steps).problem(steps[-1].next_observation)
        settled.append(problem.rollout(problem.start, heats[:, None].repeat(40, axis=1))[:, -1])
    # Under a thermostat, a sudden change can also be read as a kink, and one log in 40 is.
    assert (np.diff(settled) <= 0).sum() <= 1
    assert np.median(np.abs(settled - (20 + gains[-1] * heats))) < 1.5


@pytest.mark.parametrize("seed", range(3))
def test_orders_are_taken_to_have_been_on_their_way_when_a_log_began(seed):
    rng, steps, due, stock = np.random.default_rng(seed), [], [0.4] * 3, 200.0
    for _ in range(300):
        due.append(order := np.clip(0.4 + 0.003 * (200 - stock) + rng.normal(0, 0.04), 0, 1))
        steps.append(Step(stock, order, None, stock := stock + 50 * due.pop(0) - rng.normal(20, 3)))
    agent, errors = taught(steps), []
    for order in rng.random(12):
        due.append(order)
        following = stock + 50 * due.pop(0) - 20
        errors.append(agent.forecast(stock, order).next_observation.mean - following)
        agent.observe(stock, order, 0, stock := following)
    assert np.sqrt(np.mean(np.square(errors))) < 4


def scattered(sd):
    """An agent that has learned a change of 100 times the action, with noise of `sd(level, action)`."""
    rng = np.random.default_rng(0)
    draws = zip(rng.uniform(100, 1000, 400), rng.random(400), rng.normal(size=400), strict=True)
    steps = [Step(level, push, None, level + 100 * push + sd(level, push) * luck) for level, push, luck in draws]
    return taught(steps, transition=Learned(target="change"))


@pytest.mark.parametrize("sd", [lambda level, _: level / 50, lambda _, push: 2 + 18 * push], ids=["level", "change"])
def test_the_noise_of_a_change_follows_the_level_or_the_change(sd):
    agent = scattered(sd)
    for place in (250, 0.2), (250, 0.9), (900, 0.2), (900, 0.9):
        expected = agent.forecast(*place).next_observation
        assert 1 / 1.5 < (expected.high - expected.low) / (2 * 1.645 * sd(*place)) < 1.5


def test_a_compiled_rollout_has_the_same_noise_at_each_level(monkeypatch):
    def rewards():
        problem = scattered(lambda level, _: level / 50).problem(200)
        shifted = problem.optimistic(shifts=np.full(2, 1e-12), fade=0)
        return shifted.rollout(problem.start, np.ones((1, 7)), scenarios=8)

    compiled = rewards()
    monkeypatch.setattr(Program, "of", lambda *arguments: None)
    assert compiled == pytest.approx(rewards(), abs=1e-6)


def coverage(following, start, usual, new):
    """Of the 90% intervals, in steps 10 to 40 after a long log under the `usual` action."""
    held = []
    for rng in map(np.random.default_rng, range(4)):
        level, steps = start, []
        for action in rng.normal(usual, 0.04, 400):
            steps.append(Step(level, action, None, level := following(level, action, rng.normal(), False)))
        agent = taught(steps)
        for time, action in enumerate(rng.normal(new, 0.04, 40)):
            _, low, high = agent.forecast(level, action).next_observation
            outcomes = following(level, action, rng.normal(size=200), True)
            held += [np.mean((low <= outcomes) & (outcomes <= high))] * (time >= 10)
            agent.observe(level, action, 0, level := outcomes[0])
    return np.mean(held)


def test_intervals_hold_where_a_stock_outgrows_its_log_and_the_noise_grows_with_it():
    def harvested(stock, share, luck, _):
        return stock * (1 + 0.3 * (1 - stock / 1000) - 0.4 * share + 0.03 * luck)

    assert coverage(harvested, 100.0, 0.675, 0.2) > 0.7


def test_intervals_hold_soon_after_the_noise_has_tripled():
    def heated(temperature, heat, luck, is_later):
        return temperature + 0.2 * (20 + 100 * heat - temperature) + (1 + 2 * is_later) * luck

    assert coverage(heated, 50.0, 0.3, 0.3) > 0.7

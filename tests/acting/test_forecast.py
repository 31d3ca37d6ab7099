import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from scipy.stats import norm
from toy_problems import UNIT, bandit, peak, play, random_steps

from ondemand_agent import OnDemandAgent
from ondemand_envs import Multiset

LINE = Box(-np.inf, np.inf, (), np.float64)


@pytest.fixture(scope="module")
def agent():
    rng, agent = np.random.default_rng(0), OnDemandAgent(LINE, UNIT)
    agent.learn_from(random_steps(0, UNIT, lambda o, a: (rng.normal(3 * a, 0.5), rng.normal(o / 2 + a, 0.2)), 300))
    return agent


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_what_they_claim(agent, level):
    def held(interval, mean, sd):
        assert interval.mean == pytest.approx(mean, abs=sd / 2)
        return norm.cdf(interval.high, mean, sd) - norm.cdf(interval.low, mean, sd)

    coverages = []
    for observation, action in np.random.default_rng(1).uniform([0.5, 0], [1.5, 1], (12, 2)):
        reward, following = agent.forecast(observation, action, level)
        coverages.append([held(reward, 3 * action, 0.5), held(following, observation / 2 + action, 0.2)])
    assert np.mean(coverages, axis=0) == pytest.approx([level, level], abs=0.06)


def test_an_interval_widens_away_from_the_data(agent):
    near, far = (agent.forecast(observation, 0.5).next_observation for observation in (1, 100))
    assert far.high - far.low > 2 * (near.high - near.low)


def test_an_observations_forecast_is_shaped_like_one_and_stays_within_its_bounds():
    space = Dict(bag=Multiset((2, 3), 9), level=Box(0, 1, (2,)), mood=Discrete(3, start=4))
    space.seed(0)
    agent = OnDemandAgent(space, UNIT)
    agent.learn_from(random_steps(space.sample(), UNIT, lambda o, a: (a, space.sample()), 8))
    forecast = agent.forecast(space.sample(), 0.5)
    assert all(type(value) is float for value in forecast.reward)
    for name, (least, most) in {"bag": (0, 9), "level": (0, 1), "mood": (4, 6)}.items():
        mean, low, high = (part[name] for part in forecast.next_observation)
        assert mean.shape == low.shape == high.shape == space[name].shape
        assert np.all((least <= low) & (low <= mean) & (mean <= high) & (high <= most))


def test_forecasting_changes_no_action():
    agent = bandit()
    for action in play(bandit(), 0, peak, 8):
        assert agent.act(0) == action
        agent.observe(0, action, *peak(0, action))
        assert agent.forecast(0, 0.5) == agent.forecast(0, 0.5)


def test_there_is_no_forecast_before_any_data():
    with pytest.raises(RuntimeError, match="Call observe"):
        bandit().forecast(0, 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((0, 0.5, 90), "level"), ((0, 0.5, 1), "level"), ((0, 2), "action holds 2"), ((np.nan, 0.5), "observation")],
)
def test_a_bad_question_is_refused(agent, arguments, message):
    with pytest.raises(ValueError, match=message):
        agent.forecast(*arguments)

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, sem, truncnorm

from ondemand_envs import FishingEnv, Multiset, reference_returns
from ondemand_envs.fishing import true_lake

MEANS = np.arange(5) / 4


def shares(depth, radius, means=MEANS, sd=1 / 24):
    """p(depth, radius), straight from its definition."""
    distance = np.abs(np.asarray(depth)[..., None] - means)
    mass = norm.sf(distance - radius, scale=sd) - norm.sf(distance + radius, scale=sd)
    return mass / mass.sum(axis=-1, keepdims=True)


def prices(env, day):
    """Read from the reward, by selling one fish of each species."""
    (species,) = env.observation_space["catch"].shape
    days = np.full((species, 1), day)
    before = {"catch": np.zeros((species, species)), "day": days - 1}
    return env.reward(before, np.zeros((species, 1)), {"catch": np.eye(species), "day": days})


def catches(depth, days=2000, **keywords):
    env = FishingEnv(days=days, **keywords)
    env.reset(seed=0)
    return np.array([env.step([depth])[0]["catch"] for _ in range(days)])


def assert_earns(env, expected, depths_of_episode, episodes=30):
    returns = []
    for seed in range(episodes):
        env.reset(seed=seed)
        returns.append(sum(env.step([depth])[1] for depth in depths_of_episode()))
    assert 4 * sem(returns) < 0.03 * expected  # or the test would show little
    assert np.mean(returns) == pytest.approx(expected, abs=4 * sem(returns))


def test_spaces_and_first_observation():
    env = FishingEnv()
    observation, _ = env.reset()
    assert env.observation_space["catch"] == Multiset((5,), 100)
    assert (env.days, env.action_space.shape) == (365, (1,))
    assert {name: value.tolist() for name, value in observation.items()} == {"catch": [0] * 5, "day": [0]}


def test_published_shares():
    expected = [0.9334, 0.0666, 0, 0, 0]
    np.testing.assert_allclose(true_lake(FishingEnv()).net_shares(0.1), expected, atol=5e-5)
    caught = catches(0.1).sum(axis=0)
    np.testing.assert_allclose(caught / caught.sum(), expected, atol=0.004)


@pytest.mark.parametrize(
    ("day", "expected"), [(75, [1, 1, 1.0515, 2.5186, 1.4299]), (91, [1, 1.1562, 2.6226, 1.2213, 1])]
)
def test_published_prices(day, expected):
    np.testing.assert_allclose(prices(FishingEnv(), day), expected, atol=5e-5)


@pytest.mark.parametrize(
    ("days", "size_by_depth", "expected"),
    [
        (75, False, (6418, 6330, 2865)),
        (75, True, (6370, 6330, 2817)),
        (365, False, (30200, 19199, 14363)),
        (365, True, (31420, 20745, 14363)),
    ],
)
def test_published_reference_returns(days, size_by_depth, expected):
    reference = reference_returns(FishingEnv(days=days, size_by_depth=size_by_depth))
    assert (reference.oracle, reference.best_constant, reference.random) == pytest.approx(expected, abs=0.5)


@given(st.floats(0, 1), st.integers(0, 1000), st.sampled_from([1e-3, 1e-2, 1 / 24, 1]))
def test_the_fast_shares_equal_the_logarithmic_ones(depth, lake_seed, depth_sd):
    lake = true_lake(FishingEnv(random_means=True, lake_seed=lake_seed, depth_sd=depth_sd))
    assert sum(lake.net_shares(depth)) == pytest.approx(1)
    np.testing.assert_allclose(lake.net_shares(depth), lake.shares(depth, 0.05), atol=1e-9)


def test_far_from_every_species_the_nearest_takes_all():
    assert catches(0.4, days=10, depth_sd=1e-4).any(axis=0).tolist() == [False, False, True, False, False]
    np.testing.assert_allclose(prices(FishingEnv(demand_swing=50), 1), [1, 1, 1, 1, 3])


@pytest.mark.parametrize(("size_by_depth", "depth", "mean"), [(False, 0.25, 30), (True, 0.25, 35), (True, 0.75, 25)])
def test_catch_size(size_by_depth, depth, mean):
    sizes = catches(depth, size_by_depth=size_by_depth).sum(axis=1)
    assert sizes.mean() == pytest.approx(mean, abs=0.2)
    assert sizes.std() == pytest.approx(2, abs=0.15)


def test_catch_size_is_truncated_at_zero_and_capped():
    keywords = {"catch_mean": 1, "catch_sd": 3, "max_catch": 4, "price_premium": 0}
    chances = np.diff(truncnorm(-1 / 3, np.inf, loc=1, scale=3).cdf([0, 0.5, 1.5, 2.5, 3.5, np.inf]))
    sizes = catches(0.5, **keywords).sum(axis=1)
    np.testing.assert_allclose(np.bincount(sizes) / len(sizes), chances, atol=0.03)
    assert reference_returns(FishingEnv(days=1, **keywords)).oracle == pytest.approx(chances @ np.arange(5))


def test_a_step_sells_the_new_catch_at_the_next_days_prices():
    env = FishingEnv(days=400)
    env.reset(seed=0)
    expected = 1 + 2 * shares(0.5 + np.cos(2 * np.pi * np.arange(401) / 365), 0.2)
    for day in range(400):
        observation, reward, *_ = env.step([0.6])
        assert reward == pytest.approx(observation["catch"] @ expected[day + 1])


def test_a_fractional_day_is_rounded():
    np.testing.assert_array_equal(prices(FishingEnv(), 74.6), prices(FishingEnv(), 75))


def test_the_other_constants_are_keywords():
    lake = {"species": 3, "depth_sd": 0.2, "net_radius": 0.3}
    market = {"demand_centre": 0.4, "demand_swing": 0.3, "demand_radius": 0.1, "season_days": 7}
    env = FishingEnv(base_price=2, price_premium=5, **lake, **market)
    means = np.array([0, 0.5, 1])
    demand = shares(0.4 + 0.3 * np.cos(2 * np.pi * 9 / 7), 0.1, means, 0.2)
    np.testing.assert_allclose(prices(env, 9), 2 + 5 * demand)
    mean_catch = catches(0.25, size_by_depth=True, catch_mean=50, catch_swing=10, **lake).mean(axis=0)
    np.testing.assert_allclose(mean_catch, 60 * shares(0.25, 0.3, means, 0.2), atol=0.4)


@pytest.mark.parametrize(
    "keywords", [{"days": 75}, {"days": 400, "size_by_depth": True, "random_means": True, "lake_seed": 3}]
)
def test_play_earns_the_reference_returns(keywords):
    env, rng = FishingEnv(**keywords), np.random.default_rng(0)
    reference, means, depths = reference_returns(env), true_lake(env).means, np.linspace(0, 1, 1001)
    sizes = 30 + 5 * np.sin(2 * np.pi * depths) * keywords.get("size_by_depth", False)
    daily_prices = np.array([prices(env, day + 1) for day in range(env.days)])
    earnings = daily_prices @ shares(depths, 0.05, means).T * sizes
    assert_earns(env, reference.oracle, lambda: depths[earnings.argmax(axis=1)])
    assert_earns(env, reference.best_constant, lambda: [depths[earnings.sum(axis=0).argmax()]] * env.days)
    assert_earns(env, reference.random, lambda: rng.random(env.days), episodes=20_000 // env.days)


def reference_after_reset(env, seed):
    env.reset(seed=seed)
    return astuple(reference_returns(env))


def test_lake_seed_fixes_the_lake_but_not_the_catches():
    env = FishingEnv(random_means=True, lake_seed=0)
    before_reset = astuple(reference_returns(env))
    assert reference_after_reset(env, 1) == reference_after_reset(env, 2) == before_reset
    assert reference_after_reset(FishingEnv(random_means=True, lake_seed=1), 1) != before_reset
    rewards = []
    for seed in (1, 2):
        env.reset(seed=seed)
        rewards.append([env.step([0.5])[1] for _ in range(10)])
    assert rewards[0] != rewards[1]


def test_without_lake_seed_each_reset_draws_a_lake():
    env = FishingEnv(random_means=True)
    first = reference_after_reset(env, 1)
    assert reference_after_reset(env, None) != first
    assert reference_after_reset(env, 1) == first


def test_lake_seed_alone_changes_nothing():
    assert reference_returns(FishingEnv(lake_seed=4)) == reference_returns(FishingEnv())


def test_random_means_are_uniform_and_apart_from_a_generator_with_the_same_seed():
    means = np.array([true_lake(FishingEnv(random_means=True, lake_seed=seed)).means for seed in range(100)])
    draws = np.array([np.random.default_rng(seed).random(5) for seed in range(100)])
    np.testing.assert_allclose(np.quantile(means, [0, 0.25, 0.5, 0.75, 1]), MEANS, atol=0.07)
    assert abs(np.corrcoef(means.ravel(), draws.ravel())[0, 1]) < 0.15


def test_an_undrawn_lake_has_no_prices_and_no_reference():
    env = FishingEnv(random_means=True)
    with pytest.raises(ValueError, match=r"call reset\(\) first, or pass lake_seed"):
        reference_returns(env)
    with pytest.raises(ValueError, match="not been drawn"):
        prices(env, 1)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"random_means": "no"}, TypeError, "random_means must be True or False"),
        ({"size_by_depth": 2}, TypeError, "size_by_depth must be True or False"),
        ({"lake_seed": -1}, ValueError, "lake_seed must be at least 0"),
        ({"species": 0}, ValueError, "species must be at least 1"),
        ({"depth_sd": 0}, ValueError, "depth_sd must be above 0"),
        ({"catch_mean": np.inf}, ValueError, "catch_mean must be a finite number"),
        ({"catch_mean": 3, "size_by_depth": True}, ValueError, "must not exceed catch_mean"),
    ],
)
def test_bad_keywords_are_refused(keywords, error, message):
    with pytest.raises(error, match=message):
        FishingEnv(**keywords)

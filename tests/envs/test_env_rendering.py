import gymnasium as gym
import numpy as np
import pytest

from ondemand_envs import FishingEnv, TariffEnv

ONE_RIVAL = {"stakes": [40], "tastes": [[1]], "shipment_values": [2], "initial_shipments": 0}


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        ("OnDemandFishing-v0", {}),
        ("OnDemandFishing-v0", {"species": 1, "base_price": 0, "price_premium": 0}),
        ("OnDemandTariff-v0", {}),
        ("OnDemandTariff-v0", ONE_RIVAL),
    ],
)
def test_pictures_keep_their_size_and_follow_the_episode(env_id, keywords):
    env = gym.make(env_id, render_mode="rgb_array", **keywords)
    env.reset(seed=0)
    first = env.render()
    env.step(np.full(env.action_space.shape, 0.5))
    second = env.render()
    assert first.shape == second.shape == (400, 800, 3)
    assert first.dtype == np.uint8
    assert not np.array_equal(first[50:], second[50:])  # below the headline


def test_fishing_text_shows_the_net_the_catch_and_the_prices():
    env = FishingEnv(render_mode="ansi")
    env.reset(seed=0)
    assert "net" not in env.render()
    for _ in range(75):
        observation, reward, *_ = env.step([0.86])
    headline, _, *rows = env.render().splitlines()
    assert headline == f"Day 75 of 365: earned {reward:.1f}"
    assert rows[3].split()[:5] == ["0.75", "species", "3", "2.52", str(observation["catch"][3])]
    assert rows[4].split() == ["0.86", "<==", "net"]


def test_tariff_text_shows_each_rivals_tariff_and_shipments():
    env = TariffEnv(render_mode="ansi")
    env.reset(seed=0)
    observation, *_ = env.step([1, 0.6, 0])
    rows = [row.split() for row in env.render().splitlines()[2:]]
    assert [row[1] for row in rows] == ["0%", "40%", "100%"]
    for rival, row in enumerate(rows):
        counts = observation[f"shipments_{rival}"]
        assert row[3:] == [f"{counts.sum()}/20", *map(str, counts)]


def test_there_is_nothing_to_render_without_a_mode():
    env = FishingEnv()
    env.reset()
    assert env.render() is None

"""What holds for both environments."""

import copy
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

import ondemand_envs
from ondemand_envs import reference_returns

FISHING, TARIFF = "OnDemandFishing-v0", "OnDemandTariff-v0"
ROOT = Path(__file__).parents[2]
PAGES = {FISHING: ROOT / "docs/fishing.md", TARIFF: ROOT / "docs/tariff.md"}


@pytest.fixture(params=[FISHING, TARIFF])
def env_id(request):
    return request.param


def play(env, steps):
    return [env.step(np.full(env.action_space.shape, 0.6)) for _ in range(steps)]


def test_exports():
    assert ondemand_envs.__all__ == ["FishingEnv", "Multiset", "TariffEnv", "reference_returns"]


def test_playing_loads_nothing_heavy():
    script = f"""
import sys, gymnasium
for env_id in {FISHING!r}, {TARIFF!r}:
    env = gymnasium.make("ondemand_envs:" + env_id, render_mode="ansi")
    env.reset(), env.step(env.action_space.sample()), env.render()
print(sorted({{"ondemand_agent", "torch", "GPy", "matplotlib", "PIL"}} & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        (FISHING, {}),
        (FISHING, {"random_means": True, "size_by_depth": True}),
        (TARIFF, {}),
        (TARIFF, {"rationality": np.inf, "cycle": 0.5, "memory": 0.5}),
    ],
)
def test_gymnasiums_checker_has_no_complaint(env_id, keywords, recwarn):
    check_env(gym.make(env_id, **keywords).unwrapped)
    assert not recwarn.list


def test_stable_baselines_checker_only_remarks_on_the_action_range(env_id):
    from stable_baselines3.common.env_checker import check_env

    with pytest.warns(UserWarning, match="symmetric and normalized Box action space") as caught:
        check_env(gym.make(env_id))
    assert len(caught) == 1


def test_stable_baselines_trains_directly(env_id):
    from stable_baselines3 import PPO
    from stable_baselines3.common.logger import Logger

    model = PPO("MultiInputPolicy", gym.make(env_id, days=10), n_steps=32, batch_size=32, n_epochs=1, seed=0)
    model.set_logger(Logger(None, []))
    before = model.policy.parameters_to_vector()
    after = model.learn(64).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert not np.array_equal(before, after)
    assert [episode["l"] for episode in model.ep_info_buffer] == [10] * 6


def test_an_episode_counts_its_days_and_terminates(env_id):
    env = gym.make(env_id, days=5)
    assert env.observation_space["day"] == gym.spaces.Box(0, 5, (1,), np.int64)
    assert env.reset(seed=0)[1] == {}
    for day, (observation, reward, terminated, truncated, info) in enumerate(play(env, 5), start=1):
        assert observation in env.observation_space
        assert observation["day"].tolist() == [day]
        assert type(reward) is float
        assert (terminated, truncated, info) == (day == 5, False, {})


def test_calls_out_of_order_are_refused(env_id):
    env = gym.make(env_id, days=1, render_mode="ansi").unwrapped
    with pytest.raises(ResetNeeded, match=r"reset\(\) before step"):
        play(env, 1)
    with pytest.raises(ResetNeeded, match=r"reset\(\) before render"):
        env.render()
    env.reset()
    with pytest.raises(ResetNeeded, match="ended on day 1"):
        play(env, 2)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda action: action * np.nan, "from 0 to 1"),
        (lambda action: action + 0.6, "from 0 to 1"),
        (lambda action: -action, "from 0 to 1"),
        (lambda action: action[0], "shape"),
        (lambda action: action[None], "shape"),
        (lambda action: [*action, 0.5], "shape"),
        (lambda action: action.astype(str), "numbers"),
        (lambda action: None, "numbers"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(env_id, spoil, message):
    env = gym.make(env_id).unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=message):
        env.step(spoil(np.full(env.action_space.shape, 0.5)))
    assert data_equivalence(play(env, 3), play(twin, 3), exact=True)


@pytest.mark.parametrize("value", ["many", np.nan])
def test_every_keyword_is_checked_and_keyword_only(env_id, value):
    env_class = type(gym.make(env_id).unwrapped)
    for name, parameter in inspect.signature(env_class).parameters.items():
        assert parameter.kind is parameter.KEYWORD_ONLY
        with pytest.raises((TypeError, ValueError), match=f"{name} must"):
            env_class(**{name: value})


def test_changing_an_observation_does_not_change_the_episode(env_id):
    env = gym.make(env_id).unwrapped
    observation, _ = env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    for counts in observation.values():
        counts += 3
    assert data_equivalence(play(env, 3), play(twin, 3), exact=True)


def test_the_batched_reward_is_the_steps_reward_and_takes_fractions(env_id):
    env = gym.make(env_id)
    env.action_space.seed(0)
    actions = np.array([env.action_space.sample() for _ in range(100)])
    first, _ = env.reset(seed=0)
    later, rewards, *_ = zip(*map(env.step, actions), strict=True)

    def batched_reward(scale):
        path = {name: np.array([each[name] for each in (first, *later)]) for name in first}
        path = {name: values if name == "day" else scale * values for name, values in path.items()}
        before, after = ({name: path[name][part] for name in path} for part in (np.s_[:-1], np.s_[1:]))
        return env.unwrapped.reward(before, actions, after)

    assert batched_reward(1).shape == (100,)
    np.testing.assert_allclose(batched_reward(1), rewards)
    np.testing.assert_allclose(batched_reward(0.5), (batched_reward(0) + rewards) / 2)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_match_single_ones_and_restart(env_id, mode):
    single = gym.make(env_id, days=3)
    single.reset(seed=6)
    vector = gym.make_vec(env_id, num_envs=2, vectorization_mode=mode, days=3)
    try:
        vector.reset(seed=5)
        steps = play(vector, 4)
    finally:
        vector.close()
    assert vector.single_observation_space == single.observation_space
    assert [step[1][1] for step in steps[:3]] == [step[1] for step in play(single, 3)]
    assert [step[0]["day"][1, 0] for step in steps] == [1, 2, 3, 0]


def test_reference_returns_looks_through_wrappers_and_leaves_the_episode_alone(env_id):
    env = gym.wrappers.FlattenObservation(gym.make(env_id, days=20))
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    assert reference_returns(env) == reference_returns(gym.make(env_id, days=20).unwrapped)
    assert data_equivalence(play(env, 3), play(twin, 3), exact=True)


@pytest.mark.parametrize("make", [lambda: gym.make("Pendulum-v1"), lambda: gym.make_vec(FISHING, 2), lambda: FISHING])
def test_reference_returns_refuses_anything_else(make):
    with pytest.raises(TypeError, match="single environment made as OnDemandFishing-v0"):
        reference_returns(make())


def test_the_docs_list_every_keyword(env_id):
    page = PAGES[env_id].read_text(encoding="utf-8")
    keywords = inspect.signature(type(gym.make(env_id).unwrapped)).parameters
    assert [name for name in keywords if f"| `{name}` |" not in page] == []

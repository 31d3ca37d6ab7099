"""The one episode: how it runs, how it ends, and what it survives."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.vec_env import DummyVecEnv
from toy_problems import UNIT, bandit, peak, play

from ondemand_agent import EpsilonGreedy, Learned, OnDemandAgent, Optimistic, Step, run_episode
from ondemand_agent.model.gp.mixture import Mixture
from ondemand_envs import Multiset


class CountingEnv(gym.Env):
    """Pays 2 a step, and counts in an array that it changes in place."""

    observation_space = Box(0, 100, (1,), np.int64)
    action_space = Discrete(2)

    def __init__(self, terminates_at=None, truncates_at=None):
        self.ends = terminates_at, truncates_at
        self.seeds = []
        self.count = np.zeros(1, np.int64)

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, 2.0, *(self.count[0] == end for end in self.ends), {}

    def __reduce_ex__(self, protocol):
        raise AssertionError("The environment was copied.")


def fail(*arguments, **keywords):
    raise np.linalg.LinAlgError("not positive definite")


@pytest.mark.parametrize(("horizon", "ends"), [(4, {}), (None, {"terminates_at": 4}), (9, {"truncates_at": 4})])
def test_the_environment_is_reset_once_never_copied_and_stepped_until_the_end(horizon, ends):
    env = CountingEnv(**ends)
    episode = run_episode(OnDemandAgent(env.observation_space, env.action_space, horizon=horizon), env, seed=7)
    assert env.seeds == [7]
    assert env.count == 4
    assert [(*step.observation, *step.next_observation) for step in episode.steps] == [(0, 1), (1, 2), (2, 3), (3, 4)]
    assert episode.total_reward == 8


@pytest.mark.parametrize(
    ("settings", "terminated", "cause"), [({"horizon": 1}, False, "horizon"), ({}, True, "terminated")]
)
def test_no_action_follows_the_end(settings, terminated, cause):
    agent, env = bandit(**settings), CountingEnv()
    agent.observe(0, agent.act(0), 1, 0, terminated)
    with pytest.raises(RuntimeError, match=cause):
        agent.act(0)
    with pytest.raises(RuntimeError, match=cause):
        run_episode(agent, env)
    assert not env.seeds


def test_history_neither_uses_the_horizon_nor_ends_the_episode():
    agent = bandit(horizon=1)
    agent.learn_from([Step(0, 0.5, 1, 0, terminated=True)] * 3)
    assert agent.act(0) in UNIT
    assert agent.steps == ()


@pytest.mark.parametrize("exploration", [Optimistic(), EpsilonGreedy(0.8), None])
def test_the_same_seed_gives_the_same_actions_however_often_it_is_asked(exploration):
    expected = play(bandit(exploration=exploration), 0, peak, 7)
    agent = bandit(exploration=exploration)
    for action in expected:
        agent.act(0)[...] = -1  # What the caller does to its answer is its own business.
        assert agent.act(0) == action
        agent.observe(0, action, *peak(0, action))
    assert play(bandit(exploration=exploration, seed=1), 0, peak, 1) != expected[:1]


def test_an_agent_without_a_seed_repeats_itself_too():
    agent = OnDemandAgent(UNIT, UNIT)
    first, _ = agent.act(0.1), agent.act(0.9)
    assert agent.act(0.1) == first


def test_it_learns_from_the_action_taken_and_not_the_one_advised():
    agent = bandit(exploration=None)
    for overruling in np.linspace(0, 1, 8):
        agent.act(0)
        agent.observe(0, overruling, *peak(0, overruling))
    assert agent.act(0) == pytest.approx(0.7, abs=0.05)


def test_constant_outputs_do_not_stop_the_exploring():
    actions = play(OnDemandAgent(UNIT, UNIT, seed=0), 0.5, lambda *_: (0, 0.5), 9)
    assert np.ptp(actions[-5:]) > 0.2


@pytest.mark.parametrize("rewards", [[1], [1] * 12, [0, 1] * 6], ids=["one step", "one step, repeated", "at odds"])
def test_a_single_input_is_survived(rewards):
    agent = OnDemandAgent(UNIT, UNIT, exploration=None, seed=0)
    for reward in rewards:
        agent.observe(0.5, 0.5, reward, 0.5)
    assert agent.act(0.5) in UNIT
    assert agent.forecast(0.5, 0.5).reward.mean == pytest.approx(np.mean(rewards), abs=0.05)


@pytest.mark.parametrize("warp", [False, True])
def test_a_multiset_that_is_always_empty_is_survived(warp):
    agent = OnDemandAgent(Multiset((3,), 10), UNIT, transition=Learned(warp=warp), seed=0)
    assert np.median(play(agent, [0, 0, 0], peak, 12)[-3:]) == pytest.approx(0.7, abs=0.15)
    assert agent.forecast([0, 0, 0], 0.7).next_observation.mean == pytest.approx([0, 0, 0], abs=0.1)


def test_the_last_good_model_serves_while_none_can_be_made(monkeypatch):
    agent = bandit()
    play(agent, 0, peak, 8)
    before = agent.forecast(0, 0.5).reward
    agent.observe(0, 0.5, 100, 0)
    with monkeypatch.context() as patch:
        patch.setattr(Mixture, "fit", fail)
        with pytest.warns(RuntimeWarning, match="last good model"):
            assert agent.act(0) in UNIT
        with pytest.warns(RuntimeWarning, match="last good model"):
            assert agent.forecast(0, 0.5).reward == before
    assert agent.forecast(0, 0.5).reward.mean > before.high


class ScriptedEnv(gym.Env):
    action_space = Discrete(2)

    def __init__(self, space, observations):
        self.observation_space = space
        self.observations = iter(observations)

    def reset(self, *, seed=None, options=None):
        return next(self.observations), {}

    def step(self, action):
        return next(self.observations), 1.0, False, False, {}


@pytest.mark.parametrize("journalled", [False, True])
@pytest.mark.parametrize(
    ("space", "returned", "recorded"),
    [
        (Box(0, 10, ()), [5, 10.5, -1, 7], [5, 10, 0, 7]),
        (Box(0, 10, ()), [10.5, 11, 1, 10.2], [10, 10, 1, 10]),
        (Box(0, 10, (), np.int64), [1, 2.2, 3, 11], [1, 2, 3, 10]),
        (Discrete(12), [0, 1, 2, 12], [0, 1, 2, 11]),
        (Multiset((2,), 4), [[0, 0], [3, 3], [1, 0], [4, 0]], [[0, 0], [2, 2], [1, 0], [4, 0]]),
    ],
)
def test_an_observation_outside_its_space_costs_one_warning_and_no_step(
    space, returned, recorded, journalled, tmp_path
):
    def build():
        return OnDemandAgent(space, Discrete(2), horizon=3, journal=tmp_path / "journal" if journalled else None)

    agent = build()
    with pytest.warns(UserWarning, match="left its observation space.* nearest value") as caught:
        episode = run_episode(agent, ScriptedEnv(space, returned))
    assert [warning.filename for warning in caught] == [__file__]
    for steps in (episode.steps, (build() if journalled else agent).steps):
        np.testing.assert_array_equal([step.observation for step in steps], recorded[:-1])
        np.testing.assert_array_equal([step.next_observation for step in steps], recorded[1:])
    with pytest.raises(ValueError, match="outside its space"):
        agent.observe(recorded[0], 0, 0, np.add(recorded[0], 20))


def test_the_step_is_kept_where_warnings_are_errors():
    agent = OnDemandAgent(UNIT, Discrete(2))
    with pytest.raises(UserWarning, match=r"holds 1\.05"):
        run_episode(agent, ScriptedEnv(UNIT, [0, 1.05]))
    assert [step.next_observation for step in agent.steps] == [1]


@pytest.mark.parametrize(("space", "value"), [(Box(0, 10, ()), 500), (Box(0, 10, ()), -1.5), (Discrete(3), 3)])
def test_an_observation_far_outside_its_space_is_refused_and_not_recorded(space, value):
    agent = OnDemandAgent(space, Discrete(2))
    with pytest.raises(ValueError, match="far outside its observation space"):
        run_episode(agent, ScriptedEnv(space, [0, 1, value]))
    assert [step.next_observation for step in agent.steps] == [1]


def test_an_observation_with_no_nearest_value_is_refused():
    with pytest.raises(ValueError, match=r"next_observation of step 0, .*NaN"):
        run_episode(OnDemandAgent(UNIT, Discrete(2)), ScriptedEnv(UNIT, [0, np.nan]))


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("vector", [gym.vector.SyncVectorEnv, DummyVecEnv])
def test_a_vector_environment_is_refused_untouched(vector, count):
    envs = [CountingEnv() for _ in range(count)]
    agent = OnDemandAgent(CountingEnv.observation_space, CountingEnv.action_space, horizon=2)
    with pytest.raises(TypeError, match=r"vector environment.* Pass a single one"):
        run_episode(agent, vector([lambda env=env: env for env in envs]))
    assert not any(env.seeds or env.count for env in envs)


def test_after_truncation_another_call_resets_and_adds_steps():
    agent = OnDemandAgent(CountingEnv.observation_space, CountingEnv.action_space, horizon=3)
    assert [len(run_episode(agent, CountingEnv(truncates_at=2)).steps) for _ in range(2)] == [2, 1]
    assert [step.observation[0] for step in agent.steps] == [0, 1, 0]

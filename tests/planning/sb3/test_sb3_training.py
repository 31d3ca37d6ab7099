"""How `SB3Subsolver` trains, and the traps of Stable-Baselines3 that it avoids."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import ARS, RecurrentPPO
from stable_baselines3 import DDPG, DQN, PPO, SAC
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise

from ondemand_agent import Known, OnDemandAgent, SB3Subsolver, TrustFactor
from ondemand_agent.data.encoding import ActionLayout
from ondemand_agent.planning.sb3 import ALGORITHM_NAMES, algorithm_named
from ondemand_agent.planning.sb3.actions import ActionGrid, Cube
from ondemand_agent.planning.sb3.task import Runs, Task
from ondemand_agent.planning.sb3.vec_env import TaskEnv

LINE = spaces.Box(0, 1, (1,))
ZERO = np.zeros(1, np.float32)


def agent_for(subsolver, reward=lambda o, a, n: a[:, 0], transition=lambda o, a: o, serves=1, **settings):
    """An agent in a known world, whose policies each serve so many steps."""
    return OnDemandAgent(
        LINE,
        LINE,
        transition=Known(transition),
        reward=Known(reward),
        subsolver=subsolver,
        replan=TrustFactor(growth=serves, longest=serves),
        seed=0,
        **settings,
    )


def step(agent, observation=ZERO):
    action = agent.act(observation)
    agent.observe(observation, action, 0.0, observation)
    return action[0]


def problem_of(**settings):
    class Keeper:
        def solve(self, problem):
            self.problem = problem
            return lambda state: ZERO

    agent_for(keeper := Keeper(), **settings).act(ZERO)
    return keeper.problem


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach().clone()


def watched(algorithm):
    """A user's subclass, and the list of its instances with their weights before and after each `learn`."""
    calls = []

    class Watched(algorithm):
        def learn(self, *args, **kwargs):
            before = weights(self)
            super().learn(*args, **kwargs)
            calls.append((self, before, weights(self)))

    return Watched, calls


@pytest.mark.parametrize("name", ALGORITHM_NAMES)
def test_every_short_solve_updates_the_network_that_the_last_one_left(name):
    algorithm, calls = watched(algorithm_named(name))
    agent = agent_for(SB3Subsolver(algorithm, timesteps=64), reward=lambda o, a, n: -((a[:, 0] - 0.6) ** 2))
    step(agent), step(agent)
    (_, fresh, learned), (model, resumed, final) = calls
    assert not torch.equal(fresh, learned)
    assert (resumed == learned).float().mean() > 0.95  # All but its noise.
    assert not torch.equal(resumed, final)
    assert model.num_timesteps == 64 * (model.n_envs if name == "ARS" else 1)


@pytest.mark.parametrize("algorithm", [DQN, SAC])
def test_the_replay_buffer_holds_only_the_present_models_steps(algorithm):
    algorithm, calls = watched(algorithm)
    agent = agent_for(SB3Subsolver(algorithm, timesteps=64))
    step(agent), step(agent)
    buffer = calls[-1][0].replay_buffer
    assert buffer.size() * buffer.n_envs == 64


def test_the_target_network_follows_within_a_solve():
    algorithm, calls = watched(DQN)
    step(agent_for(SB3Subsolver(algorithm, timesteps=512)))
    ((_, before, after),) = calls
    assert not torch.equal(before.chunk(2)[1], after.chunk(2)[1])


@pytest.mark.parametrize("algorithm", [DQN, PPO, DDPG, ARS])
def test_it_changes_its_mind_when_the_model_does(algorithm):
    slope = [1]
    agent = agent_for(SB3Subsolver(algorithm), reward=lambda o, a, n: slope[0] * a[:, 0], serves=4)
    assert [step(agent) for _ in range(24)][-1] > 0.9
    slope[0] = -1
    assert [step(agent) for _ in range(24)][-1] < 0.1


@pytest.mark.parametrize("algorithm", [DQN, PPO, SAC, ARS])
@pytest.mark.parametrize(("discount", "invests"), [(1.0, True), (0.2, False)])
def test_it_pays_today_for_tomorrow_if_the_discount_makes_that_worthwhile(algorithm, discount, invests):
    agent = agent_for(
        SB3Subsolver(algorithm),
        reward=lambda o, a, n: 2 * o[:, 0] - a[:, 0],
        transition=lambda o, a: a,
        serves=4,
        horizon=100,
        discount=discount,
    )
    assert ([step(agent) for _ in range(5)][-1] > 0.5) == invests


@pytest.mark.parametrize("algorithm", [DQN, PPO, SAC, ARS])
@pytest.mark.parametrize(("wage", "quits"), [(1, False), (-1, True)])
def test_it_ends_the_episode_only_if_going_on_costs(algorithm, wage, quits):
    agent = agent_for(
        SB3Subsolver(algorithm),
        reward=lambda o, a, n: wage * (1 + 0.5 * (a[:, 0] > 0.5)),
        termination=Known(lambda o, a, n: a[:, 0] > 0.5),
        horizon=50,
    )
    assert (step(agent) > 0.5) == quits


def test_a_policy_that_serves_long_is_trained_on_the_whole_stretch():
    agent = agent_for(
        SB3Subsolver(DQN),
        reward=lambda o, a, n: -np.abs(a - o)[:, 0],
        transition=lambda o, a: o + 0.005,
        serves=200,
    )
    clock = np.linspace(0, 0.9, 4, dtype=np.float32)
    np.testing.assert_allclose([step(agent, time[None]) for time in clock], clock, atol=0.2)


@pytest.mark.parametrize("discount", [0.0, 0.8, 1.0])
def test_centring_moves_the_return_of_every_episode_alike_whenever_it_ends(discount):
    problem = problem_of(horizon=6, termination=Known(lambda o, a, n: a[:, 0] > 0.5))
    task, rng = Task(problem, depth=2, discount=discount, centre=7.0), np.random.default_rng(0)
    for actions in ([0.75], [0.25, 0.25, 0.75], [0.25] * 6):
        runs, total = Runs(problem.start[None], np.zeros(1, int)), 0
        for t, action in enumerate(actions):
            runs, (reward,), _ = task.step(runs, np.array([[action]]), rng)
            total += discount**t * reward
        assert total == pytest.approx(np.polyval(actions[::-1], discount) - np.polyval([7] * 6, discount))


@pytest.mark.parametrize("discount", [0.8, 0.99, 1.0])
@pytest.mark.parametrize("wage", [-3, 3])
def test_standardising_keeps_the_worth_of_one_more_step_in_sight(discount, wage):
    problem = problem_of(
        reward=lambda o, a, n: np.full(len(a), wage), horizon=500, termination=Known(lambda o, a, n: a[:, 0] > 0.5)
    )
    start, rng = Runs(problem.start[None], np.zeros(1, int)), np.random.default_rng(0)
    task = Task(problem, depth=2, discount=discount).standardised(start, rng)
    later, going_on, _ = task.step(start, np.array([[0.25]]), rng)
    now, then = (task.step(runs, np.array([[0.75]]), rng)[1] for runs in (start, later))
    assert np.sign(wage) * (going_on + discount * then - now) > 1


@pytest.mark.parametrize(("horizon", "truncated"), [(None, True), (2, False)])
def test_a_run_is_bootstrapped_at_the_windows_end_but_not_at_the_horizon(horizon, truncated):
    problem = problem_of(transition=lambda o, a: o + 0.25, horizon=horizon)
    env = TaskEnv(1, problem.state_space, Cube(ActionLayout(LINE)))
    env.load(
        Task(problem, depth=2, discount=0.9), Runs(problem.start[None], np.zeros(1, int)), np.random.default_rng(0)
    )
    start = env.reset()
    middle, _, (early,), _ = env.step(np.zeros((1, 1)))
    again, _, (late,), (info,) = env.step(np.zeros((1, 1)))
    assert (early, late, info["TimeLimit.truncated"]) == (False, True, truncated)
    assert info["terminal_observation"][0] > middle[0, 0] > start[0, 0] == again[0, 0]


def test_a_reward_of_nan_is_not_trained_on():
    agent = agent_for(SB3Subsolver(DQN), reward=lambda o, a, n: np.where(a[:, 0] == 1, np.nan, 0))
    with pytest.raises(ValueError, match="NaN"):
        agent.act(ZERO)


def test_a_recurrent_policy_is_given_its_memory():
    memories = []

    class Remembering(RecurrentPPO):
        def predict(self, observation, state=None, **kwargs):
            memories.append(state)
            return super().predict(observation, state, **kwargs)

    agent = agent_for(SB3Subsolver(Remembering, timesteps=32), serves=2)
    step(agent), step(agent)
    assert [memory is None for memory in memories[-2:]] == [True, False]


def test_options_reach_the_algorithm_and_are_left_unchanged():
    noise = OrnsteinUhlenbeckActionNoise(np.zeros(1), np.ones(1))
    options = {"gamma": 0.5, "action_noise": noise, "policy_kwargs": {"net_arch": [5]}}
    algorithm, calls = watched(DDPG)
    step(agent_for(SB3Subsolver(algorithm, timesteps=32, options=options)))
    model = calls[0][0]
    assert (model.gamma, model.actor.mu[0].out_features) == (0.5, 5)
    assert options["policy_kwargs"] == {"net_arch": [5]}
    assert not noise.noise_prev.any()


@pytest.mark.parametrize("options", [{"use_sde": True}, {"policy_kwargs": {"log_std_init": -1}}])
def test_options_of_a_gaussian_policy_get_one(options):
    algorithm, calls = watched(PPO)
    assert step(agent_for(SB3Subsolver(algorithm, options=options))) > 0.6
    assert isinstance(calls[0][0].action_space, spaces.Box)


def test_the_default_budget_grows_to_fit_the_options():
    algorithm, calls = watched(DDPG)
    step(agent_for(SB3Subsolver(algorithm, options={"learning_starts": 2500})))
    assert not torch.equal(*calls[0][1:])


def test_a_subclass_may_add_keywords_of_its_own():
    flavours = []

    class Flavoured(PPO):
        def __init__(self, *args, flavour="plain", **kwargs):
            super().__init__(*args, **kwargs)
            flavours.append((flavour, self.n_epochs))

    step(agent_for(SB3Subsolver(Flavoured, timesteps=32, options={"flavour": "mint", "n_epochs": 1})))
    assert flavours[-1] == ("mint", 1)


@pytest.mark.parametrize("name", ALGORITHM_NAMES)
def test_runs_of_one_age_start_in_different_states(name):
    class Watched(algorithm_named(name)):
        def learn(self, *args, **kwargs):
            starts.append(self.env.reset()[self.n_envs // 2 :])  # The older half, whose age is 1.
            super().learn(*args, **kwargs)

    starts = []
    agent = agent_for(SB3Subsolver(Watched, timesteps=512), transition=lambda o, a: a, serves=2)
    for _ in range(5):
        step(agent)
    first, *later = (len(np.unique(states)) for states in starts)
    assert first > 4
    assert max(later) > 1


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize("kind", [Cube, lambda layout: ActionGrid(layout, 21, joint=True)])
def test_actions_spread_over_a_range_that_began_as_one_point(kind, dtype):
    layout = ActionLayout(spaces.Box(1, 60, (1,), dtype))
    layout.set_range(np.array([10.0]), np.array([10.0]))
    actions = kind(layout)
    layout.set_range(np.array([10.0]), np.array([50.0]))
    actions.space.seed(0)
    rows = actions.rows(np.array([actions.space.sample() for _ in range(200)]))
    assert np.histogram(rows, 8, (10, 50))[0].all()

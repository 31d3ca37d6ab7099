import io

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from matplotlib import pyplot
from matplotlib.figure import Figure

from ondemand_agent import OnDemandAgent, Step, plot_belief, run_episode
from ondemand_agent.cli.figure import episode_figure
from ondemand_agent.cli.predictions import PredictionLog
from ondemand_agent.cli.report import Report
from ondemand_envs import Multiset

ORDERS = spaces.Dict(
    {"count": spaces.Box(2, 5, (1,), np.int64), "mode": spaces.Discrete(3, start=1), "price": spaces.Box(0, 2, (2,))}
)
HERE = np.zeros(1, np.float32)


def order(count, mode, *price):
    return {"count": [count], "mode": mode, "price": list(price)}


def axes():
    return Figure().subplots()


@pytest.fixture(scope="module")
def agent():
    agent = OnDemandAgent(spaces.Box(-1, 1, (1,)), ORDERS, seed=0)
    agent.learn_from(
        [
            Step(HERE, order(2, 1, 0, 2), 1.0, HERE),
            Step(HERE, order(5, 2, 1, 0), 4.0, HERE),
            Step(HERE, None, 9.0, HERE),
            Step(HERE, order(3, 1, 1, 1), None, HERE),
        ]
    )
    agent.observe(HERE, order(4, 3, 0.5, 1.5), 2.5, HERE)
    return agent


def test_the_curve_and_band_are_the_agents_forecasts_around_the_last_action(agent):
    ax = plot_belief(agent, HERE, level=0.5, ax=axes())
    forecasts = [agent.forecast(HERE, order(count, 3, 0.5, 1.5), 0.5).reward for count in range(2, 6)]
    band = ax.collections[0].get_paths()[0].vertices
    assert ax.lines[0].get_xydata().tolist() == [[count, f.mean] for count, f in enumerate(forecasts, 2)]
    for count, forecast in enumerate(forecasts, 2):
        assert set(band[band[:, 0] == count, 1]) == {forecast.low, forecast.high}


def test_categories_get_a_bar_each_at_the_action_given(agent):
    ax = plot_belief(agent, HERE, order(2, 1, 0, 0), coordinate="mode", ax=axes())
    expected = [[mode, *agent.forecast(HERE, order(2, mode, 0, 0)).reward[1:]] for mode in (1, 2, 3)]
    bars = [[bar.get_center()[0], bar.get_y(), bar.get_y() + bar.get_height()] for bar in ax.patches]
    np.testing.assert_allclose(bars, expected)


@pytest.mark.parametrize("coordinate", [3, np.int64(3), ("price", 1)])
def test_the_steps_seen_include_history(agent, coordinate):
    ax = plot_belief(agent, HERE, coordinate=coordinate, ax=axes())
    assert ax.collections[-1].get_offsets().tolist() == [[2, 1], [0, 4], [1.5, 2.5]]
    assert (ax.get_xlabel(), *ax.lines[0].get_xdata()[[0, -1]]) == ("price[1]", 0, 2)


def test_only_a_missing_ax_opens_a_pyplot_figure(agent):
    ax, before = axes(), pyplot.get_fignums()
    assert plot_belief(agent, HERE, ax=ax) is ax
    assert pyplot.get_fignums() == before
    figure = plot_belief(agent, HERE).figure
    assert pyplot.get_fignums() == [*before, figure.number]
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"coordinate": 4}, "from 0 to 3"),
        ({"coordinate": 0.5}, "from 0 to 3"),
        ({"coordinate": ("price", 2)}, "from 0 to 1"),
        ({"coordinate": "prize"}, "Choose from"),
        ({"action": order(9, 1, 0, 0)}, "outside its space"),
        ({"level": 90}, "between 0 and 1"),
    ],
)
def test_a_bad_argument_is_refused_and_leaves_no_figure(agent, arguments, words):
    before = pyplot.get_fignums()
    with pytest.raises(ValueError, match=words):
        plot_belief(agent, HERE, **arguments)
    assert pyplot.get_fignums() == before


@pytest.mark.parametrize("action_space", [ORDERS, spaces.Discrete(2)])
def test_there_is_no_belief_before_any_step(action_space):
    with pytest.raises(RuntimeError, match="Call observe"):
        plot_belief(OnDemandAgent(spaces.Discrete(2), action_space), 0)


class Dice(gym.Env):
    """Observations and rewards that nothing can predict."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), self.np_random.normal(), False, False, {}


class Echo(Dice):
    """Shows and pays the action, beside a clock, and adds a surprise in its tenth step."""

    SURPRISE = 5

    def __init__(self):
        super().__init__(spaces.Box(-1, 100, (2,), np.float64), spaces.Box(-1, 1, (1,), np.float64))

    def reset(self, *, seed=None, options=None):
        self.state = np.zeros(2)
        return self.state, {}

    def step(self, action):
        echo = action[0] + self.SURPRISE * (self.state[1] == 9)
        self.state[:] = echo, self.state[1] + 1  # In place, as some environments do.
        return self.state, echo, False, False, {}


def logged(env, steps):
    agent = OnDemandAgent(env.observation_space, env.action_space, horizon=steps, seed=0)
    log = PredictionLog(env, agent)
    run_episode(agent, log, seed=0)
    return agent, log.errors()


def test_the_error_falls_but_a_surprise_counts_in_full():
    agent, errors = logged(Echo(), 10)
    spread = np.std([step.reward for step in agent.steps])
    assert list(errors) == ["next observation", "reward"]
    for values in errors.values():
        assert np.isnan(values[0])
        assert values[1] > 10 * values[-2]
        assert values[-1] == pytest.approx(Echo.SURPRISE / spread, rel=0.05)  # Undiluted by the clock.


@pytest.mark.parametrize(
    ("observation_space", "action_space", "steps", "lines"),
    [
        (spaces.Dict({"bag": Multiset((2, 2), 9), "flags": spaces.MultiBinary(2)}), ORDERS, 4, 4),
        (spaces.MultiDiscrete([3, 2]), spaces.MultiBinary((3, 3)), 4, 0),
        (spaces.Box(-np.inf, np.inf, ()), spaces.Dict({"$^$": spaces.Box(1, 1, (1,))}), 3, 1),
        (spaces.Discrete(4, start=-1), spaces.Discrete(3), 1, 1),
    ],
)
def test_the_episode_figure_draws_any_spaces(observation_space, action_space, steps, lines):
    agent, errors = logged(Dice(observation_space, action_space), steps)
    figure = episode_figure(Report("Dice-v0", "planner", False, False, 0, steps, 0.0, False, None), agent, errors)
    figure.savefig(io.BytesIO(), dpi=30)
    actions, rewards, _ = figure.axes
    assert (len(actions.lines), len(actions.images)) == (lines, int(not lines))
    assert list(rewards.lines[0].get_ydata()) == [step.reward for step in agent.steps]

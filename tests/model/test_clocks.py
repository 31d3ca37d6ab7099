import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from ondemand_agent import OnDemandAgent, Step
from ondemand_envs import Multiset

LINE = Box(-np.inf, np.inf, (), np.float64)


def forecast(space, values, at, actions=(0, 1)):
    """What comes after `at`, to an agent that saw these values in turn while it cycled through `actions`."""
    agent = OnDemandAgent(space, Discrete(2))
    agent.learn_from(Step(values[t], actions[t % len(actions)], 0, values[t + 1]) for t in range(len(values) - 1))
    return agent.forecast(at, 0).next_observation


@pytest.mark.parametrize(
    ("space", "values", "at", "expected"),
    [
        pytest.param(Box(0, 365, (), np.int64), range(9), 300, 301, id="a count"),
        pytest.param(Box(0, 365, (), np.int64), range(9), 365, 365, id="at its bound"),
        pytest.param(Box(0, 99, (), np.int64), range(99, 70, -3), 10, 7, id="a countdown"),
        pytest.param(Box(0, 23, (), np.int64), np.arange(18, 27) % 24, 23, 0, id="hours"),
        pytest.param(Discrete(7, start=1), np.arange(9) % 7 + 1, 7, 1, id="weekdays"),
        pytest.param(Discrete(12), range(9), 11, 0, id="months, before the first new year"),
        pytest.param(Discrete(2), np.arange(9) % 2, 1, 0, id="turns"),
        pytest.param(Box(0, 1, (), np.float32), np.arange(9) / 365, 0.5, 0.5 + 1 / 365, id="float32"),
        pytest.param(LINE, 1e9 + 0.1 * np.arange(9), 1e9 + 50, 1e9 + 50.1, id="a timestamp"),
    ],
)
def test_a_clock_is_learned_exactly(space, values, at, expected):
    mean, low, high = forecast(space, values, at)
    assert low == high
    assert mean == pytest.approx(expected, abs=1e-6, rel=0)


def test_a_clock_is_found_among_other_numbers():
    values = np.column_stack([np.arange(9), np.random.default_rng(0).normal(size=9)])
    mean, low, high = forecast(Box(-99, 99, (2,), np.float64), values, [50, 0])
    assert low[0] == mean[0] == high[0] == 51
    assert low[1] < high[1]


def test_a_clock_is_found_in_history_without_actions():
    agent = OnDemandAgent(LINE, Discrete(2))
    agent.learn_from(Step(t, None, None, t + 1) for t in range(9))
    agent.observe(9, 0, 0, 10)
    assert agent.forecast(500, 1).next_observation == (501, 501, 501)


@pytest.mark.parametrize(
    ("space", "values", "actions"),
    [
        pytest.param(LINE, [0, 1, 2], (0, 1), id="too few ticks"),
        pytest.param(LINE, range(9), (0,), id="one unchanging action"),
        pytest.param(LINE, [0, 1, 2, 3, 4, 6, 7, 8, 9], (0, 1), id="one skip"),
        pytest.param(LINE, np.arange(9) + np.random.default_rng(0).normal(0, 1e-3, 9), (0, 1), id="a noisy trend"),
        pytest.param(LINE, [3] * 9, (0, 1), id="standing still"),
        pytest.param(Multiset((1,), 99), range(9), (0, 1), id="a multiset"),
    ],
)
def test_what_only_resembles_a_clock_keeps_its_doubt(space, values, actions):
    _, low, high = forecast(space, values, 50, actions)
    assert low < high

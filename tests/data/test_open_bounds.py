"""Bounds that only stand in for infinity."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from gymnasium.spaces import Box
from toy_problems import UNIT, bandit, play

from ondemand_agent import Known, Limits, OnDemandAgent
from ondemand_agent.data.encoding import ActionLayout

LARGEST = float(np.finfo(np.float32).max)
WIDEST = Box(-LARGEST, LARGEST, ())
every_open_space = pytest.mark.parametrize(
    "space",
    [
        WIDEST,
        Box(0, LARGEST, ()),
        Box(-1e20, 1e20, (), np.float64),
        Box(np.finfo(float).min, np.finfo(float).max, (), np.float64),
        Box(-(2**31), 2**31 - 1, (), np.int32),
        Box(0, 2**63 - 1, (), np.int64),
    ],
    ids=str,
)


def range_after(space, actions):
    layout = ActionLayout(space)
    layout.follow(np.array(actions, float).reshape(-1, 1))
    return layout.low[0], layout.high[0]


@pytest.mark.parametrize(
    ("space", "actions", "expected"),
    [
        (WIDEST, [], (-1, 1)),
        (WIDEST, [1, -1, 1, 1, 0, 3], (-1, 1)),
        (WIDEST, [-0.8, -0.9, -1, 0], (-2, 2)),
        (WIDEST, [0, 500, 0], (-1000, 1000)),
        (Box(5, LARGEST, ()), [], (5, 10)),
        (Box(-LARGEST, 50, ()), [], (-1, 50)),
        (Box(0, 2**32 - 1, (), np.uint32), [], (0, 10)),
        (Box(0, 1e12, (), np.float64), [], (0, 1e12)),
        (Box(1e30, 2e30, (), np.float64), [], (1e30, 2e30)),
    ],
)
def test_the_range_follows_the_actions_at_open_ends_only(space, actions, expected):
    assert range_after(space, actions) == expected


@every_open_space
def test_the_agent_starts_small_and_finds_a_peak_beyond_its_first_range(space):
    actions = play(bandit(space, horizon=40), 0, lambda o, a: (-((float(a) - 15) ** 2), o), 40)
    assert all(action in space for action in actions)
    assert abs(actions[0]) <= 10
    assert np.abs(actions).max() < 300
    assert np.median(actions[-5:]) == pytest.approx(15, abs=2)


@every_open_space
def test_a_baseline_and_limits_work_far_outside_the_first_range(space):
    agent = bandit(space, baseline=lambda o: 5000, limits=Limits(max_change=100))
    actions = play(agent, 0, lambda o, a: (float(a), o), 6)
    assert actions[0] == 5000
    assert np.abs(np.diff(np.array(actions, float))).max() <= 100


@every_open_space
def test_an_observations_open_bounds_are_as_good_as_none(space):
    def actions(observations):
        agent = OnDemandAgent(observations, UNIT, reward=Known(lambda o, a, n: -((n - 7.0) ** 2)), seed=0)
        return play(agent, 0, lambda o, a: (0, round(10 * float(a))), 8)

    unbounded = Box(0 if space.low == 0 else -np.inf, np.inf, (), space.dtype)
    assert actions(space) == actions(unbounded)


def test_a_journal_keeps_the_declared_bounds_and_any_action_within_them(tmp_path):
    path = tmp_path / "journal"
    agent = OnDemandAgent(WIDEST, WIDEST, journal=path)
    agent.observe(LARGEST, -1.5e38, 0, 0)
    with closing(sqlite3.connect(path)) as database:
        about = dict(database.execute("SELECT * FROM about"))
    stored = {"kind": "Box", "shape": [], "dtype": "float32", "low": [-LARGEST], "high": [LARGEST]}
    assert json.loads(about["observation_space"]) == json.loads(about["action_space"]) == stored
    resumed = OnDemandAgent(WIDEST, WIDEST, journal=path)
    assert resumed.steps[0].action == np.float32(-1.5e38)
    assert resumed.act(0) in WIDEST


@every_open_space
@pytest.mark.parametrize("transition", [None, Known(lambda o, a: a)], ids=["learned", "known"])
def test_safe_starts_from_a_baseline_far_outside_the_first_range(space, transition):
    limits = Limits(safe=lambda o, a, n: n > 300)
    agent = OnDemandAgent(Box(0, 1e4, ()), space, transition=transition, baseline=lambda o: 500, limits=limits, seed=0)
    actions = play(agent, 500, lambda o, a: (-float(a), float(a)), 5)
    assert actions[0] == 500
    assert min(actions) > 300

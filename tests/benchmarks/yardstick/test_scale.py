import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from benchmarks.yardstick.problem import Family, Problem, Scale
from benchmarks.yardstick.scale import action_at, played_scale, score, settle, width


class Aim(gym.Env):
    """Pays minus the squared miss of a target that is 0.2 and 0.4 by turns."""

    observation_space = action_space = spaces.Box(0, 1, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        self.target = np.array([0.2])
        return self.target, {}

    def step(self, action):
        reward, self.target = -((action - self.target) ** 2).item(), 0.6 - self.target
        return self.target, reward, False, False, {}


def test_the_scale_matches_the_sums_worked_out_by_hand():
    scale = played_scale(Problem(Aim(), 20, reference=lambda: lambda target: target), 0)
    assert scale.reference == 0
    assert scale.constant == pytest.approx(-20 * 0.1**2, rel=0.01)
    assert scale.random == pytest.approx(-20 * (1 / 12 + 0.05), abs=3 * scale.random_error)


def test_a_score_is_0_for_random_play_1_for_the_reference_and_clipped():
    scale = Scale(random=-10, random_error=0, reference=-2, constant=0)
    assert [score(earned, scale) for earned in (-100, -10, -6, -2, 100)] == [-1, 0, 0.5, 1, 1.2]


def test_a_problem_whose_reference_does_not_win_is_redrawn():
    def draw(seed):
        return Problem(Aim(), 20, reference=lambda: lambda target: target if seed != 5 else np.ones(1))

    assert settle(Family("aim", draw), 4)[0] == 4
    assert settle(Family("aim", draw), 5)[0] > 10**6
    with pytest.raises(RuntimeError, match="reference of hopeless"):
        settle(Family("hopeless", lambda _: Problem(Aim(), 1, scale=lambda _: Scale(0, 1, 1, 0))), 0)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_shares_give_an_action_of_any_space(share):
    space = spaces.Dict(
        a=spaces.Discrete(3, start=2),
        b=spaces.Box(-1, 0.7, (2, 2)),
        c=spaces.MultiDiscrete([2, 5]),
        d=spaces.MultiBinary(2),
        e=spaces.Box(0, 9, (1,), np.int64),
    )
    assert action_at(space, np.full(width(space), share)) in space

"""Repairs are allowed, near what was asked for, and as varied as it."""

from itertools import product

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, MultiBinary, MultiDiscrete
from scipy.optimize import brentq

from ondemand_agent import Limits
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.planning.limits import Constraints


def repairs(space, allowed, count=200, hints=(), seed=0, simulated=1.0):
    """Random action rows, their repairs, and the function that made those. The real observation is 1."""
    layout, rng = StepLayout(Box(0, 9, (), np.float64), space), np.random.default_rng(seed)
    constraints, none = Constraints(Limits(allowed=allowed), layout, ()), np.full(layout.action.width, np.nan)
    feasible = constraints.feasible_points(np.ones(1), none, np.reshape(hints, (-1, len(none))), rng)

    def repair(rows):
        return constraints.repair(np.full((len(rows), 1), simulated), rows, np.tile(none, (len(rows), 1)), feasible)

    asked = layout.action.sample(rng, count)
    given = repair(asked)
    assert allowed(np.full(count, simulated), layout.action.batch(given)).all()
    return asked, given, repair


def projected(rows, total):
    """The nearest points of the unit cube with this sum."""
    shifts = [brentq(lambda shift, row=row: (row + shift).clip(0, 1).sum() - total, -1, 1) for row in rows]
    return (rows + np.array(shifts)[:, None]).clip(0, 1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("size", "most"), [(10, 1), (30, 3)])
def test_a_choice_of_too_many_keeps_some_of_its_own_and_favours_none(size, most, seed):
    asked, given, _ = repairs(MultiBinary(size), lambda o, a: a.sum(axis=1) <= most, 4000, seed=seed)
    assert (given <= asked).all()
    np.testing.assert_array_equal(given.sum(axis=1), np.minimum(asked.sum(axis=1), most))
    np.testing.assert_allclose(given.mean(axis=0), most / size, rtol=0.25)


@pytest.mark.parametrize(
    ("space", "allowed"),
    [
        (MultiBinary(8), lambda o, a: a.sum(axis=1) == 3),
        (Box(0, 9, (3,), np.int64), lambda o, a: a.sum(axis=1) == 11),
        (Box(0, 9, (3,), np.int64), lambda o, a: a.sum(axis=1) <= 7),
        (Box(0, 40, (3,), np.int64), lambda o, a: (a % 12 == 0).all(axis=1)),
    ],
    ids=["exactly three", "an exact total", "a cap", "packs"],
)
def test_no_allowed_whole_action_is_nearer(space, allowed):
    asked, given, _ = repairs(space, allowed)
    every = np.array(list(product(range(int(asked.max()) + 1), repeat=asked.shape[1])))
    squares = ((every[allowed(1, every)] - asked[:, None]) ** 2).sum(axis=2)
    np.testing.assert_array_equal(((given - asked) ** 2).sum(axis=1), squares.min(axis=1))


@pytest.mark.parametrize("total", [1, 1.7], ids=["the real total", "a simulated one"])
def test_shares_are_projected_on_their_total(total):
    asked, given, _ = repairs(Box(0, 1, (5,)), lambda o, a: np.abs(a.sum(axis=1) - o) < 1e-6, simulated=total)
    np.testing.assert_allclose(given, projected(asked, total), atol=1e-5)


def test_a_total_of_some_coordinates_leaves_the_others_as_asked():
    asked, given, _ = repairs(Box(0, 1, (4,)), lambda o, a: np.isclose(a[:, :3].sum(axis=1), 1), hints=[1, 0, 0, 0])
    np.testing.assert_allclose(given, np.hstack([projected(asked[:, :3], 1), asked[:, 3:]]), atol=1e-4)


def test_each_row_of_a_matrix_keeps_its_own_total():
    def allowed(observation, action):
        return np.isclose(action["shares"].sum(axis=2), [1, 2]).all(axis=1)

    asked, given, _ = repairs(Dict(shares=Box(0, 1, (2, 3))), allowed, hints=[1, 0, 0, 1, 1, 0])
    np.testing.assert_allclose(given, np.hstack([projected(asked[:, :3], 1), projected(asked[:, 3:], 2)]), atol=1e-4)


def test_only_the_forbidden_categories_change():
    asked, given, _ = repairs(MultiDiscrete([6] * 8), lambda o, a: (a != 2).all(axis=1))
    np.testing.assert_array_equal(given != asked, asked == 2)


def test_packs_fill_a_truck():
    def allowed(observation, action):
        return (action % 12 == 0).all(axis=1) & (action.sum(axis=1) <= 360)

    asked, given, _ = repairs(Box(0, 240, (7,), np.int64), allowed)
    assert (given <= asked + 6).all()
    assert (given.sum(axis=1)[asked.sum(axis=1) > 420] == 360).all()


def test_a_repair_depends_on_its_own_action_alone_and_is_final():
    asked, given, repair = repairs(MultiBinary(12), lambda o, a: a.sum(axis=1) <= 2, 30)
    np.testing.assert_array_equal(np.vstack([repair(row[None]) for row in asked]), given)
    np.testing.assert_array_equal(repair(given), given)

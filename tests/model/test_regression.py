"""Regression in the user's units, and the traps of GPy that it guards against."""

import GPy
import numpy as np
import pytest

from ondemand_agent.model.data import Data
from ondemand_agent.model.gp.kernels import Roles
from ondemand_agent.model.regression import Regression, Sample

ROLES = Roles(np.array([False]), np.array([False]), np.array([False]), np.array([0]))
GRID = np.linspace(0, 1, 30)[:, None]
WAVE = np.sin(6 * GRID) + np.random.default_rng(0).normal(0, 0.05, GRID.shape)


def sample(x, y):
    return Sample(Data.unweighted(x, y), ROLES, np.array([np.inf]), np.ones(y.shape[1]))


@pytest.mark.parametrize(("unit", "origin"), [(1e9, 0), (1e-9, 0), (1, 1e9)])
def test_units_do_not_matter(unit, origin):
    means, doubts = Regression.fit(sample(GRID, WAVE)).predict(GRID)
    x, y = origin + unit * GRID, origin + unit * WAVE
    other_means, other_doubts = Regression.fit(sample(x, y)).predict(x)
    assert means == pytest.approx(np.sin(6 * GRID), abs=0.1)
    assert (other_means - origin) / unit == pytest.approx(means, abs=1e-3)
    assert other_doubts / unit == pytest.approx(doubts, abs=1e-3)


def test_an_array_changed_in_place_gets_a_new_prediction():
    regression, x = Regression.fit(sample(GRID, WAVE)), np.array([[0.25]])
    assert regression.predict(x)[0] > 0.9
    x[:] = 0.75
    assert regression.predict(x)[0] < -0.9


@pytest.mark.parametrize("count", [0, 1, 20])
def test_doubt_remains_after_no_data_one_point_or_a_constant(count):
    regression = Regression.fit(sample(GRID[:count], np.full((count, 1), 3.0)))
    assert regression.predict(np.array([[5.0]]))[1] > 0.1


def test_noiseless_data_leaves_a_floor_of_noise():
    assert 1e-4 < Regression.fit(sample(GRID, 2 * GRID)).noise_sd < 0.05


def test_an_actions_length_stops_at_its_floor_however_fine_the_detail():
    actions = np.linspace(0, 1, 100)[:, None]
    ripples = sample(actions, np.sin(15 * actions) + np.sign(np.sin(25 * actions)))
    ripples = ripples._replace(roles=ROLES._replace(action=np.array([True])), widths=np.ones(1))
    assert Regression.fit(ripples).posterior.kernel.terms.lengths == pytest.approx(0.08, rel=0.05)


def test_a_warm_start_from_a_misleading_few_points_does_not_stick():
    early = Regression.fit(sample(GRID[:6], np.random.default_rng(1).normal(size=(6, 1))))
    before = early.posterior.kernel.parameters.copy()
    later = Regression.fit(sample(GRID, WAVE), early.posterior.kernel)
    assert later.noise_sd == pytest.approx(0.05, rel=0.5)
    np.testing.assert_array_equal(early.posterior.kernel.parameters, before)


def test_hyperparameters_go_stale_with_much_more_data_or_a_new_scale():
    regression = Regression.fit(sample(GRID[:-1], WAVE[:-1]))
    assert not regression.is_stale(sample(GRID, WAVE))
    assert regression.is_stale(sample(np.tile(GRID, (5, 1)), np.tile(WAVE, (5, 1))))
    assert regression.is_stale(sample(GRID, np.vstack([WAVE[:-1], [[1000]]])))


def test_a_failed_factorisation_warns_and_keeps_the_last_good_hyperparameters(monkeypatch):
    def fail(*arguments, **keywords):
        raise np.linalg.LinAlgError("not positive definite")

    good = Regression.fit(sample(GRID[::2], WAVE[::2])).posterior.kernel
    monkeypatch.setattr(GPy.inference.latent_function_inference.ExactGaussianInference, "inference", fail)
    with pytest.warns(RuntimeWarning, match="last good"):
        regression = Regression.fit(sample(GRID, WAVE), good)
    np.testing.assert_array_equal(regression.posterior.kernel.parameters, good.parameters)
    assert regression.predict(GRID)[0] == pytest.approx(np.sin(6 * GRID), abs=0.15)

"""Regression in the user's units, and the traps of GPy that it guards against."""

import GPy
import numpy as np
import pytest

from ondemand_agent import GaussianProcess
from ondemand_agent.model.protocol import InputRoles
from ondemand_agent.model.regression import Regression, Sample

GRID = np.linspace(0, 1, 30)[:, None]
WAVE = np.sin(6 * GRID) + np.random.default_rng(0).normal(0, 0.05, GRID.shape)


def sample(x, y):
    return Sample(x, y, np.ones(len(x)), InputRoles.plain(np.array([False])), np.array([np.inf]), np.ones(y.shape[1]))


@pytest.fixture(params=[None, GPy.kern.Matern52], ids=["ours", "GPy's"])
def fit(request):
    return lambda x, y, last=None: Regression.fit(GaussianProcess(request.param), sample(x, y), last)


@pytest.mark.parametrize(("unit", "origin"), [(1e9, 0), (1e-9, 0), (1, 1e9)])
def test_units_do_not_matter(fit, unit, origin):
    means, sds = fit(GRID, WAVE).predict(GRID)
    x, y = origin + unit * GRID, origin + unit * WAVE
    other_means, other_sds = fit(x, y).predict(x)
    assert means == pytest.approx(np.sin(6 * GRID), abs=0.1)
    tolerance = 0.05 if origin else 1e-3  # A kink is thought likelier at 0.
    assert (other_means - origin) / unit == pytest.approx(means, abs=tolerance)
    assert other_sds / unit == pytest.approx(sds, abs=tolerance)


def test_an_array_changed_in_place_gets_a_new_prediction(fit):
    regression, x = fit(GRID, WAVE), np.array([[0.25]])
    assert regression.predict(x)[0] > 0.9
    x[:] = 0.75
    assert regression.predict(x)[0] < -0.9


@pytest.mark.parametrize("count", [0, 1, 20])
def test_uncertainty_remains_after_no_data_one_point_or_a_constant(fit, count):
    assert fit(GRID[:count], np.full((count, 1), 3.0)).predict(np.array([[5.0]]))[1] > 0.2 / (1 + count)


def test_noiseless_data_leaves_a_floor_of_noise(fit):
    assert 1e-4 < fit(GRID, 2 * GRID).held_out.noise_sd < 0.05


def test_a_warm_start_from_a_misleading_few_points_does_not_stick(fit):
    early = fit(GRID[:6], np.random.default_rng(1).normal(size=(6, 1)))
    assert fit(GRID, WAVE, early).held_out.noise_sd == pytest.approx(0.05, rel=0.5)


def test_scales_go_stale_with_much_more_data_or_a_wider_spread(fit):
    regression = fit(GRID[:-1], WAVE[:-1])
    assert not regression.is_stale(sample(GRID, WAVE))
    assert regression.is_stale(sample(np.tile(GRID, (5, 1)), np.tile(WAVE, (5, 1))))
    assert regression.is_stale(sample(GRID, np.vstack([WAVE[:-1], [[1000]]])))


def test_a_corrected_row_replaces_the_old_one(fit):
    mistaken = fit(GRID, WAVE + 0.5 * (np.arange(30) == 3)[:, None])
    assert mistaken.updated(sample(GRID, WAVE)).predict(GRID)[0] == pytest.approx(
        fit(GRID, WAVE).predict(GRID)[0], abs=0.1
    )

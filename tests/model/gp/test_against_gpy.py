"""The posterior for a GPy kernel, against GPy's own models."""

from dataclasses import replace

import GPy
import numpy as np
import pytest

from ondemand_agent.model.gp.posterior import EXACT_UP_TO, MOST_INDUCING_POINTS, GPyKernel, Posterior
from ondemand_agent.model.protocol import Data, InputRoles

NOISE = 0.2
QUERIES = np.random.default_rng(1).uniform(-0.7, 0.7, (15, 5))


def gpy_kernel(lengths=(2.5, 1.2, 0.6, 1.5, 2.8)):
    return GPy.kern.Matern52(5, 2.1, np.array(lengths), ARD=True) + GPy.kern.Linear(5)


KERNEL = GPyKernel(gpy_kernel(), 0.0, NOISE)


def data(count, weights=1.0):
    rng = np.random.default_rng(count)
    x = rng.uniform(-0.5, 0.5, (count, 5))
    y = np.column_stack([np.sin(4 * x[:, 0]), x[:, 1] * x[:, 4]]) + rng.normal(0, 0.1, (count, 2))
    return Data(x, y, weights * np.ones(count), InputRoles.plain(np.zeros(5, dtype=bool)), np.zeros(5), np.ones(5))


def gpy_model(rows):
    return GPy.models.GPRegression(rows.x, rows.y, gpy_kernel(), noise_var=NOISE)


def assert_predicts_as(posterior, model, tolerance):
    means, sds = posterior.predict(QUERIES)
    expected_means, expected_variances = model.predict_noiseless(QUERIES)
    assert means == pytest.approx(expected_means, abs=tolerance)
    assert posterior.mean(QUERIES) == pytest.approx(means)
    assert sds**2 == pytest.approx(expected_variances.repeat(2, axis=1), abs=tolerance)


def test_a_row_of_weight_three_counts_as_three_rows():
    weights = np.arange(10) % 3 + 1
    rows = data(10, weights)
    posterior = Posterior.condition(KERNEL, rows[:4]).updated(rows)
    assert_predicts_as(posterior, gpy_model(rows[np.arange(10).repeat(weights)]), 1e-5)


@pytest.mark.parametrize("count", [1, 20, int(EXACT_UP_TO)])
def test_exact_predictions(count):
    assert_predicts_as(Posterior.condition(KERNEL, data(count)), gpy_model(data(count)), 1e-5)


def test_repeated_inputs_share_an_inducing_point_and_stay_exact():
    rows = replace(data(20), inputs=np.tile(data(4).x, (5, 1)))
    posterior = Posterior.condition(KERNEL, rows)
    assert len(posterior.points) == 4
    assert_predicts_as(posterior, gpy_model(rows), 1e-5)


def test_predictions_from_inducing_points():
    rows = data(300)
    posterior = Posterior.condition(KERNEL, rows)
    assert len(posterior.points) < len(rows)
    model = GPy.models.SparseGPRegression(rows.x, rows.y, gpy_kernel(), Z=posterior.points)
    model.likelihood.variance = NOISE
    assert_predicts_as(posterior, model, 1e-4)
    assert_predicts_as(posterior, gpy_model(rows), 0.05)


def test_correlations():
    _, covariance = gpy_model(data(20)).predict_noiseless(QUERIES, full_cov=True)
    expected = covariance[0] / np.sqrt(covariance[0, 0] * np.diag(covariance))
    assert Posterior.condition(KERNEL, data(20)).correlation(QUERIES) == pytest.approx(expected, abs=1e-5)


def test_held_out_equals_leaving_each_row_out():
    rows = data(8)
    means, sds, noise = Posterior.condition(KERNEL, rows).held_out(4)
    assert noise**2 == pytest.approx(NOISE)
    for row, mean, sd in zip(range(4, 8), means, sds, strict=True):
        expected, variance = gpy_model(rows[np.arange(8) != row]).predict_noiseless(rows.x[row : row + 1])
        assert mean == pytest.approx(expected[0], abs=1e-5)
        assert sd**2 == pytest.approx(variance.item(), abs=1e-5)


@pytest.mark.parametrize(("count", "tolerance"), [(30, 1e-5), (200, 0.05)])
def test_conditioning_step_by_step_equals_conditioning_afresh(count, tolerance):
    rows = data(count)
    posterior = Posterior.condition(KERNEL, rows[:1])
    for seen in range(2, count + 1):
        posterior = posterior.updated(rows[:seen])
    assert_predicts_as(posterior, gpy_model(rows), tolerance)


def test_inducing_points_stay_bounded_where_no_input_explains_another():
    rough, rows = replace(KERNEL, kernel=gpy_kernel([0.02] * 5)), data(4 * MOST_INDUCING_POINTS)
    posterior = Posterior.condition(rough, rows[: len(rows) // 2])
    assert len(posterior.points) == len(posterior.updated(rows).points) == MOST_INDUCING_POINTS

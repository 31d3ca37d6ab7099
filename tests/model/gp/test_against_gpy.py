"""Our kernel terms, likelihood and posterior, against GPy's own models."""

from dataclasses import replace

import GPy
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from ondemand_agent.model.gp.fit import Likelihood
from ondemand_agent.model.gp.kernels import Equal, Kernel, Linear, Matern, Prior
from ondemand_agent.model.gp.posterior import EXACT_UP_TO, MOST_INDUCING_POINTS, Posterior
from ondemand_agent.model.protocol import Data, Roles

ANY, ZERO = Prior(1.0, 1.0, 1.0), np.array([-0.5, 0.2])
TERM = (
    Matern(np.arange(5), [ANY] * 6)
    + Linear(np.array([0, 1, 9, 10]), np.zeros(4), np.array([0, 1, 2, 2]), [ANY] * 3)
    + Matern(np.array([0]), [ANY] * 2) * Linear(np.array([2, 3]), ZERO, np.array([0, 1]), [ANY] * 2)
)
THETA, NOISE = np.random.default_rng(0).uniform(0.5, 3, 13), 0.2
KERNEL = Kernel(TERM, THETA, NOISE, np.ones(5), np.append(THETA, NOISE))
QUERIES = np.random.default_rng(1).uniform(-0.7, 0.7, (15, 5))


def data(count, weights=1.0):
    rng = np.random.default_rng(count)
    x = rng.uniform(-0.5, 0.5, (count, 5))
    y = np.column_stack([np.sin(4 * x[:, 0]), x[:, 1] * x[:, 4]]) + rng.normal(0, 0.1, (count, 2))
    return Data(x, y, weights * np.ones(count), Roles.plain(np.zeros(5, dtype=bool)), np.zeros(5))


def for_gpy(x):
    """The inputs, then the features of each linear term."""
    return np.column_stack([x, np.ones(len(x)), x[:, 0], x[:, 3:] ** 2, x[:, 1:3] - ZERO])


def gpy_kernel():
    total = GPy.kern.Matern52(5, THETA[0], THETA[1:6], ARD=True, active_dims=range(5))
    total += GPy.kern.Linear(4, THETA[[6, 7, 8, 8]], ARD=True, active_dims=range(5, 9))
    drift = GPy.kern.Matern52(1, THETA[9], THETA[10], active_dims=[0])
    return total + drift * GPy.kern.Linear(2, THETA[11:], ARD=True, active_dims=[9, 10])


def gpy_model(rows):
    return GPy.models.GPRegression(for_gpy(rows.x), rows.y, gpy_kernel(), noise_var=NOISE)


def assert_predicts_as(posterior, model, tolerance):
    means, sds = posterior.predict(QUERIES)
    expected_means, expected_variances = model.predict_noiseless(for_gpy(QUERIES))
    assert means == pytest.approx(expected_means, abs=tolerance)
    assert posterior.mean(QUERIES) == pytest.approx(means)
    assert sds**2 == pytest.approx(expected_variances.repeat(2, axis=1), abs=tolerance)


def test_covariances():
    x = data(20).x
    expected = gpy_kernel().K(for_gpy(QUERIES), for_gpy(x))
    assert KERNEL.against(x).covariances(QUERIES) == pytest.approx(expected, abs=1e-9)
    assert KERNEL.against(QUERIES).diagonal(x) == pytest.approx(gpy_kernel().Kdiag(for_gpy(x)))


def test_equal_is_its_variance_where_the_columns_agree():
    x = np.random.default_rng(0).integers(2, size=(12, 3)).astype(float)
    covariance, gradient = Equal(np.array([0, 2]), [ANY]).square(np.array([0.7]), x)
    assert covariance == pytest.approx(0.7 * (x[:, None, ::2] == x[:, ::2]).all(axis=2))
    assert gradient(np.eye(12)) == pytest.approx([0.7 * 12])


def test_the_likelihood_and_its_gradient():
    model = gpy_model(data(20))
    expected = np.r_[model.gradient[:8], model.gradient[8:10].sum(), model.gradient[10:]]  # Two share a variance.
    value, gradient = Likelihood(TERM, data(20))(KERNEL.fitted)
    assert value == pytest.approx(model.log_likelihood(), abs=1e-4)
    assert gradient == pytest.approx(expected * KERNEL.fitted, abs=1e-4)


def test_a_row_of_weight_three_counts_as_three_rows():
    weights = np.arange(10) % 3 + 1
    rows = data(10, weights)
    posterior = Posterior.condition(KERNEL, rows[:4]).updated(rows)
    assert_predicts_as(posterior, gpy_model(rows[np.arange(10).repeat(weights)]), 1e-5)


def test_the_likelihood_of_weighted_rows():
    rows = data(10, np.linspace(0.2, 3, 10))
    likelihood = Likelihood(TERM, rows)
    value, gradient = likelihood(KERNEL.fitted)
    normal = multivariate_normal(cov=gpy_kernel().K(for_gpy(rows.x)) + np.diag(NOISE / rows.weights))
    assert value == pytest.approx(normal.logpdf(rows.y.T).sum(), abs=1e-4)
    assert Posterior.condition(KERNEL, rows).log_evidence() == pytest.approx(value, abs=1e-4)
    numerical = approx_fprime(np.log(KERNEL.fitted), lambda logs: likelihood(np.exp(logs))[0], 1e-6)
    assert gradient == pytest.approx(numerical, abs=1e-3)


@pytest.mark.parametrize("count", [1, 20, int(EXACT_UP_TO)])
def test_exact_predictions(count):
    assert_predicts_as(Posterior.condition(KERNEL, data(count)), gpy_model(data(count)), 1e-5)


def test_repeated_inputs_share_an_inducing_point_and_stay_exact():
    rows = replace(data(20), x=np.tile(data(4).x, (5, 1)))
    posterior = Posterior.condition(KERNEL, rows)
    assert len(posterior.points) == 4
    assert_predicts_as(posterior, gpy_model(rows), 1e-5)


def test_predictions_from_inducing_points():
    rows = data(300)
    posterior = Posterior.condition(KERNEL, rows)
    assert len(posterior.points) < len(rows)
    model = GPy.models.SparseGPRegression(for_gpy(rows.x), rows.y, gpy_kernel(), Z=for_gpy(posterior.points))
    model.likelihood.variance = NOISE
    assert_predicts_as(posterior, model, 1e-4)
    assert_predicts_as(posterior, gpy_model(rows), 0.05)


def test_correlations():
    _, covariance = gpy_model(data(20)).predict_noiseless(for_gpy(QUERIES), full_cov=True)
    expected = covariance[0] / np.sqrt(covariance[0, 0] * np.diag(covariance))
    assert Posterior.condition(KERNEL, data(20)).correlation(QUERIES) == pytest.approx(expected, abs=1e-5)


def test_held_out_equals_leaving_each_row_out():
    rows = data(8)
    means, sds, noise = Posterior.condition(KERNEL, rows).held_out(4)
    assert noise**2 == pytest.approx(NOISE)
    for row, mean, sd in zip(range(4, 8), means, sds, strict=True):
        expected, variance = gpy_model(rows[np.arange(8) != row]).predict_noiseless(for_gpy(rows.x[row : row + 1]))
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
    rough, rows = replace(KERNEL, theta=np.r_[1, [0.02] * 5, THETA[6:]]), data(4 * MOST_INDUCING_POINTS)
    posterior = Posterior.condition(rough, rows[: len(rows) // 2])
    assert len(posterior.points) == len(posterior.updated(rows).points) == MOST_INDUCING_POINTS

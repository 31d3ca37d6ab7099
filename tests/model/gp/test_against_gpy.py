"""Our kernel, likelihood and posterior, against GPy's own models."""

from dataclasses import replace

import GPy
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from ondemand_agent.model.data import Data
from ondemand_agent.model.gp.fit import Likelihood, fit_kernel
from ondemand_agent.model.gp.kernels import Kernel, Roles
from ondemand_agent.model.gp.posterior import EXACT_UP_TO, MOST_CENTRES, Posterior

# The plain kernel leaves out the last three of GPy's inputs.
pytestmark = pytest.mark.filterwarnings("ignore:Your kernel has a different input dimension")

ACTION = np.array([False, False, False, True, True])
NONE, FIRST = np.zeros(5, dtype=bool), np.arange(5) == 0
PLAIN = Roles(ACTION, NONE, NONE, np.zeros(5, dtype=int))
DRIFTING = Roles(ACTION, FIRST, FIRST, np.array([0, 1, 1, 0, 2]))
ZERO = np.array([0, -0.5, -0.3, 0, 0.2])
QUERIES = np.random.default_rng(1).uniform(-0.7, 0.7, (15, 5))


@pytest.fixture(params=[PLAIN, DRIFTING], ids=["plain", "drifting"])
def kernel(request):
    default = Kernel.default(request.param, ZERO)
    parameters = np.random.default_rng(0).uniform(0.5, 3, len(default.parameters))
    return replace(default, parameters=parameters).with_noise(0.2)


def data(count):
    rng = np.random.default_rng(count)
    x = rng.uniform(-0.5, 0.5, (count, 5))
    return x, np.column_stack([np.sin(4 * x[:, 0]), x[:, 1] * x[:, 4]]) + rng.normal(0, 0.1, (count, 2))


def for_gpy(x):
    """The inputs, the action's squares, a one, and then the three amounts, each counted from its zero."""
    return np.column_stack([x, x[:, 3:] ** 2, np.ones(len(x)), (x - ZERO)[:, [1, 2, 4]]])


def gpy_kernel(kernel):
    values = kernel.parameters
    total = GPy.kern.Matern52(5, values[0], values[1:6].clip(max=700), ARD=True, active_dims=range(5))
    total += GPy.kern.Linear(7, values[[*range(6, 12), 11]], ARD=True, active_dims=range(7))
    if kernel.roles is DRIFTING:
        context = GPy.kern.Matern52(1, 1.0, values[12], active_dims=[0])
        total += context * GPy.kern.Linear(4, values[[13, 14, 14, 15]], ARD=True, active_dims=range(7, 11))
    return total


def gpy_model(kernel, x, y):
    return GPy.models.GPRegression(for_gpy(x), y, gpy_kernel(kernel), noise_var=kernel.noise)


def assert_predicts_as(posterior, model, tolerance):
    means, variances = posterior.predict(QUERIES)
    expected_means, expected_variances = model.predict_noiseless(for_gpy(QUERIES))
    assert means == pytest.approx(expected_means, abs=tolerance)
    assert variances == pytest.approx(expected_variances[:, 0], abs=tolerance)


def test_covariances(kernel):
    x, _ = data(20)
    assert kernel(QUERIES, x) == pytest.approx(gpy_kernel(kernel).K(for_gpy(QUERIES), for_gpy(x)), abs=1e-9)
    assert kernel.diagonal(x) == pytest.approx(gpy_kernel(kernel).Kdiag(for_gpy(x)))


def test_the_likelihood_and_its_gradient(kernel):
    x, y = data(20)
    model = gpy_model(kernel, x, y)
    expected = np.r_[model.gradient[:11], model.gradient[11:13].sum(), model.gradient[13:]]  # One curvature.
    if kernel.roles is DRIFTING:  # The context's variance is fixed, and the first two amounts share theirs.
        expected = np.r_[expected[:12], expected[13:15], expected[15] + expected[16], expected[17:]]
    value, gradient = Likelihood(kernel, Data.unweighted(x, y))(kernel.parameters)
    assert value == pytest.approx(model.log_likelihood(), abs=1e-4)
    assert gradient == pytest.approx(expected, abs=1e-4)


def test_a_row_of_weight_three_counts_as_three_rows(kernel):
    x, y = data(10)
    weights = np.arange(10) % 3 + 1
    repeated = gpy_model(kernel, x.repeat(weights, axis=0), y.repeat(weights, axis=0))
    posterior = Posterior.condition(kernel, Data(x, y, weights)[:4]).updated(Data(x, y, weights))
    assert_predicts_as(posterior, repeated, 1e-5)


def test_the_likelihood_of_weighted_rows(kernel):
    x, y = data(10)
    weights, parameters = np.linspace(0.2, 3, 10), kernel.parameters
    likelihood = Likelihood(kernel, Data(x, y, weights))
    value, gradient = likelihood(parameters)
    normal = multivariate_normal(cov=kernel(x, x) + np.diag(kernel.noise / weights))
    assert value == pytest.approx(normal.logpdf(y.T).sum(), abs=1e-4)
    assert gradient == pytest.approx(approx_fprime(parameters, likelihood.value, 1e-6), abs=1e-3)


def test_a_fit_finds_the_noise_and_the_input_that_matters():
    x, y = data(100)
    default, y = Kernel.default(PLAIN, ZERO), y[:, :1]
    fitted = fit_kernel([default], Data.unweighted(x, y))
    assert gpy_model(fitted, x, y).log_likelihood() > gpy_model(default, x, y).log_likelihood() + 10
    assert fitted.noise**0.5 == pytest.approx(0.1, rel=0.3)
    assert fitted.terms.lengths.argmin() == 0


@pytest.mark.parametrize("count", [1, 20, EXACT_UP_TO])
def test_exact_predictions(kernel, count):
    x, y = data(count)
    assert_predicts_as(Posterior.condition(kernel, Data.unweighted(x, y)), gpy_model(kernel, x, y), 1e-5)


def test_repeated_inputs_share_a_centre_and_stay_exact(kernel):
    x, y = np.tile(data(4)[0], (5, 1)), data(20)[1]
    posterior = Posterior.condition(kernel, Data.unweighted(x, y))
    assert len(posterior.centres) == 4
    assert_predicts_as(posterior, gpy_model(kernel, x, y), 1e-5)


def test_predictions_from_inducing_points(kernel):
    x, y = data(300)
    posterior = Posterior.condition(kernel, Data.unweighted(x, y))
    assert len(posterior.centres) < len(x)
    model = GPy.models.SparseGPRegression(for_gpy(x), y, gpy_kernel(kernel), Z=for_gpy(posterior.centres))
    model.likelihood.variance = kernel.noise
    assert_predicts_as(posterior, model, 1e-4)
    assert_predicts_as(posterior, gpy_model(kernel, x, y), 0.05)


def test_correlations(kernel):
    x, y = data(20)
    _, covariance = gpy_model(kernel, x, y).predict_noiseless(for_gpy(QUERIES), full_cov=True)
    expected = covariance[0] / np.sqrt(covariance[0, 0] * np.diag(covariance))
    assert Posterior.condition(kernel, Data.unweighted(x, y)).correlation(QUERIES) == pytest.approx(expected, abs=1e-5)


def test_leave_one_out_equals_leaving_each_out(kernel):
    x, y = data(8)
    errors, variances = Posterior.condition(kernel, Data.unweighted(x, y)).leave_one_out(slice(4, None))
    for row, error, variance in zip(range(4, 8), errors, variances, strict=True):
        model = gpy_model(kernel, np.delete(x, row, axis=0), np.delete(y, row, axis=0))
        mean, expected_variance = model.predict(for_gpy(x[row : row + 1]))
        assert error == pytest.approx(y[row] - mean[0], abs=1e-5)
        assert variance == pytest.approx(expected_variance[0, 0], abs=1e-5)


@pytest.mark.parametrize(("count", "tolerance"), [(40, 1e-5), (200, 0.05)])
def test_conditioning_step_by_step_equals_conditioning_afresh(kernel, count, tolerance):
    x, y = data(count)
    posterior = Posterior.condition(kernel, Data.unweighted(x[:1], y[:1]))
    for seen in range(2, count + 1):
        posterior = posterior.updated(Data.unweighted(x[:seen], y[:seen]))
    assert_predicts_as(posterior, gpy_model(kernel, x, y), tolerance)


def test_a_corrected_row_replaces_the_old_one(kernel):
    x, y = data(20)
    mistaken = y + 5 * (np.arange(20) == 3)[:, None]
    assert_predicts_as(
        Posterior.condition(kernel, Data.unweighted(x, mistaken)).updated(Data.unweighted(x, y)),
        gpy_model(kernel, x, y),
        1e-5,
    )


def test_centres_stay_bounded_where_no_input_explains_another():
    default = Kernel.default(PLAIN, ZERO)
    rough = replace(default, parameters=np.r_[1, [0.02] * 5, default.parameters[6:]])
    x, y = data(4 * MOST_CENTRES)
    posterior = Posterior.condition(rough, Data.unweighted(x[: len(x) // 2], y[: len(x) // 2]))
    assert len(posterior.centres) == len(posterior.updated(Data.unweighted(x, y)).centres) == MOST_CENTRES

"""What a fit drops, what it must keep in doubt, and what it survives."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import GPy
import numpy as np
import pytest

from ondemand_agent import GaussianProcess
from ondemand_agent.model.protocol import InputRoles
from ondemand_agent.model.regression import Regression, Sample

ACTION, DATE = np.arange(3) == 0, np.arange(3) == 2
PLAIN = InputRoles.plain(ACTION)
DATED = PLAIN._replace(context=DATE, dates=DATE, groups=np.array([0, 1, 0]))
X = np.random.default_rng(0).random((80, 3))
NOISE = np.random.default_rng(1).normal(0, 0.1, 80)


def fit(x, y, roles=PLAIN, last=None, output="level", kernel=None):
    sample = Sample(x, y[:, None], np.ones(len(x)), roles, np.ones(x.shape[1]), np.ones(1), output=output)
    return Regression.fit(GaussianProcess(kernel), sample, last)


def effect(regression, column):
    """How much the prediction moves along an input."""
    x = np.full((9, 3), 0.3)
    x[:, column] = np.linspace(0, 1, 9)
    return np.ptp(regression.predict(x)[0])


def test_an_input_without_an_effect_gets_none():
    regression = fit(X, np.sin(6 * X[:, 0]) + 0.5 * X[:, 1] + NOISE)
    assert effect(regression, 1) == pytest.approx(0.5, abs=0.15)
    assert effect(regression, 2) < 0.1


def test_a_dropped_input_comes_back_when_it_shows_an_effect():
    earlier = fit(X, np.sin(6 * X[:, 0]) + NOISE)
    later = fit(X, np.sin(6 * X[:, 0]) + np.sin(np.pi * X[:, 2]) + NOISE, last=earlier)
    assert effect(earlier, 2) < 0.1
    assert effect(later, 2) == pytest.approx(1, abs=0.2)


def test_an_action_that_was_never_varied_stays_uncertain():
    x = np.where(ACTION, 0.5, X)
    regression = fit(x, np.sin(6 * x[:, 1]) + NOISE)
    tried, untried = regression.predict(np.array([[0.5, 0.5, 0.5], [0.8, 0.5, 0.5]]))[1]
    assert untried > 5 * tried


@pytest.mark.parametrize("drifts", [False, True])
def test_a_drift_is_kept_only_where_there_is_one(drifts):
    regression = fit(X, np.sin(6 * X[:, 0] + 3 * drifts * X[:, 2]) + NOISE, DATED)
    assert effect(regression, 2) > 1 if drifts else effect(regression, 2) < 0.1


def test_a_linear_change_is_learned_from_a_handful_of_steps_and_is_within_the_doubt_far_away():
    slopes, near, far = np.array([0.5, -0.3, 0.2]), X[40:], np.array([[1.0, 3.0, -2.0]])
    regression = fit(X[:14], X[:14] @ slopes, output="change")
    assert np.median(np.abs(regression.predict(near)[0][:, 0] - near @ slopes)) < 0.01
    mean, sd = np.ravel(regression.predict(far))
    assert mean < (X @ slopes).min()
    assert abs(mean - far @ slopes) < 2 * sd


def test_a_failed_factorisation_warns_and_keeps_the_last_good_hyperparameters(monkeypatch):
    def fail(*arguments, **keywords):
        raise np.linalg.LinAlgError("not positive definite")

    y = np.sin(6 * X[:, 0]) + NOISE
    good = fit(X[::2], y[::2], kernel=GPy.kern.RBF)
    monkeypatch.setattr(GPy.inference.latent_function_inference.ExactGaussianInference, "inference", fail)
    with pytest.warns(RuntimeWarning, match="last good"):
        regression = fit(X, y, last=good, kernel=GPy.kern.RBF)
    assert regression.belief.kernel is good.belief.kernel
    assert regression.predict(X)[0][:, 0] == pytest.approx(y - NOISE, abs=0.25)


def test_fits_in_two_threads_leave_the_warning_filters_as_they_were():
    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda shift: fit(X[:40], np.sin(6 * X[:40, 0] + shift)), range(12)))
    assert warnings.filters == before


@pytest.mark.parametrize(
    "law",
    [lambda x: np.maximum(x[:, 1] - x[:, 0], 0), lambda x: 1.0 * (x[:, 1] > 0.6), lambda x: x[:, 0] * x[:, 2]],
    ids=["kink", "cliff", "product"],
)
def test_a_sharp_law_is_found(law):
    regression, new = None, np.random.default_rng(2).random((500, 3))
    for rows in range(20, 81, 2):
        regression = fit(X[:rows], law(X[:rows]) + NOISE[:rows] / 10, last=regression)
    assert np.median(np.abs(regression.predict(new)[0][:, 0] - law(new))) < 0.05 * law(new).std()


@pytest.mark.parametrize("seed", range(10))
def test_a_stray_row_gets_no_term_of_its_own(seed):
    rng, regression = np.random.default_rng(seed), None
    x, new, noise = rng.random((200, 3)), rng.random((500, 3)), rng.normal(0, 0.02, 200)
    noise[0] = 0.4
    for rows in range(100, 201, 2):
        regression = fit(x[:rows], (x[:, 0] + noise)[:rows], last=regression)
        assert np.abs(regression.predict(new)[0][:, 0] - new[:, 0]).max() < 0.4 / 2

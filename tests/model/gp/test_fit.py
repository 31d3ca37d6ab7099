"""What a fit drops, what it must keep in doubt, and what it survives."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import GPy
import numpy as np
import pytest

from ondemand_agent import GaussianProcess
from ondemand_agent.model.protocol import Roles
from ondemand_agent.model.regression import Regression, Sample

ACTION, DATE = np.arange(3) == 0, np.arange(3) == 2
PLAIN = Roles.plain(ACTION)
DATED = PLAIN._replace(context=DATE, dates=DATE, groups=np.array([0, 1, 0]))
X = np.random.default_rng(0).random((80, 3))
NOISE = np.random.default_rng(1).normal(0, 0.1, 80)


def fit(x, y, roles=PLAIN, last=None, output="level"):
    sample = Sample(x, y[:, None], np.ones(len(x)), roles, np.ones(x.shape[1]), np.ones(1), output=output)
    return Regression.fit(GaussianProcess(), sample, last)


def effect(regression, column):
    """How much the prediction moves along an input."""
    x = np.full((9, 3), 0.3)
    x[:, column] = np.linspace(0, 1, 9)
    return np.ptp(regression.predict(x)[0])


def test_an_input_without_an_effect_gets_none():
    regression = fit(X, np.sin(6 * X[:, 0]) + 0.5 * X[:, 1] + NOISE)
    assert effect(regression, 1) == pytest.approx(0.5, abs=0.15)
    assert effect(regression, 2) < 1e-3


def test_a_dropped_input_comes_back_when_it_shows_an_effect():
    earlier = fit(X, np.sin(6 * X[:, 0]) + NOISE)
    later = fit(X, np.sin(6 * X[:, 0]) + np.sin(np.pi * X[:, 2]) + NOISE, last=earlier)
    assert effect(earlier, 2) < 1e-3
    assert effect(later, 2) == pytest.approx(1, abs=0.2)


def test_an_action_that_was_never_varied_stays_uncertain():
    x = np.where(ACTION, 0.5, X)
    regression = fit(x, np.sin(6 * x[:, 1]) + NOISE)
    tried, untried = regression.predict(np.array([[0.5, 0.5, 0.5], [0.8, 0.5, 0.5]]))[1]
    assert untried > 5 * tried


@pytest.mark.parametrize("drifts", [False, True])
def test_a_drift_is_kept_only_where_there_is_one(drifts):
    regression = fit(X, np.sin(6 * X[:, 0] + 3 * drifts * X[:, 2]) + NOISE, DATED)
    assert effect(regression, 2) > 1 if drifts else effect(regression, 2) < 1e-3


def test_one_low_outcome_does_not_write_off_the_untried_end_of_an_action():
    x = np.array([0.18, 0.77, 0.57, 0, 0, 0, 0.35, 0.35, 0.35, 0.35, 0.25, 0.1, 0.45, 0.15, 0.3])[:, None]
    y = np.array([36.0, 19, 30, 31, 30, 31, 37, 35, 35, 33, 33, 35, 31, 37, 33])
    mean, sd = fit(x, y, Roles.plain(ACTION[:1])).predict(np.ones((1, 1)))
    assert mean + 2 * sd > y.min()


def test_a_linear_change_is_learned_from_a_handful_of_steps_and_carried_far():
    slopes, far = np.array([0.5, -0.3, 0.2]), np.array([[1.0, 3.0, -2.0]])
    assert fit(X[:7], X[:7] @ slopes, output="change").predict(far)[0].item() == pytest.approx(far @ slopes, rel=0.05)


def test_a_failed_factorisation_warns_and_keeps_the_last_good_hyperparameters(monkeypatch):
    def fail(*arguments, **keywords):
        raise np.linalg.LinAlgError("not positive definite")

    y = np.sin(6 * X[:, 0]) + NOISE
    good = fit(X[::2], y[::2])
    monkeypatch.setattr(GPy.inference.latent_function_inference.ExactGaussianInference, "inference", fail)
    with pytest.warns(RuntimeWarning, match="last good"):
        regression = fit(X, y, last=good)
    assert regression.belief.kernel is good.belief.kernel
    assert regression.predict(X)[0][:, 0] == pytest.approx(y - NOISE, abs=0.25)


def test_fits_in_two_threads_leave_the_warning_filters_as_they_were():
    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda shift: fit(X[:40], np.sin(6 * X[:40, 0] + shift)), range(12)))
    assert warnings.filters == before

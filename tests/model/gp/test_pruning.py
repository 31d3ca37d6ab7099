"""What a fit drops, and what it must keep in doubt."""

import numpy as np
import pytest

from ondemand_agent.model.data import Data
from ondemand_agent.model.gp.kernels import NOTHING, Roles
from ondemand_agent.model.regression import Regression, Sample

NONE, ACTION, DATE = np.zeros(3, dtype=bool), np.arange(3) == 0, np.arange(3) == 2
PLAIN = Roles(ACTION, NONE, NONE, np.zeros(3, dtype=int))
DATED = PLAIN._replace(context=ACTION | DATE, dates=DATE)
X = np.random.default_rng(0).random((80, 3))
NOISE = np.random.default_rng(1).normal(0, 0.1, 80)


def fit(x, y, roles=PLAIN, warm=None):
    return Regression.fit(Sample(Data.unweighted(x, y[:, None]), roles, np.ones(3), np.ones(1)), warm)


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
    later = fit(X, np.sin(6 * X[:, 0]) + np.sin(np.pi * X[:, 2]) + NOISE, warm=earlier.posterior.kernel)
    assert effect(earlier, 2) < 1e-3
    assert effect(later, 2) == pytest.approx(1, abs=0.2)


def test_an_action_that_was_never_varied_stays_in_doubt():
    x = np.where(ACTION, 0.5, X)
    regression = fit(x, np.sin(6 * x[:, 1]) + NOISE)
    tried, untried = regression.predict(np.array([[0.5, 0.5, 0.5], [0.8, 0.5, 0.5]]))[1]
    assert untried > 5 * tried


@pytest.mark.parametrize("drifts", [False, True])
def test_a_drift_is_kept_only_where_there_is_one(drifts):
    regression = fit(X, np.sin(6 * X[:, 0] + 3 * drifts * X[:, 2]) + NOISE, DATED)
    assert (effect(regression, 2) > 1) == drifts
    assert drifts or regression.posterior.kernel.terms.level_drift == NOTHING


def test_one_low_outcome_does_not_write_off_the_untried_end_of_an_action():
    x = np.array([0.18, 0.77, 0.57, 0, 0, 0, 0.35, 0.35, 0.35, 0.35, 0.25, 0.1, 0.45, 0.15, 0.3])[:, None]
    y = np.array([36.0, 19, 30, 31, 30, 31, 37, 35, 35, 33, 33, 35, 31, 37, 33])[:, None]
    roles = Roles(*(part[:1] for part in PLAIN))
    mean, doubt = Regression.fit(Sample(Data.unweighted(x, y), roles, np.ones(1), np.ones(1))).predict(np.ones((1, 1)))
    assert mean + 2 * doubt > y.min()

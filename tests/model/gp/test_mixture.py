"""The default belief's maths, against GPy and against plain formulas."""

from dataclasses import replace

import GPy
import numpy as np
import pytest
from scipy.special import softmax

from ondemand_agent.model.gp.mixture import Mixture
from ondemand_agent.model.gp.sampler import EMPTY, sweep
from ondemand_agent.model.gp.terms import BUMP, HINGE, LINE, RAMP, RAY, factors, features, times
from ondemand_agent.model.protocol import Data, InputRoles

RNG = np.random.default_rng(0)
X, QUERIES = RNG.uniform(-0.5, 0.5, (2, 30, 3))
Y = np.column_stack([np.abs(4 * X[:, 0]), X[:, 1]]) + RNG.normal(0, 0.1, (30, 2))
DATA = Data(X, Y, np.ones(30), InputRoles.plain(np.arange(3) == 0), np.zeros(3), np.ones(3))


@pytest.fixture(scope="module")
def chain():
    """A mixture whose chains agree, and so are one Gaussian process."""
    mixture = Mixture.fit(DATA, None)
    structure = mixture.structure
    odds, slots = np.where(structure.odds > 0, np.inf, -np.inf), structure.slots[np.zeros(len(structure.slots), int)]
    return replace(mixture, structure=replace(structure, odds=odds, slots=slots))


def gpy_model(mixture, rows=slice(None)):
    """GPy's model on a chain's features, and the function that makes those."""
    structure, groups = mixture.structure, mixture.groups
    on, held = structure.odds[groups.owners] > 0, structure.slots[0][structure.slots[0] != EMPTY]
    terms = np.concatenate([groups.terms[on], structure.terms[held]])
    variances = 1 / np.append(structure.dense_precisions(groups)[on], structure.precisions[held])

    def inputs(x):
        return features(terms, mixture.reach, x).T.copy()

    kernel = GPy.kern.Linear(len(terms), variances, ARD=True)
    return GPy.models.GPRegression(inputs(X[rows]), Y[rows], kernel, noise_var=structure.noise), inputs


def test_each_form_of_factor():
    x, reach = np.linspace(-3, 3, 25)[:, None], np.array([[-2.0], [2.0]])
    z, free = 2 * (x[:, 0].clip(-2, 2) - 0.25), 2 * (x[:, 0] - 0.25)
    terms = factors(np.array([RAY, LINE, HINGE, RAMP, BUMP]), 0, np.full(5, 0.25), 2.0)
    expected = np.array([free, z, z.clip(0), z.clip(0, 1), (1 - z**2).clip(0) ** 2])
    assert features(terms, reach, x) == pytest.approx(expected)
    assert features(times(terms, terms[::-1]), reach, x) == pytest.approx(expected * expected[::-1])


def test_predictions_and_correlations(chain):
    model, inputs = gpy_model(chain)
    means, covariance = model.predict_noiseless(inputs(QUERIES), full_cov=True)
    sds = np.sqrt(np.diag(covariance))
    assert chain.predict(QUERIES)[0] == pytest.approx(means, abs=1e-4)
    assert chain.predict(QUERIES)[1][:, 0] == pytest.approx(sds, abs=1e-4)
    assert chain.correlation(QUERIES) == pytest.approx(covariance[0] / (sds[0] * sds), abs=1e-3)


def test_held_out_equals_leaving_each_row_out(chain):
    for row, mean, sd in zip(range(27, 30), *chain.held_out(3)[:2], strict=True):
        model, inputs = gpy_model(chain, np.arange(30) != row)
        expected, variance = model.predict_noiseless(inputs(X[row : row + 1]))
        assert mean == pytest.approx(expected[0], abs=1e-4)
        assert sd**2 == pytest.approx(variance.item(), abs=1e-4)


def test_drawn_worlds_have_the_predicted_mean_and_sd():
    mixture, worlds = Mixture.fit(DATA, None), 4096
    draws = mixture.functions(np.ones(2), np.full(2, 3.0), worlds, 0)(QUERIES.repeat(worlds, axis=0))
    draws, (means, sds) = (draws.reshape(len(QUERIES), worlds, 2) - 1) / 3, mixture.predict(QUERIES)
    assert draws.mean(axis=1) == pytest.approx(means, abs=0.01)
    assert draws.var(axis=1).mean(axis=1) ** 0.5 == pytest.approx(sds[:, 0], rel=0.1)


def test_a_slot_is_filled_in_proportion_to_the_marginal_likelihood():
    rng, rows, chains = np.random.default_rng(1), 12, 4000
    values, y, precisions = rng.normal(size=(3, rows)), rng.normal(size=rows), np.array([0.5, 1.0, 2.0])
    log_priors = np.array([1.0, 0.5, 0.0])

    def log_likelihood(covariance):  # With the noise's scale integrated out, under a prior worth two rows.
        return -(np.linalg.slogdet(covariance)[1] + (rows + 2) * np.log(y @ np.linalg.solve(covariance, y) + 2)) / 2

    odds = [log_likelihood(np.eye(rows) + np.outer(v, v) / p) for v, p in zip(values, precisions, strict=True)]
    slots, dice = np.full((chains, 1), EMPTY), (np.arange(chains)[:, None] + 0.5) / chains
    sweep(values, values.copy(), (values @ y)[None], y @ y, precisions, log_priors, slots, dice)
    expected = softmax([log_likelihood(np.eye(rows)), *(odds + log_priors)])
    assert np.bincount(slots[:, 0] + 1) / chains == pytest.approx(expected, abs=1e-3)

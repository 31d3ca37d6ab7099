import numpy as np
import pytest

from ondemand_agent.model.gp.algebra import regression


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("terms", "rows"), [(1, 1), (1, 6), (9, 4), (5, 40)])
def test_a_regression_equals_its_form_in_function_space_and_leaves_the_values_alone(terms, rows, order):
    rng = np.random.default_rng(terms)
    values, variances = rng.normal(size=(terms, rows)), rng.uniform(0.1, 5, terms)
    root, hat = regression(given := values.copy(order), 1 / variances)
    links = variances[:, None] * values
    inverse = np.linalg.inv(values.T @ links + np.eye(rows))
    assert root.T @ root == pytest.approx(np.diag(variances) - links @ inverse @ links.T, abs=1e-9)
    assert hat.T @ hat == pytest.approx(np.eye(rows) - inverse, abs=1e-9)
    assert (given == values).all()


@pytest.mark.parametrize("wild", [np.nan, np.inf])
@pytest.mark.parametrize("term", range(3))
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_value_that_is_no_number_fails_the_fit(term, wild):
    values = np.random.default_rng(0).normal(size=(3, 5))
    values[term, 2] = wild
    with pytest.raises(np.linalg.LinAlgError):
        regression(values, np.ones(3))

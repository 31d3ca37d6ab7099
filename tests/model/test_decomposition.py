import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.optimize import minimize

from ondemand_agent.model.decomposition import compose, decompose, project_to_simplex

bags = arrays(np.int64, array_shapes(max_dims=3, max_side=4), elements=st.integers(0, 10**6))
offsets = st.floats(0, 0.999)


def test_the_papers_worked_example():
    counts = np.zeros((2, 2))
    for vector in [(1, 0), (1, 0), (1, 1), (0, 0)]:
        counts[vector] += 1
    shares, sizes = decompose(counts.reshape(1, -1))
    assert shares.reshape(2, 2).tolist() == [[0.25, 0], [0.5, 0.25]]
    assert sizes.item() == 4


def test_an_empty_multiset_counts_as_uniform():
    shares, sizes = decompose(np.zeros((1, 4)))
    assert shares.tolist() == [[0.25] * 4]
    assert not compose(shares, sizes, np.array([[0.9]])).any()


@given(bags, st.floats(0.001, 0.999))
def test_a_multiset_of_any_shape_survives_the_round_trip(bag, offset):
    counts = bag.reshape(1, -1)
    np.testing.assert_array_equal(compose(*decompose(counts), np.array([[offset]])), counts)


@given(bags, st.integers(0, 1000), offsets)
def test_rounded_counts_add_up_and_are_within_one_of_their_share(bag, size, offset):
    shares, _ = decompose(bag.reshape(1, -1))
    counts = compose(shares, np.array([[size]]), np.array([[offset]]))
    assert counts.sum() == size
    assert (counts >= 0).all()
    assert (counts == np.rint(counts)).all()
    assert np.abs(counts - shares * size).max() <= 1 + 1e-9


@pytest.mark.parametrize("size", [1, 3, 17])
def test_rounding_is_unbiased(size):
    shares, draws = np.array([0.013, 0.0, 0.45, 0.237, 0.3]), 10_000
    evenly = (np.arange(draws)[:, None] + 0.5) / draws
    counts = compose(np.tile(shares, (draws, 1)), np.full((draws, 1), size), evenly)
    assert counts.mean(axis=0) == pytest.approx(shares * size, abs=2 / draws)


@given(arrays(float, st.integers(1, 6), elements=st.floats(-3, 3)))
def test_projection_finds_what_a_general_solver_finds(point):
    solved = minimize(
        lambda x: (((x - point) ** 2).sum(), 2 * (x - point)),
        np.full(len(point), 1 / len(point)),
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(point),
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-12,
    )
    assert project_to_simplex(point[None])[0] == pytest.approx(solved.x, abs=1e-5)

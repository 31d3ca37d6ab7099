import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ondemand_agent.model.decomposition import decompose
from ondemand_agent.model.warping import unwarp, warp

pairs_of_bags = arrays(np.int64, st.tuples(st.just(2), st.integers(2, 12)), elements=st.integers(0, 50))
box_points = arrays(float, st.tuples(st.just(1), st.integers(1, 11)), elements=st.floats(-1, 1, allow_subnormal=False))


@given(pairs_of_bags)
def test_a_difference_of_shares_goes_into_the_box_and_back(bags):
    difference = np.diff(decompose(bags)[0], axis=0)
    box = warp(difference)
    assert box.shape == (1, bags.shape[1] - 1)
    assert np.abs(box).max() <= 1 + 1e-12
    assert unwarp(box) == pytest.approx(difference, abs=1e-12)


@given(box_points)
def test_a_point_of_the_box_goes_into_the_diamond_and_back(box):
    diamond = unwarp(box)
    assert diamond.sum() == pytest.approx(0, abs=1e-12)
    assert np.abs(diamond).sum() <= 2 + 1e-12
    assert warp(diamond) == pytest.approx(box, abs=1e-12)


@pytest.mark.parametrize("kinds", [2, 3, 7])
def test_the_origin_stays_put(kinds):
    assert warp(np.zeros((1, kinds))).tolist() == [[0] * (kinds - 1)]
    assert unwarp(np.zeros((1, kinds - 1))).tolist() == [[0] * kinds]


@pytest.mark.parametrize("kinds", [2, 3, 7])
def test_shares_with_no_kind_in_common_differ_by_a_point_on_the_boundary(kinds):
    rng = np.random.default_rng(0)
    sides = rng.permuted(np.tile(np.arange(kinds) % 2, (50, 1)), axis=1)
    amounts = rng.uniform(0.1, 1, sides.shape)
    difference = decompose(amounts * sides)[0] - decompose(amounts * (1 - sides))[0]
    assert np.abs(warp(difference)).max(axis=1) == pytest.approx(1)
    assert unwarp(warp(difference)) == pytest.approx(difference)


def test_a_point_worked_by_hand():
    # The weights (0.1, 0.3) are 0.4 of the way to the edge x + y = 1, and the ray leaves the box at (1/3, 1).
    assert warp(np.array([[0.4, -0.1, -0.3]]))[0] == pytest.approx([0.4 / 3, 0.4])


def test_a_sample_outside_the_box_is_brought_back():
    assert unwarp(np.array([[5.0, -0.5]])) == pytest.approx(unwarp(np.array([[1.0, -0.5]])))

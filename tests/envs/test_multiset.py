import copy
import pickle
from collections import Counter

import numpy as np
import pytest
from gymnasium.spaces import Box, flatten, flatten_space, unflatten
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from ondemand_envs import Multiset

shapes = st.lists(st.integers(1, 4), min_size=1, max_size=3).map(tuple)


@pytest.mark.parametrize(
    ("counts", "inside"),
    [
        (np.array([[1, 0], [2, 1]]), True),
        ([[1, 0], [2, 1]], True),
        (np.array([[0, 0], [0, 0]], np.int32), True),
        ([[5, 0], [0, 5]], True),
        ([[5, 1], [0, 5]], False),
        ([[-1, 0], [2, 1]], False),
        ([[0.5, 0], [2, 1]], False),
        ([[np.nan, 0], [2, 1]], False),
        ([[2**62, 2**62], [2**62, 2**62]], False),
        ([1, 0, 2, 1], False),
        ([[1, 0], [2]], False),
        ("fish", False),
        (None, False),
    ],
)
def test_contains(counts, inside):
    assert Multiset((2, 2), 10).contains(counts) is inside


@given(shapes, st.integers(0, 50), st.integers(0, 1000))
def test_samples_are_members_and_survive_flattening(shape, max_size, seed):
    space = Multiset(shape, max_size, seed=seed)
    bag = space.sample()
    assert (bag.shape, bag.dtype) == (shape, np.int64)
    assert bag.min() >= 0
    assert bag.sum() <= max_size
    assert flatten(space, bag) in flatten_space(space)
    np.testing.assert_array_equal(unflatten(space, flatten(space, bag)), bag)


def test_every_bag_is_equally_likely():
    space = Multiset((2,), 3, seed=0)
    seen = Counter(tuple(space.sample()) for _ in range(3000))
    assert len(seen) == 10
    assert chisquare(list(seen.values())).pvalue > 0.001


def test_equality_and_repr():
    space, box = Multiset((2, 2), 10), Box(0, 10, (2, 2), np.int64)
    assert space == Multiset([2, 2], np.int64(10))
    assert space != Multiset((4,), 10)
    assert Multiset((1,), 10**6) != Multiset((1,), 10**6 + 1)  # Box compares its bounds loosely
    assert space != box
    assert box != space
    assert repr(space) == "Multiset((2, 2), 10)"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda space: pickle.loads(pickle.dumps(space))])
def test_a_clone_is_equal_and_continues_the_same_samples(clone):
    space = Multiset((3, 2), 40, seed=1)
    twin = clone(space)
    assert twin == space
    np.testing.assert_array_equal(twin.sample(), space.sample())


def test_batches():
    space = Multiset((3, 2), 7, seed=0)
    bags = [space.sample() for _ in range(4)]
    batch = concatenate(space, bags, create_empty_array(space, 4))
    assert batch in batch_space(space, 4)
    np.testing.assert_array_equal(batch, bags)


@pytest.mark.parametrize(
    ("shape", "max_size", "error", "message"),
    [
        (5, 10, TypeError, r"tuple, such as \(5,\)"),
        ((), 10, ValueError, "at least one entry"),
        ((2, 0), 10, ValueError, "shape must be at least 1"),
        ((2.5,), 10, TypeError, "shape must be an integer"),
        ((2,), -1, ValueError, "max_size must be at least 0"),
        ((2,), np.inf, TypeError, "max_size must be an integer"),
    ],
)
def test_bad_arguments_are_refused(shape, max_size, error, message):
    with pytest.raises(error, match=message):
        Multiset(shape, max_size)


def test_a_mask_is_refused():
    with pytest.raises(ValueError, match="leave out mask"):
        Multiset((2,), 3).sample(mask=np.ones(2, np.int8))

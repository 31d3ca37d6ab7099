"""The space of multisets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from ondemand_envs import _checks


class Multiset(Box):
    """Bags of at most `max_size` vectors, whose component `i` takes `shape[i]` values.

    An element is an int64 array of that shape, which counts how often each vector occurs:

    >>> bag = np.array([[1, 0], [2, 1]])  # {(0, 0), (1, 0), (1, 0), (1, 1)}
    >>> bag in Multiset((2, 2), 10), bag in Multiset((2, 2), 3)
    (True, False)

    It is a `Box` so that Gymnasium and Stable-Baselines3 accept it. Gymnasium's batched and flattened
    forms of it are plain boxes, which bound each count but not their sum.
    """

    def __init__(self, shape: Sequence[int], max_size: int, *, seed: int | np.random.Generator | None = None) -> None:
        if not np.iterable(shape):
            raise TypeError(f"shape must be a tuple, such as (5,) for five kinds of item, not {shape!r}.")
        shape = tuple(_checks.whole("Every entry of shape", length, 1) for length in shape)
        if not shape:
            raise ValueError("shape must have at least one entry, such as (5,) for five kinds of item.")
        self.max_size = _checks.whole("max_size", max_size, 0)
        super().__init__(0, self.max_size, shape, np.int64, seed)

    def sample(self, mask: None = None, probability: None = None) -> NDArray[np.int64]:
        """Draw one bag, every bag in the space being equally likely."""
        if mask is not None or probability is not None:
            raise ValueError("A Multiset is sampled uniformly: leave out mask and probability.")
        # A flat Dirichlet-multinomial is uniform over the splits of max_size. The last part is spare room.
        shares = self.np_random.dirichlet(np.ones(self.low.size + 1))
        return self.np_random.multinomial(self.max_size, shares)[:-1].reshape(self.shape)

    def contains(self, x: Any) -> bool:
        """Whether `x` holds integer counts of this shape, none negative, that sum to `max_size` or less."""
        try:
            counts = np.asarray(x)
        except ValueError:  # ragged rows
            return False
        return super().contains(counts) and bool(counts.sum() <= self.max_size)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Multiset) and (self.shape, self.max_size) == (other.shape, other.max_size)

    def __repr__(self) -> str:
        return f"Multiset({self.shape}, {self.max_size})"

"""How each kind of block is taken apart into quantities to predict, and put back together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from ondemand_agent.data.encoding import Array, Block, Kind
from ondemand_agent.model.decomposition import compose, decompose, project_to_simplex

# The numbers of a wider block share one kernel, which keeps its fit quick. Whole numbers do so sooner:
# several of them are mostly noisy counts of like things, whose evidence is better pooled.
_MOST_OWN_KERNELS = 12
_MOST_OWN_KERNELS_IF_WHOLE = 4


@dataclass(frozen=True)
class Quantity:
    """k values, read from `columns` of an observation, whose Gaussian processes share a kernel."""

    block: Block
    columns: tuple[int, ...]

    on_simplex = False

    def read(self, observations: Array) -> Array:
        """The values (n, k) in observations (n, width)."""
        return observations.take(self.columns, axis=1)

    def weights(self, observations: Array) -> Array:
        """How many measurements (n,) each observation's value is the mean of. With none, it teaches nothing."""
        return np.ones(len(observations))

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        own = np.array(self.columns) - self.block.columns.start
        return self.block.low[own], self.block.high[own]

    def nearest(self, values: Array) -> Array:
        """The nearest possible values, fractions allowed."""
        return (
            project_to_simplex(values)
            if self.on_simplex
            else np.minimum(np.maximum(values, self.bounds[0]), self.bounds[1])
        )


class Size(Quantity):
    def read(self, observations: Array) -> Array:
        return observations[:, self.block.columns].sum(axis=1, keepdims=True)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        return np.zeros(1), np.array([self.block.max_size], dtype=float)


class Shares(Quantity):
    on_simplex = True

    def read(self, observations: Array) -> Array:
        return decompose(observations[:, self.block.columns])[0]

    def weights(self, observations: Array) -> Array:
        return observations[:, self.block.columns].sum(axis=1)


class Indicators(Quantity):
    on_simplex = True

    def read(self, observations: Array) -> Array:
        low, high = self.bounds
        return (observations.take(self.columns, axis=1) == np.arange(low[0], high[0] + 1)).astype(float)


def quantities_of(block: Block, columns: list[int], apart: bool = False) -> list[Quantity]:
    """What to predict for those `columns` of a block. Numbers that are recorded `apart` cannot share their rows."""
    if block.kind is Kind.MULTISET:
        return [Size(block, tuple(columns)), Shares(block, tuple(columns))]
    if block.kind is Kind.CATEGORIES:
        return [Indicators(block, (column,)) for column in columns]
    if not apart and len(columns) > (_MOST_OWN_KERNELS_IF_WHOLE if block.whole else _MOST_OWN_KERNELS):
        return [Quantity(block, tuple(columns))]
    return [Quantity(block, (column,)) for column in columns]


def assemble(
    values: dict[Quantity, Array],
    following: Array,
    normals: dict[Quantity, Array],
    rng: np.random.Generator | None,
) -> None:
    """Write predicted `values` into their columns of the observations `following` (n, width).

    A category is drawn with its standard normal (n,) in `normals`, and without one takes its likeliest value.
    With `rng`, whole numbers are made whole.
    """
    for quantity, value in values.items():
        if isinstance(quantity, Size):
            continue
        if isinstance(quantity, Shares):
            sizes = values[Size(quantity.block, quantity.columns)]
            value = value * sizes if rng is None else compose(value, np.rint(sizes), rng.random(sizes.shape))
        elif isinstance(quantity, Indicators):
            if quantity in normals:
                index = (np.cumsum(value, axis=1)[:, :-1] < ndtr(normals[quantity])[:, None]).sum(axis=1)
            else:
                index = value.argmax(axis=1)
            value = quantity.bounds[0] + index[:, None]
        elif quantity.block.whole and rng is not None:
            value = np.rint(value)
        following[:, quantity.columns] = value

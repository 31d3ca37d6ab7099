"""How each kind of block is taken apart into quantities to predict, and put back together."""

from collections.abc import Collection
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
MOST_FLAGS_APART = 6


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
        low, high = self.bounds
        return project_to_simplex(values) if self.on_simplex else np.minimum(np.maximum(values, low), high)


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


class Flags(Quantity):
    """Several yes-or-no numbers or categories, each as its chance of the higher value."""

    def read(self, observations: Array) -> Array:
        return observations.take(self.columns, axis=1) - self.bounds[0]

    def nearest(self, values: Array) -> Array:
        return values.clip(0, 1)


def quantities_of(block: Block, columns: list[int], apart: Collection[int], flagged: bool) -> list[Quantity]:
    """What to predict for those `columns` of a block. Those with gaps that set them `apart` cannot share their rows.

    Unless they may be `flagged`, yes-or-no numbers are numbers like any others.
    """
    if block.kind is Kind.MULTISET:
        return [Size(block, tuple(columns)), Shares(block, tuple(columns))]
    together, is_flag = tuple(column for column in columns if column not in apart), block.flags
    flags = tuple(column for column in together if is_flag[column - block.columns.start])
    wide: list[Quantity] = []
    if len(flags) > MOST_FLAGS_APART if block.kind is Kind.CATEGORIES else flagged and flags == together and flags[1:]:
        wide = [Flags(block, flags)]
    elif block.kind is Kind.NUMBERS and len(together) > (
        _MOST_OWN_KERNELS_IF_WHOLE if block.whole else _MOST_OWN_KERNELS
    ):
        wide = [Quantity(block, together)]
    alone = Indicators if block.kind is Kind.CATEGORIES else Quantity
    return wide + [alone(block, (column,)) for column in columns if not (wide and column in wide[0].columns)]


def assemble(
    values: dict[Quantity, Array],
    following: Array,
    normals: dict[Quantity, Array],
    rng: np.random.Generator | None,
) -> None:
    """Write predicted `values` into their columns of the observations `following` (n, width).

    A category is drawn with its standard normal in `normals` (n, k), and without one takes its likeliest value.
    With `rng`, whole numbers are made whole.
    """
    for quantity, value in values.items():
        if isinstance(quantity, Size):
            continue
        if isinstance(quantity, Shares):
            sizes = values[Size(quantity.block, quantity.columns)]
            value = value * sizes if rng is None else compose(value, np.rint(sizes), rng.random(sizes.shape))
        elif isinstance(quantity, Flags):
            if quantity in normals or quantity.block.kind is Kind.CATEGORIES:
                value = 1 - value < (ndtr(normals[quantity]) if quantity in normals else 0.5)
            value = quantity.bounds[0] + value
        elif isinstance(quantity, Indicators):
            if quantity in normals:
                index = (np.cumsum(value, axis=1)[:, :-1] < ndtr(normals[quantity][:, -1:])).sum(axis=1)
            else:
                index = value.argmax(axis=1)
            value = quantity.bounds[0] + index[:, None]
        elif quantity.block.whole and rng is not None:
            value = np.rint(value)
        following[:, quantity.columns] = value

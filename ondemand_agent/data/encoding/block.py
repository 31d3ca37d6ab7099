"""One block of a space: its bounds, and its values as flat rows."""

from collections.abc import Callable
from datetime import date
from enum import Enum
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ondemand_envs import Multiset

Array = NDArray[Any]

LARGEST_WHOLE = 2.0**53  # Rows are float64, which skips whole numbers beyond this.
_AS_GOOD_AS_INFINITE = 1e300  # The width between larger bounds would overflow.
_WHOLE_NOISE = 1e-6  # Relative, and wide enough for a few operations in float32.
_NOISIEST_WHOLE = 1e3  # Larger numbers get no more room, so that a real fraction is always refused.
_BOUND_ULPS = 4
_NOISE_AT_ZERO = 1e-12
_SUPPORTED = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class Kind(Enum):
    NUMBERS = "numbers"
    MULTISET = "multiset"
    CATEGORIES = "categories"


class NotFiniteError(ValueError):
    """A number is missing or infinite, which the caller may know another remedy for."""


def feature_count(label: str, space: spaces.Space) -> int:
    """How many features the space makes: one per number, and one per value of a category."""
    if not isinstance(space, _SUPPORTED):
        raise ValueError(
            f"{label} is a {type(space).__name__}, which is not supported. Use Box, Discrete, MultiDiscrete, "
            "MultiBinary or Multiset, alone or as the values of one flat Dict."
        )
    count = spaces.flatdim(space)
    if not count:
        raise ValueError(f"{label} holds no values. Leave it out of the space.")
    return count


def as_floats(value: Any) -> Array:
    """A float64 copy of real numbers, however they are held. What is masked becomes NaN."""
    array = np.asarray(_unmasked(value))
    if array.dtype.kind in "cmMV":  # numpy would make floats of these, though they are not real numbers.
        raise TypeError(f"{array.dtype} is not a type of real numbers.")
    return array.astype(float)


def _unmasked(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_unmasked(item) for item in value]
    if isinstance(value, np.ma.MaskedArray):
        return np.where(value.mask, np.nan, value.data)
    return np.nan if type(value).__name__ == "NAType" else value  # pandas' NA, without the wait to import it.


class Block:
    """One key of a `Dict` space, or the whole of any other, as `columns` of a flat row."""

    def __init__(self, name: str, label: str, space: Any, first_column: int) -> None:
        self.name = name
        self.label = label
        self.space = space
        self.shape: tuple[int, ...] = space.shape
        self.width = int(np.prod(self.shape))
        self.columns = slice(first_column, first_column + self.width)
        self.whole = space.dtype.kind != "f"
        self.max_size = space.max_size if isinstance(space, Multiset) else None
        if isinstance(space, spaces.Box):
            self.kind = Kind.MULTISET if isinstance(space, Multiset) else Kind.NUMBERS
            low, high = space.low, space.high
        else:
            self.kind = Kind.CATEGORIES
            low, high = _category_bounds(space)
        limit = LARGEST_WHOLE if self.whole else np.inf
        self.low, self.high = (np.ravel(end).astype(float).clip(-limit, limit) for end in (low, high))
        for end in (self.low, self.high):
            end[np.abs(end) > _AS_GOOD_AS_INFINITE] *= np.inf

    @property
    def flags(self) -> Array:
        """Which columns (width,) are yes or no, whether as categories or as whole numbers."""
        return (self.high == self.low + 1) & self.whole & (self.kind is not Kind.MULTISET)

    def read(self, value: Any) -> Array:
        """One value, however the user holds it, as a row (width,). It must be in the space."""
        row = self._without_noise(self.shaped(value))
        if self.whole and (row != np.rint(row)).any():
            raise ValueError(f"{self.label} takes whole numbers, not {row[row != np.rint(row)][0]}. Round it.")
        outside = np.flatnonzero((row < self.low) | (row > self.high) | np.isinf(row))
        if len(outside):
            at = outside[0]
            raise ValueError(
                f"{self.label} holds {row[at]:.9g}, outside its space's range of {self.low[at]:.9g} to "
                f"{self.high[at]:.9g}. Correct the value, or build the agent with a wider space."
            )
        if self.max_size is not None and row.sum() > self.max_size:
            raise ValueError(
                f"{self.label} holds {row.sum():.0f} items, outside its space's max_size of {self.max_size}. "
                "Correct the counts, or build the agent with a larger max_size."
            )
        return row

    def with_gaps(self, value: Any, reader: Callable[[Any], Array]) -> Array:
        """What `reader` makes of a value, with NaN for each number not recorded. A lone `None` stands for them all."""
        try:
            array = as_floats(value)
        except (TypeError, ValueError, OverflowError):
            return reader(value)  # It names the fault.
        if not (gaps := np.isnan(array)).any():
            return reader(array)
        if not array.ndim:
            return np.full(self.width, np.nan)
        stand_ins = np.resize(np.clip(0, self.low, self.high), array.shape)
        return np.where(gaps.ravel(), np.nan, reader(np.where(gaps, stand_ins, array)))

    def read_many(self, values: list[Any], gaps: bool) -> Array:
        """Many plain values at once, as rows (n, width). It raises `ValueError` at any that `read` must look into."""
        if not all(issubclass(kind, float | int | np.number) or kind is np.ndarray for kind in set(map(type, values))):
            values = [np.full(self.shape, np.nan) if value is None else _unmasked(value) for value in values]
        array = np.array(values)
        if array.dtype.kind in "biuf" and (array.shape[1:] == self.shape or array[0].size == self.width == 1):
            rows = array.astype(float).reshape(len(values), self.width)
            if not np.isinf(rows).any():
                missing, rows = np.isnan(rows), self._without_noise(rows)
                if (np.isfinite(rows) & (rows == self.clip(np.where(missing, 0, rows))) | (missing & gaps)).all():
                    return rows
        raise ValueError(f"{self.label} has a value that is not plain.")

    def shaped(self, value: Any) -> Array:
        """One value of the right shape as a row (width,), whether or not it is within bounds."""
        array = self._numbers(value)
        if array.shape != self.shape and not array.size == self.width == 1:
            raise ValueError(f"{self.label} has shape {array.shape}. Give it shape {self.shape}.")
        return array.ravel()

    def rows(self, values: Any, count: int) -> Array:
        """A batch of `count` values as rows (count, width), whether or not they are within bounds."""
        array = self._numbers(values)
        wanted = (count, *self.shape)
        if array.shape != wanted and not (self.width == 1 and array.shape in ((count,), (count, 1))):
            raise ValueError(
                f"{self.label} has shape {array.shape} for a batch of {count}. "
                f"Give it shape {wanted}, with the batch axis first."
            )
        return array.reshape(count, self.width)

    def clip(self, rows: Array) -> Array:
        """Rows (n, width) brought into the space."""
        rows = np.minimum(np.maximum(rows, self.low), self.high)  # Much quicker than `clip`, on small arrays.
        if not self.whole:
            return rows.astype(self.space.dtype).astype(float)
        rows = np.rint(rows)
        if self.max_size is not None:
            shrink = self.max_size / np.maximum(rows.sum(axis=1, keepdims=True), max(self.max_size, 1))
            rows = np.diff(np.rint(np.cumsum(rows * shrink, axis=1)), axis=1, prepend=0)
        return rows

    def batch(self, rows: Array, estimated: bool = False) -> Array:
        """Rows (n, width) as values (n, *shape). Estimated numbers keep their fractions."""
        values = rows.reshape(len(rows), *self.shape)
        if not estimated or self.kind is Kind.CATEGORIES:
            return values.astype(self.space.dtype)
        return values.astype(np.int64 if self.whole and (values == np.rint(values)).all() else float)

    def describe(self) -> dict[str, Any]:
        """The space in plain values. Journals store this, so it is part of their format."""
        names = {Kind.NUMBERS: "Box", Kind.MULTISET: "Multiset", Kind.CATEGORIES: "Categories"}
        return {
            "kind": names[self.kind],
            "shape": list(self.shape),
            "dtype": self.space.dtype.name,
            "low": [float(end) if np.isfinite(end) else None for end in self.low],
            "high": [float(end) if np.isfinite(end) else None for end in self.high],
        }

    def _without_noise(self, row: Array) -> Array:
        """A row in the space's precision. What misses a whole number or a bound only by rounding error is put on it."""
        if self.whole:
            nearest = np.rint(row) + 0.0  # Makes 0 of -0.
            noise = _WHOLE_NOISE * np.abs(row).clip(1, _NOISIEST_WHOLE)
            return np.where(np.abs(row - nearest) <= noise, nearest, row)
        with np.errstate(over="ignore", invalid="ignore"):
            row = row.astype(self.space.dtype).astype(float)
            nearest = row.clip(self.low, self.high)
            noise = _BOUND_ULPS * np.finfo(self.space.dtype).eps * np.abs(nearest)
            noise += _NOISE_AT_ZERO * np.minimum(self.high - self.low, 1)
            return np.where(np.abs(row - nearest) <= noise, nearest, row)

    def _numbers(self, value: Any) -> Array:
        try:
            array = as_floats(value)
        except (TypeError, ValueError, OverflowError):
            hint = " For a date, give its toordinal()." if isinstance(value, date) else ""
            raise ValueError(
                f"{self.label} is missing a value or is not numeric: {value!r:.80}. "
                f"Give it numbers of shape {self.shape}.{hint}"
            ) from None
        if not np.isfinite(array).all():
            at = f" at index {np.argwhere(~np.isfinite(array))[0].tolist()}" if array.size > 1 else ""
            raise NotFiniteError(f"{self.label} has a missing (NaN or None) or infinite value{at}. Fill in a number.")
        return array


def _category_bounds(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return space.start, space.start + (counts - 1)

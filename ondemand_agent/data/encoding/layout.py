"""A whole space as flat float64 rows, with one column per number or category."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium import spaces

from ondemand_agent.data.encoding.block import Array, Block, Kind, NotFiniteError, feature_count
from ondemand_agent.data.encoding.search_range import search_range

MOST_FEATURES = 1024


class SpaceLayout:
    """Converts the elements of `space`, which plays `role` ("observation" or "action")."""

    def __init__(self, space: spaces.Space, role: str) -> None:
        if not isinstance(space, spaces.Space):
            raise TypeError(f"{role}_space must be a Gymnasium space, such as env.{role}_space, not {space!r}.")
        self.space = space
        self.role = role
        self.keyed = isinstance(space, spaces.Dict)
        named = dict(space.spaces) if isinstance(space, spaces.Dict) else {role: space}
        if not all(isinstance(name, str) for name in named):
            raise ValueError(f"the {role} space has the keys {list(named)}. Name each of its blocks with a str.")
        labels = {name: f"{role} block {name!r}" if self.keyed else f"the {role}" for name in named}
        _check_size(role, {labels[name]: feature_count(labels[name], named[name]) for name in named})

        self.blocks: dict[str, Block] = {}
        self.width = 0
        for name, member in named.items():
            self.blocks[name] = Block(name, labels[name], member, self.width)
            self.width += self.blocks[name].width
        self.low = self.per_column(lambda block: block.low)
        self.high = self.per_column(lambda block: block.high)
        self.whole = self.per_column(lambda block: block.whole)
        self.precision = self.per_column(lambda block: 0 if block.whole else float(np.finfo(block.space.dtype).eps))
        self.categorical = self.per_column(lambda block: block.kind is Kind.CATEGORIES)
        self.flags = self.per_column(lambda block: block.flags)

        # A number is one feature; a category is one indicator per value, and a yes-or-no just one.
        values = np.where(self.categorical, self.high - self.low + 1, 1).astype(int)
        repeats = np.where(values > 2, values, 1)
        self.feature_columns = np.repeat(np.arange(self.width), repeats)
        self._first_features = np.cumsum(repeats) - repeats
        self._indicator = (values > 2)[self.feature_columns]
        self._indicated = self.low[self.feature_columns] + np.concatenate([np.arange(r) for r in repeats])
        self.indicated = np.where(self._indicator, self._indicated, np.nan)  # The value that each feature stands for.

    @property
    def feature_low(self) -> Array:
        return np.where(self._indicator, 0, self.low[self.feature_columns])

    @property
    def feature_high(self) -> Array:
        return np.where(self._indicator, 1, self.high[self.feature_columns])

    def per_column(self, value: Callable[[Block], Any]) -> Array:
        """`value(block)` spread over each block's columns: (width,)."""
        return np.concatenate([np.broadcast_to(value(block), block.width) for block in self.blocks.values()])

    def read(self, value: Any) -> Array:
        """One element of the space as a row (width,)."""
        return np.concatenate([block.read(part) for block, part in self._parts(value)])

    def read_with_gaps(self, value: Any, gaps: Collection[str]) -> Array:
        """As `read`, with NaN for what was not recorded in the blocks named in `gaps`."""
        rows = []
        for block, part in self._parts(value):
            try:
                rows.append(block.with_gaps(part, block.read) if block.name in gaps else block.read(part))
            except NotFiniteError as error:
                hint = " If it may go unrecorded, declare it Learned(gaps=True) or Given(gaps=True)."
                raise ValueError(f"{error}{'' if block.name in gaps else hint}") from None
        return np.concatenate(rows)

    def read_many(self, values: Sequence[Any], gaps: Collection[str] = ()) -> Array:
        """Plain elements as rows (n, width). It is quicker than reading each, but its errors do not say where."""
        if not self.keyed or not all(type(value) is dict and value.keys() >= self.blocks.keys() for value in values):
            values = [{block.name: part for block, part in self._parts(value)} for value in values]
        blocks = self.blocks.items()
        return np.hstack([block.read_many([value[name] for value in values], name in gaps) for name, block in blocks])

    def nearest(self, value: Any) -> Array:
        """A value of the right form as the nearest row (width,) in the space."""
        return self.clip(self.shaped(value)[None])[0]

    def shaped(self, value: Any) -> Array:
        """A value of the right form as a row (width,), whether or not it is within bounds."""
        return np.concatenate([block.shaped(part) for block, part in self._parts(value)])

    def rows(self, values: Any, count: int) -> Array:
        """A batch of `count` values as rows (count, width), whether or not they are within bounds."""
        return np.hstack([block.rows(part, count) for block, part in self._parts(values)])

    def batch_size(self, values: Any) -> int:
        """The length of a batch's leading axis."""
        return len(np.atleast_1d(self._parts(values)[0][1]))

    def clip(self, rows: Array) -> Array:
        """Rows (n, width) brought into the space."""
        return np.concatenate([block.clip(rows[:, block.columns]) for block in self.blocks.values()], axis=1)

    def batch(self, rows: Array, estimated: Collection[str] = ()) -> Any:
        """Rows (n, width) as the user's values, with a batch axis. `estimated` blocks keep fractions."""
        return self.assemble(lambda block: block.batch(rows[:, block.columns], block.name in estimated))

    def element(self, row: Array) -> Any:
        """A row (width,) as an element of the space. A block with a gap is in floats, as only they have NaN."""

        def value(block: Block) -> Any:
            if block.whole and np.isnan(row[block.columns]).any():
                return row[block.columns].reshape(block.shape).copy()[()]
            array = block.batch(row[None, block.columns]).reshape(block.shape)
            return array[()] if isinstance(block.space, spaces.Discrete) else array

        return self.assemble(value)

    def assemble(self, value: Callable[[Block], Any]) -> Any:
        """`value(block)` for each block, in the structure of the space."""
        values = {name: value(block) for name, block in self.blocks.items()}
        return values if self.keyed else values[self.role]

    def features(self, rows: Array) -> Array:
        """Rows (n, width) with their categories as indicators: (n, features)."""
        if not self._indicator.any():
            return rows
        spread = rows[:, self.feature_columns]
        return np.where(self._indicator & ~np.isnan(spread), spread == self._indicated, spread)

    def from_features(self, features: Array) -> Array:
        """The inverse of `features`: each category takes the value with the largest indicator."""
        rows = features[:, self._first_features]
        for column in np.flatnonzero(self._indicator[self._first_features]):
            rows[:, column] = self.low[column] + features[:, self.feature_columns == column].argmax(axis=1)
        return rows

    def _parts(self, value: Any) -> list[tuple[Block, Any]]:
        if not self.keyed:
            return [(self.blocks[self.role], value)]
        if hasattr(value, "_asdict"):  # A named tuple, such as a row of pandas' itertuples.
            value = value._asdict()
        if not hasattr(value, "keys"):
            raise ValueError(
                f"the {self.role} is a {type(value).__name__}. Give a dict with the keys {list(self.blocks)}."
            )
        given = value.keys()
        for name, block in self.blocks.items():
            if name not in given:
                raise ValueError(f"{block.label} is missing. Give all of the keys {list(self.blocks)}.")
        return [(block, value[name]) for name, block in self.blocks.items()]


class ActionLayout(SpaceLayout):
    """The layout of an action space, whose range from `low` to `high` maps to the unit cube.

    That range is the space's `bounds`, unless one of those only stands in for infinity. It then follows the actions
    taken, so keep no copy of it from step to step. `read` and `clip` always go by the bounds.
    """

    def __init__(self, space: spaces.Space) -> None:
        super().__init__(space, "action")
        for block in self.blocks.values():
            if block.kind is Kind.MULTISET:
                raise ValueError(
                    f"{block.label} is a Multiset, which only observations can be. "
                    "Use an integer Box, and cap its total with Limits(allowed=...)."
                )
            if isinstance(block.space, spaces.Box) and not block.space.is_bounded():
                raise ValueError(f"{block.label} is unbounded. Give its Box the low and the high that you would try.")
        self.bounds = self.low, self.high
        self.follow(np.zeros((0, self.width)))

    def follow(self, taken: Array) -> None:
        """Set the range from all the actions `taken` (n, width), and from nothing else."""
        self.set_range(*search_range(*self.bounds, self.whole, taken))

    def set_range(self, low: Array, high: Array) -> None:
        self.low, self.high = low, high
        self.span = self.high - self.low
        # Half a unit of margin gives the end values of a whole coordinate as much of the cube as the rest.
        self.origin = self.low - self.whole / 2
        self.extent = self.span + self.whole

    @contextmanager
    def reaching(self, action: Array) -> Iterator[None]:
        """For a while, the range has room on both sides of this action (width,)."""
        low, high = self.low, self.high
        wider = [np.minimum(low, action - np.abs(action)), np.maximum(high, action + np.abs(action))]
        self.set_range(*np.clip(wider, *self.bounds))
        try:
            yield
        finally:
            self.set_range(low, high)

    def adopt(self, action: Any, source: str, *, wary: bool = False) -> Array:
        """An action that the user's `source` returned, as the nearest row (width,) in the space.

        If `wary`, a category that does not exist is refused, and a number that had to be clipped gets a warning.
        """
        try:
            row = np.concatenate(
                [
                    block.read(part) if wary and block.kind is Kind.CATEGORIES else block.shaped(part)
                    for block, part in self._parts(action)
                ]
            )
        except ValueError as error:
            raise ValueError(f"{source} returned a bad action: {error}") from None
        nearest = self.clip(row[None])[0]
        if wary and (np.abs(nearest - row) > self.whole / 2 + self.precision * np.abs(row)).any():
            warnings.warn(f"{source} returned an action outside the action space, so it was clipped.", stacklevel=2)
        return nearest

    def plans(self, values: Any) -> Array:
        """Actions (n, depth, *shape) as rows (n, depth, width), whether or not they are within bounds."""
        parts = [(block, np.asarray(part, dtype=float)) for block, part in self._parts(values)]
        size = parts[0][1].shape[:2]
        for block, part in parts:
            if len(size) < 2 or part.shape != (*size, *block.shape) or not np.isfinite(part).all():
                shape = ", ".join(map(str, ("n", "depth", *block.shape)))
                raise ValueError(f"In plans, {block.label} has shape {part.shape}. Give finite numbers, ({shape}).")
        return np.concatenate([part.reshape(*size, block.width) for block, part in parts], axis=2)

    def unflattened(self, rows: Array) -> Any:
        """Rows (..., width) in the structure of the space, as they are: not rounded, clipped or cast."""
        return self.assemble(lambda block: rows[..., block.columns].reshape(rows.shape[:-1] + block.shape))

    def in_range(self, rows: Array) -> Array:
        """Rows (n, width) brought into the range, and so into the space."""
        return self.clip(np.minimum(np.maximum(rows, self.low), self.high))

    def from_unit(self, points: Array) -> Array:
        """Points (n, width) of the unit cube as action rows. Uniform points give uniform actions."""
        return self.clip(self.origin + points * self.extent)

    def to_unit(self, rows: Array) -> Array:
        """Action rows (..., width) as points of the unit cube."""
        return (rows - self.origin) / np.where(self.extent > 0, self.extent, 1)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Uniform action rows (count, width)."""
        return self.from_unit(rng.random((count, self.width)))

    def probes(self, centre: Array | None = None) -> Array:
        """Rows (1 + 2 width, width): the middle or a `centre`, then each coordinate alone lowest, then highest."""
        centre = self.from_unit(np.full((1, self.width), 0.5)) if centre is None else centre
        return np.vstack([centre, *(np.where(np.eye(self.width), end, centre) for end in (self.low, self.high))])

    def distance(self, rows: Array, others: Array) -> Array:
        """Root mean square difference of broadcast rows, in ranges; unequal categories differ by 1."""
        gaps = np.where(self.categorical, rows != others, self.to_unit(rows) - self.to_unit(others))
        return np.sqrt(np.mean(gaps**2, axis=-1))


def _check_size(role: str, counts: dict[str, int]) -> None:
    if not counts:
        raise ValueError(f"the {role} space is an empty Dict. Give it at least one block.")
    total = sum(counts.values())
    if total > MOST_FEATURES:
        largest = max(counts, key=counts.__getitem__)
        raise ValueError(
            f"{largest} has {counts[largest]:,} numbers or categories, of {total:,} in the space, and the "
            f"limit is {MOST_FEATURES:,}. Summarise it in fewer numbers, for example with a Gymnasium wrapper."
        )

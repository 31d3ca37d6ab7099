"""What a model is given, and what it must return."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np

from ondemand_agent.data.encoding import Array

OBSERVATION, ACTION, NEXT, CHANGE, MEMORY = range(5)  # Where an input comes from.
# A block's next numbers or their change, a category's indicators, many flags, or a signal: reward or termination.
Output = Literal["level", "change", "indicators", "flags", "signal"]


class InputRoles(NamedTuple):
    """What each of the d inputs is: (d,) each."""

    action: Array
    categorical: Array  # An indicator of a category's value.
    context: Array  # A clock, or a block that is known, along which the rest may drift.
    dates: Array  # Clocks that never come round again.
    own: Array  # The present value of the one number, or of the flags, predicted.
    sources: Array  # `OBSERVATION`, `ACTION`, `NEXT`, `CHANGE` or `MEMORY`.
    groups: Array  # Numbers of one group, counted from 1, share their units. 0 is context, the action, or a sum.

    @classmethod
    def plain(cls, action: Array) -> Self:
        """Numbers of which nothing is known but whether they are the `action`."""
        none = np.zeros_like(action)
        return cls(action, none, none, none, none, action.astype(int), np.cumsum(~action) * ~action)

    def matches(self, other: "InputRoles") -> bool:
        return all(map(np.array_equal, self, other))


@dataclass(frozen=True, eq=False)
class Data:
    """The rows to learn from, oldest first. `x` has a span of about 1, and `y` a variance of about 1."""

    inputs: Array  # (n, d), in the user's units. All the outputs that read them share one copy.
    y: Array  # (n, k)
    weights: Array  # (n,): the noise variance of a row is divided by its weight
    roles: InputRoles
    centre: Array  # (d,): the user's value where each scaled input is 0
    span: Array  # (d,): how many of the user's units make 1 of each scaled input
    output: Output = "level"
    capped: Array | None = None  # (n, k), for the series model: 1 where y means "at least", -1 for "at most"
    growth: Array | float = 0.0  # (k,): the slope of y against the logarithm of the user's value, at its mean
    rounding: float = 0.0  # The variance that y has from being a whole number.
    reach: tuple[Array | float, Array | float] = (-np.inf, np.inf)  # The least and the most (d,) that `x` may be.

    @cached_property
    def x(self) -> Array:
        return self.scaled(self.inputs)

    @cached_property
    def extremes(self) -> Array:
        """The least and the most (2, d) of the inputs."""
        return np.array([self.inputs.min(axis=0), self.inputs.max(axis=0)])

    @property
    def zero(self) -> Array:
        """The value (d,) that each scaled input has where the user's is 0."""
        return -self.centre / self.span

    def scaled(self, inputs: Array) -> Array:
        x = inputs - self.centre  # The rest is done in place, since a long record's inputs are large.
        x /= self.span
        return np.minimum(np.maximum(x, self.reach[0], out=x), self.reach[1], out=x)

    def unscaled(self, x: Array) -> Array:
        inputs = x - self.zero
        inputs *= self.span
        return inputs

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | Array) -> Self:
        capped = None if self.capped is None else self.capped[rows]
        return replace(self, inputs=self.inputs[rows], y=self.y[rows], weights=self.weights[rows], capped=capped)

    def extends(self, earlier: "Data") -> bool:
        """Whether this is `earlier` with rows added at the end, if any."""
        head = self[: len(earlier)]
        parts = ("x", "y", "weights", "capped")
        return all(np.array_equal(getattr(head, part), getattr(earlier, part)) for part in parts)


class Belief(Protocol):
    """A fitted model. `Regression` lists the optional methods, each with its fallback."""

    def predict(self, x: Array, /) -> tuple[Array, Array]:
        """At inputs (m, d), the mean and its standard deviation without noise: (m, k) each."""


class Model(Protocol):
    def fit(self, data: Data, previous: Belief | None, /) -> Belief:
        """The belief given all of `data`. `previous`, the last one for these inputs and outputs, must not change."""

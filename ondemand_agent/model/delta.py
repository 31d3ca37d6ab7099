"""The paper's δ map: from a quantity's next value to the outputs that a model learns, and back."""

from typing import Literal, NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.blocks import Flags, Indicators, Quantity
from ondemand_agent.model.scaling import SURPRISE, spans
from ondemand_agent.model.warping import unwarp, warp

_COUNT_OFFSET = 3 / 8  # Anscombe's, which steadies the variance of small counts.
_LEAST_SIGNS = 16  # Fewer numbers may share a sign by chance. Counts are given the benefit of the doubt.
_LEAST_VARIATION = 0.25  # With a smaller sd, as a share of the mean, a root is nearly a straight line.
_SELDOM = 0.1
_LARGEST_LOG = 100.0


class Delta(NamedTuple):
    """The next level, or the change. With a `sign`, the output is the cube root of `sign` times that, plus `offset`.

    On that scale the noise of counts is nearly even, and effects that multiply nearly add. With `log`, it is the
    logarithm, on which they add exactly.
    """

    quantity: Quantity
    target: Literal["level", "change"]
    warped: bool
    sign: float = 0.0
    offset: float = 0.0
    log: bool = False

    def rooted(self, observations: Array, following: Array, surely: bool = False) -> Self | None:
        """This map with a root, if the values have all had one sign and it `surely` matters or they show so."""
        differences = self._differences(observations, following)
        if not differences.any() or differences.min() < 0 < differences.max():
            return None
        sizes, is_few = (
            np.abs(differences).mean(axis=0),
            not self.quantity.block.whole and len(differences) < _LEAST_SIGNS,
        )
        if not surely and (is_few or differences.std(axis=0).sum() < _LEAST_VARIATION * sizes.sum()):
            return None
        offset = _COUNT_OFFSET if self.quantity.block.whole else SURPRISE * sizes.mean()
        return self._replace(sign=float(np.sign(differences.sum())), offset=float(offset))

    def logged(self, observations: Array, following: Array) -> Self | None:
        """This rooted map with a logarithm instead, unless the values are often near 0, which it would pull apart."""
        sizes = np.abs(self._differences(observations, following))
        offset = self.offset if self.quantity.block.whole else SURPRISE * self.offset
        return self._replace(offset=offset, log=True) if np.quantile(sizes, _SELDOM) > offset / SURPRISE else None

    def admits(self, observations: Array, following: Array) -> bool:
        return not self.sign or bool((self.sign * self._differences(observations, following) >= 0).all())

    def outputs(self, observations: Array, following: Array) -> Array:
        differences = self._differences(observations, following)
        if self.sign:
            return (np.log if self.log else np.cbrt)(self.sign * differences + self.offset)
        return warp(differences) if self.warped else differences

    def bounds(self, observations: Array, following: Array) -> Array:
        """The outputs that values at their caps are known to lie past. A count of c is a number that rounds to c."""
        lowered = following - self.quantity.block.whole / 2
        return self.outputs(observations, self.sign * np.maximum(self.sign * lowered, 0) if self.log else lowered)

    def values(self, observations: Array, outputs: Array, variances: Array | float = 0.0) -> Array:
        """The mean next values, where the `outputs` are means with normal noise of those `variances`."""
        if self.log:
            outputs = self.sign * np.maximum(np.exp(np.minimum(outputs + variances / 2, _LARGEST_LOG)) - self.offset, 0)
        elif self.sign:
            outputs = self.sign * np.maximum(outputs * (outputs**2 + 3 * variances) - self.offset, 0)
        return self.quantity.nearest(self._origin(observations) + (unwarp(outputs) if self.warped else outputs))

    def convexity(self, outputs: Array) -> Array | float:
        """The second derivative (k,) of the value in the output, over the first, at the mean of `outputs` (n, k)."""
        return 2 / outputs.mean(axis=0) if self.sign and not self.log else float(self.log)

    def growth(self, outputs: Array) -> Array | float:
        """The slope (k,) of the output against the logarithm of the value, at the mean of `outputs` (n, k)."""
        return 1.0 if self.log else outputs.mean(axis=0) / (1 + 2 * abs(self.sign))

    def log_jacobian(self, observations: Array, following: Array, counted: Array | bool = True) -> float:
        """Summed over the values (n, k) that are `counted`."""
        if not self.sign:
            return 0.0
        outputs = self.outputs(observations, following)
        return -float(np.sum(outputs if self.log else np.log(3 * outputs**2), where=counted))

    def prior_sd(self, following: Array, outputs: int) -> Array:
        """How much each output (outputs,) is thought able to vary, before it has."""
        if isinstance(self.quantity, Indicators):
            return np.full(outputs, max(outputs - 1, 1) ** 0.5 / outputs)  # That of uniform draws.
        if isinstance(self.quantity, Flags):
            return np.full(outputs, 0.5)
        if self.quantity.on_simplex:
            return np.full(outputs, SURPRISE)
        low, high = self.quantity.bounds
        span = spans(self.quantity.read(following), high - low, 1)
        return SURPRISE * (np.ones(outputs) if self.log else np.cbrt(span) if self.sign else span)

    def _differences(self, observations: Array, following: Array) -> Array:
        return self.quantity.read(following) - self._origin(observations)

    def _origin(self, observations: Array) -> Array | float:
        if self.target == "change":
            return self.quantity.read(observations)
        return 1 / self.quantity.block.width if self.warped else 0.0

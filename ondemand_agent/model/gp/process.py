"""The default model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.default import default_kernel, noise_prior
from ondemand_agent.model.gp.fit import most_probable
from ondemand_agent.model.gp.gpy_kernel import fit_gpy_kernel
from ondemand_agent.model.gp.kernels import Kernel, Prior
from ondemand_agent.model.gp.posterior import Covariance, Posterior, select_inducing_points
from ondemand_agent.model.protocol import Belief, Data

_LEAST_FIT_ROWS = 4
_RESTART_BELOW = 64  # With fewer rows, each doubling brings a second climb, from the prior.
_FIT_ROWS = 160
_FIT_ROWS_IF_NOISY = 400
# A standardised residual, and the growth from which it brings a refit. Without one, a drift is noticed too late.
_SURPRISE, _SURPRISE_GROWTH = 8.0, 1.1
_CONSTANT_NOISE = 1e-4
_NOISY = 0.15  # The share of the variance from which noise hides the hyperparameters in a small sample.


@dataclass(frozen=True)
class GaussianProcess:
    """Gaussian-process regression, in which all k outputs share a kernel.

    Args:
        kernel: A function from the number of inputs to any GPy kernel. `None` is ours.
    """

    kernel: Callable[[int], Any] | None = None

    def __post_init__(self) -> None:
        if self.kernel is not None and not callable(self.kernel):
            raise TypeError(
                f"kernel cannot be a {type(self.kernel).__name__}. Pass a function from the number of inputs to a "
                "GPy kernel, such as `lambda d: GPy.kern.RBF(d, ARD=True)`."
            )

    def fit(self, data: Data, previous: Belief | None) -> Posterior:
        """The posterior. While `data` only adds rows to that of `previous`, the hyperparameters are mostly kept."""
        last = previous if isinstance(previous, Posterior) else None
        if last is not None and data.extends(last.data) and not _outgrown(last, data):
            return last.updated(data)
        try:
            kernel = self._kernel(data, last)
        except np.linalg.LinAlgError as error:
            kept = "default" if last is None else "last good"
            warnings.warn(f"A fit failed ({error}), so the {kept} hyperparameters are kept.", RuntimeWarning, 2)
            kernel = self._untuned(data, noise_prior(data)) if last is None else last.kernel
        return Posterior.condition(kernel, data, len(data))

    def _untuned(self, data: Data, noise: Prior) -> Covariance:
        if self.kernel is not None:
            return fit_gpy_kernel(self.kernel, noise, data, optimise=False)
        term = default_kernel(data)
        modes = np.array([prior.mode for prior in [*term.priors, noise]])
        return Kernel(term, modes[:-1], noise.mode, np.ones(data.x.shape[1]), modes)

    def _kernel(self, data: Data, last: Posterior | None) -> Covariance:
        noise = noise_prior(data)
        if len(data) < _LEAST_FIT_ROWS:
            return self._untuned(data, noise)
        if not np.ptp(data.y, axis=0).any():
            # A fit to a constant would conclude that nothing can ever change, and all exploring would stop.
            return self._untuned(data, noise._replace(mode=max(_CONSTANT_NOISE, noise.least)))
        warm = self._untuned(data, noise) if last is None else last.kernel
        if self.kernel is not None:
            return fit_gpy_kernel(self.kernel, noise, data[_fit_rows(warm, data.x, _FIT_ROWS)], optimise=True)
        assert isinstance(warm, Kernel)
        term, starts = default_kernel(data), [warm.fitted]
        if last is None or _RESTART_BELOW.bit_length() > len(data).bit_length() > last.fitted_at.bit_length():
            starts.append(np.array([prior.mode * prior.restart for prior in [*term.priors, noise]]))
        if last is None or not _needs_more_rows(warm, data):
            warm = most_probable(term, noise, data[_fit_rows(warm, data.x, _FIT_ROWS)], starts)
            if not _needs_more_rows(warm, data):
                return warm
        return most_probable(term, noise, data[_fit_rows(warm, data.x, _FIT_ROWS_IF_NOISY)], [warm.fitted])


def _needs_more_rows(kernel: Kernel, data: Data) -> bool:
    return len(data) > _FIT_ROWS_IF_NOISY / 2 and kernel.noise > _NOISY and bool(kernel.used.any())


def _outgrown(last: Posterior, data: Data) -> bool:
    """Whether there are twice as many rows as at the last fit, or some more and a new one that it all but rules out."""
    new = data[len(last.data) :]
    if len(data) < _SURPRISE_GROWTH * last.fitted_at or not len(new):
        return False
    mean, sd = last.predict(new.x)
    residuals = np.abs(new.y - mean) / np.sqrt(sd**2 + last.kernel.noise / new.weights[:, None])
    return len(data) >= 2 * last.fitted_at or bool(residuals.max() > _SURPRISE)


def _fit_rows(kernel: Covariance, x: Array, most: int) -> Array:
    """Indices of a bounded sample of rows: the rare inputs, which exploring paid for, and an even spread."""
    if len(x) <= most:
        return np.arange(len(x))
    points = select_inducing_points(kernel, x, len(x))[0][: most // 4]
    rare = np.array([(x == point).all(axis=1).argmax() for point in points])
    others = np.setdiff1d(np.arange(len(x)), rare)
    # A fixed shuffle, since every k-th row could be one and the same weekday.
    return np.union1d(rare, np.random.default_rng(0).permutation(others)[: most - len(rare)])

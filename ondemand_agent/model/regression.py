"""Gaussian-process regression in the user's units, which refits only when that is worth it."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.data import Data
from ondemand_agent.model.gp.fit import fit_kernel
from ondemand_agent.model.gp.kernels import Kernel, Roles
from ondemand_agent.model.gp.posterior import Posterior, select_centres
from ondemand_agent.model.scaling import spans

_REFIT_GROWTH = 1.4
_RESCALE_RATIO = 2.0  # Data that has spread out this much since the last fit calls for a new one.
_LEAST_FIT_ROWS = 5
_FIT_ROWS = 160
_FIT_ROWS_IF_NOISY = 512
_NOISY = 0.15  # The share of the variance from which noise hides the hyperparameters in a small sample.
_RECENT = slice(-512, None)  # The rows whose errors stand for the noise.
_CONSTANT_NOISE = 1e-4


class Sample(NamedTuple):
    """What a regression learns from."""

    data: Data
    roles: Roles
    widths: Array  # (d,), the distance between each input's bounds
    fallback_sd: Array  # (k,), the size of a surprise in an output that has not varied yet
    pooled: bool = False  # Whether the outputs share their units, and so one scale.


class Scales(NamedTuple):
    x_centre: Array
    x_span: Array
    y_centre: Array
    y_sd: Array
    usual_weight: float
    constant: bool

    @classmethod
    def of(cls, sample: Sample) -> Self:
        data = sample.data
        if not len(data):
            data = Data.unweighted(np.zeros((1, data.x.shape[1])), np.zeros((1, data.y.shape[1])))
        x, y = data.x, data.y
        x_span = spans(x, sample.widths, 2.0)
        x_span = np.where(sample.roles.action & (sample.widths > 0), sample.widths, x_span)
        y_centre = np.average(y, axis=0, weights=data.weights)
        y_sd = np.sqrt(np.average((y - y_centre) ** 2, axis=0, weights=data.weights))
        if sample.pooled:
            y_sd = np.full_like(y_sd, np.sqrt(np.mean(y_sd**2)))
        varies = y_sd > 1e-13 * np.abs(y).max(axis=0)
        y_sd = np.where(varies, y_sd, sample.fallback_sd)
        for group in range(1, sample.roles.groups.max() + 1):
            x_span[sample.roles.groups == group] = x_span[sample.roles.groups == group].max()
        return cls(x.mean(axis=0), x_span, y_centre, y_sd, data.weights.mean(), not varies.any())

    def inputs(self, x: Array) -> Array:
        return (x - self.x_centre) / self.x_span

    def apply(self, data: Data) -> Data:
        return Data(self.inputs(data.x), (data.y - self.y_centre) / self.y_sd, data.weights / self.usual_weight)

    def resembles(self, other: Self) -> bool:
        ratios = np.concatenate([other.x_span / self.x_span, other.y_sd / self.y_sd])
        return self.constant == other.constant and bool(np.abs(np.log(ratios)).max() < np.log(_RESCALE_RATIO))


@dataclass(frozen=True, eq=False)
class Regression:
    scales: Scales
    posterior: Posterior
    fitted_at: int

    @classmethod
    def fit(cls, sample: Sample, warm: Kernel | None = None, *, restart: bool = False) -> Self:
        """Fit hyperparameters from `warm`, and from the defaults too on a `restart` or a failure."""
        scales = Scales.of(sample)
        data = scales.apply(sample.data)
        # An amount counts from its own zero, where that is near: no sales earn nothing, at any price.
        zero = -scales.x_centre / scales.x_span
        default = Kernel.default(sample.roles, np.where((np.abs(zero) <= 1) & ~sample.roles.action, zero, 0))
        if warm is not None:
            warm = replace(default, parameters=warm.parameters) if warm.roles.matches(sample.roles) else None
        if len(data) < _LEAST_FIT_ROWS:
            kernel = default
        elif scales.constant:
            # A fit would conclude that nothing can ever change, and all exploring would stop.
            kernel = default.with_noise(_CONSTANT_NOISE)
        else:
            kernel = _best_kernel(warm, default, restart, data, _FIT_ROWS)
        return cls(scales, Posterior.condition(kernel, data), len(data))

    def refined(self) -> Self:
        """After a fit: if the data is noisy and has more rows than that used, a further fit to more of them."""
        kernel, data = self.posterior.kernel, self.posterior.data
        if len(data) < _REFIT_GROWTH * _FIT_ROWS or kernel.noise < _NOISY:
            return self
        kernel = _best_kernel(kernel, Kernel.default(kernel.roles, kernel.zero), False, data, _FIT_ROWS_IF_NOISY)
        return replace(self, posterior=Posterior.condition(kernel, data))

    def is_stale(self, sample: Sample) -> bool:
        """Whether `sample` has outgrown these hyperparameters."""
        return (
            len(sample.data) >= self.fitted_at * _REFIT_GROWTH
            or not self.posterior.kernel.roles.matches(sample.roles)
            or not self.scales.resembles(Scales.of(sample))
        )

    def conditioned(self, sample: Sample) -> Self:
        """The same hyperparameters, on new data."""
        return replace(self, posterior=self.posterior.updated(self.scales.apply(sample.data)))

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Means (n, k), and doubts (n, k): the posterior's standard deviations, without noise."""
        mean, variance = self.posterior.predict(self.scales.inputs(x))
        return self.scales.y_centre + mean * self.scales.y_sd, np.sqrt(variance)[:, None] * self.scales.y_sd

    def correlation(self, x: Array) -> Array:
        """The posterior correlation (n,) of the function at each input with its value at the first."""
        return self.posterior.correlation(self.scales.inputs(x))

    @property
    def noise_sd(self) -> Array:
        """The fitted noise (k,)."""
        return np.sqrt(self.posterior.kernel.noise) * self.scales.y_sd

    @cached_property
    def held_out(self) -> tuple[Array, Array]:
        """For the most recent rows, each predicted from the rest: the means (n, k) and surprises (n, k).

        A surprise is the error in predicted standard deviations.
        """
        errors, variances = self.posterior.leave_one_out(_RECENT)
        means = self.scales.y_centre + (self.posterior.data.y[_RECENT] - errors) * self.scales.y_sd
        return means, errors / np.sqrt(variances)[:, None]


def _best_kernel(warm: Kernel | None, default: Kernel, restart: bool, data: Data, most: int) -> Kernel:
    rows = _fit_rows(warm or default, data.x, most)
    attempts = [[default]] if warm is None else [[warm, default]] if restart else [[warm], [default]]
    for starts in attempts:
        try:
            return fit_kernel(starts, data[rows])
        except np.linalg.LinAlgError as error:
            cause = error
    kept = "default" if warm is None else "last good"
    warnings.warn(f"A fit failed ({cause}), so the {kept} hyperparameters are kept.", RuntimeWarning, 2)
    return warm or default


def _fit_rows(kernel: Kernel, x: Array, most: int) -> Array:
    """Indices of a bounded sample of rows: the rare inputs, which exploring paid for, and an even spread."""
    if len(x) <= most:
        return np.arange(len(x))
    centres = select_centres(kernel, x, len(x))[0][: most // 4]
    rare = np.array([(x == centre).all(axis=1).argmax() for centre in centres])
    others = np.setdiff1d(np.arange(len(x)), rare)
    # A fixed shuffle, since every k-th row could be one and the same weekday.
    return np.union1d(rare, np.random.default_rng(0).permutation(others)[: most - len(rare)])

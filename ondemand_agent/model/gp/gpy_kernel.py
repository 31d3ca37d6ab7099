"""A kernel of the user's, made and fitted by GPy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.kernels import Prior
from ondemand_agent.model.protocol import Data

_LOG_SD = 1.5  # Of the prior on a hyperparameter that has none. Without one, fits to a few steps go astray.
_MOST_ITERATIONS = 50


@dataclass(frozen=True, eq=False)
class GPyKernel:
    """What a posterior needs of a GPy kernel. A white part of it counts as noise."""

    kernel: Any
    white: float
    noise: float
    points: Array = field(default_factory=lambda: np.zeros((0, 0)))

    def against(self, z: Array) -> Self:
        return replace(self, points=z)

    def covariances(self, x: Array) -> Array:
        if not len(x) or not len(self.points):
            return np.zeros((len(x), len(self.points)))
        return np.array(self.kernel.K(x.copy(), self.points.copy()))  # Copies, as GPy caches by an array's identity.

    def diagonal(self, x: Array) -> Array:
        return np.asarray(self.kernel.Kdiag(x.copy())) - self.white


def fit_gpy_kernel(make: Callable[[int], Any], noise: Prior, data: Data, optimise: bool) -> GPyKernel:
    """The kernel that `make` returns for so many inputs, under its own priors and constraints where it has them."""
    import GPy

    kernel = make(data.x.shape[1])
    if not isinstance(kernel, GPy.kern.Kern):
        raise TypeError(f"kernel returned {kernel!r:.80}. Return a GPy kernel, as `lambda d: GPy.kern.RBF(d)` does.")
    if np.max(kernel.active_dims) >= data.x.shape[1]:
        raise ValueError(
            f"The kernel reads the inputs {kernel.active_dims.tolist()}, and there are only {data.x.shape[1]}. "
            "Build it from the number that it is given, and count active_dims from 0."
        )
    kernel, variance = kernel.copy(), noise.mode
    if optimise:
        model = GPy.models.GPRegression(
            data.x, data.y, kernel + GPy.kern.White(kernel.input_dim, noise.least), noise_var=variance
        )
        *own, floor = model.kern.parts
        floor.fix()
        for parameter in model.flattened_parameters:
            if not parameter.priors.size and [str(rule) for rule in parameter.constraints.properties()] == ["+ve"]:
                prior = GPy.priors.LogGaussian(float(np.log(parameter.values).mean()), _LOG_SD)
                parameter.set_prior(prior, warning=False)
        with np.errstate(all="ignore"):
            model.optimize(max_iters=_MOST_ITERATIONS)
        kernel[:] = np.concatenate([part.param_array for part in own])
        variance = model.likelihood.variance.item() + noise.least
    origin = np.zeros((1, data.x.shape[1]))
    white = (kernel.Kdiag(origin) - kernel.K(origin, origin.copy())).item()
    return GPyKernel(kernel, white, variance + white)

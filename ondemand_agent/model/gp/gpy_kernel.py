"""A kernel of the user's, made and fitted by GPy."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.posterior import GPyKernel, Posterior, select_inducing_points
from ondemand_agent.model.protocol import Data

_LOG_SD = 1.5  # Of the prior on a hyperparameter that has none. Without one, fits to a few steps go astray.
_MOST_ITERATIONS = 50
_LEAST_ROWS, _MOST_ROWS = 4, 160  # That hyperparameters are fitted on.
_NOISE, _LEAST_NOISE = 0.1, 1e-6


def matern_and_linear(inputs: int) -> Any:
    """The kernel of the paper's method as we run it."""
    import GPy

    return GPy.kern.Matern52(inputs, ARD=True) + GPy.kern.Linear(inputs)


def fit_kernel(make: Callable[[int], Any], data: Data, last: Posterior | None) -> Posterior:
    """While `data` only adds rows to that of the `last` posterior, its hyperparameters are kept."""
    if last is not None and data.extends(last.data):
        return last.updated(data)
    kernel = _tuned(make, data, optimise=False) if last is None else last.kernel
    # A fit to a constant would conclude that nothing can ever change, and all exploring would stop.
    if len(data) >= _LEAST_ROWS and np.ptp(data.y, axis=0).any():
        try:
            kernel = _tuned(make, data[_fit_rows(kernel, data.x)], optimise=True)
        except np.linalg.LinAlgError as error:
            warnings.warn(f"A fit failed ({error}), so the last good hyperparameters are kept.", RuntimeWarning, 2)
    return Posterior.condition(kernel, data)


def _fit_rows(kernel: GPyKernel, x: Array) -> Array:
    """Indices of a bounded sample of rows: the rare inputs, which exploring paid for, and an even spread."""
    points = select_inducing_points(kernel, x, len(x))[0][: _MOST_ROWS // 4]
    rare = np.array([(x == point).all(axis=1).argmax() for point in points], dtype=int)
    # A fixed shuffle, since every k-th row could be one and the same weekday.
    others = np.random.default_rng(0).permutation(np.setdiff1d(np.arange(len(x)), rare))
    return np.union1d(rare, others[: _MOST_ROWS - len(rare)])


def _tuned(make: Callable[[int], Any], data: Data, optimise: bool) -> GPyKernel:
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
    kernel, variance = kernel.copy(), _NOISE
    if optimise:
        model = GPy.models.GPRegression(
            data.x, data.y, kernel + GPy.kern.White(kernel.input_dim, _LEAST_NOISE), noise_var=variance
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
        variance = model.likelihood.variance.item() + _LEAST_NOISE
    origin = np.zeros((1, data.x.shape[1]))
    white = (kernel.Kdiag(origin) - kernel.K(origin, origin.copy())).item()
    return GPyKernel(kernel, white, variance + white)

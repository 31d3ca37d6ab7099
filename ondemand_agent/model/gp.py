"""Hyperparameters, from GPy's marginal likelihood. This is the only importer of GPy."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ondemand_agent.encoding import Array
from ondemand_agent.model.kernel import Kernel, prior

_MOST_EVALUATIONS = 40


def gpy_model(kernel: Kernel, x: Array, y: Array) -> Any:
    """GPy's regression of `y` (n, k) on `x` (n, d), whose `param_array` is `kernel.parameters`."""
    import GPy  # It takes two seconds, which `--help` and a refused argument should not wait for.

    inputs, roles = x.shape[1], kernel.roles
    terms = [GPy.kern.Matern52(inputs, ARD=True), GPy.kern.Linear(inputs, ARD=True)]
    if roles.drifts:
        context, amounts = np.flatnonzero(roles.context), np.flatnonzero(roles.amounts)
        coefficients = GPy.kern.Matern52(len(context), ARD=True, active_dims=context)
        terms.append(coefficients * GPy.kern.Linear(len(amounts), active_dims=amounts))
    model = GPy.models.GPRegression(x, y, GPy.kern.Add(terms))
    _assign(model, kernel.parameters, kernel)
    return model


def fit_kernel(starts: list[Kernel], x: Array, y: Array) -> Kernel:
    """The most probable kernel for `y` (n, k) on `x` (n, d) that a climb from each of `starts` finds.

    Priors and bounds are applied here, on logarithms, because GPy cannot hold both at once.

    Raises:
        LinAlgError: No start led to a kernel.
    """
    median, log_sd, low, high = prior(starts[0].roles)

    def cost(deviations: Array) -> tuple[float, Array]:
        parameters = median * np.exp(deviations * log_sd)
        free = _assign(model, parameters, starts[0])
        slope = model.gradient[free] * parameters * log_sd
        return deviations @ deviations / 2 - float(model.log_likelihood()), deviations - slope

    def standardised(parameters: Array) -> Array:
        return np.log(parameters / median) / log_sd

    climbs = []
    model: Any = None
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for start in starts:
            try:
                if model is None:
                    model = gpy_model(start, x, y)
                climb = minimize(
                    cost,
                    standardised(start.parameters),
                    jac=True,
                    method="L-BFGS-B",
                    bounds=np.column_stack([standardised(low), standardised(high)]),
                    options={"maxfun": _MOST_EVALUATIONS, "ftol": 1e-3, "gtol": 0.1},
                )
            except np.linalg.LinAlgError:
                continue
            if np.isfinite(climb.fun):
                climbs.append(climb)
    if not climbs:
        raise np.linalg.LinAlgError("the covariance matrix could not be factorised")
    best = min(climbs, key=lambda climb: climb.fun)
    return Kernel(starts[0].roles, median * np.exp(best.x * log_sd))


def _assign(model: Any, parameters: Array, kernel: Kernel) -> Array:
    """Set the model's parameters, and return the mask of those that are ours."""
    # A product of two kernels has a redundant variance, just before the noise; it stays at 1.
    free = np.ones(model.size, dtype=bool)
    free[-2] = not kernel.roles.drifts
    values = np.ones(model.size)
    values[free] = parameters
    model[:] = values
    return free

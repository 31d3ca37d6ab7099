"""Hyperparameters, from GPy's marginal likelihood. This is the only importer of GPy."""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from ondemand_agent.encoding import Array
from ondemand_agent.model.kernel import Kernel, prior

_STEP = 1.5  # The unit of the climb, in logarithms.
_MOST_EVALUATIONS = 30
_ENOUGH_GAIN = 0.05  # A climb ends at a step that adds less than this to the log posterior.


class Likelihood:
    """The log marginal likelihood of `y` (n, k) on `x` (n, d), by GPy's kernels and exact inference.

    They are used without a GPy model, whose bookkeeping would take longer than the maths.
    """

    def __init__(self, kernel: Kernel, x: Array, y: Array) -> None:
        import GPy  # It takes two seconds, which `--help` and a refused argument should not wait for.

        roles, self._x, self._y = kernel.roles, x, y
        self._inference = GPy.inference.latent_function_inference.ExactGaussianInference(jitter=0)
        self._gaussian = GPy.likelihoods.Gaussian()
        self._terms = [GPy.kern.Matern52(x.shape[1], ARD=True), GPy.kern.Linear(x.shape[1], ARD=True)]
        self._inputs = [x, x]
        places = list(range(1, 2 + 2 * x.shape[1]))  # Where each of GPy's parameters is among ours, from 1.
        if roles.drifts:
            self._inputs += [x[:, roles.context], (x - kernel.zero)[:, roles.amounts]]
            self._terms += [
                GPy.kern.Matern52(roles.context.sum(), ARD=True),
                GPy.kern.Linear(roles.amounts.sum(), ARD=True),
            ]
            # Only the second factor needs variances, one for each group; the first's stays at 1, in place 0.
            places += [0, *(len(places) + 1 + np.arange(roles.context.sum()))]
            places += [*(places[-1] + roles.groups[roles.amounts])]
        self._places = np.array(places)

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        """Its value and gradient, for parameters in the order of `Kernel`'s."""
        values, end = np.append(1, parameters)[self._places], 0
        for term in self._terms:
            term[:] = values[end : (end := end + term.size)]
        smooth, linear, *factors = (term.K(inputs) for term, inputs in zip(self._terms, self._inputs, strict=True))
        covariance = smooth + linear + (factors[0] * factors[1] if factors else 0)
        _, value, slopes = self._inference.inference(
            None, self._x, self._gaussian, self._y, K=covariance, variance=parameters[-1]
        )
        for term, inputs, cofactor in zip(self._terms, self._inputs, [1, 1, *factors[::-1]], strict=True):
            term.update_gradients_full(cofactor * slopes["dL_dK"], inputs)
        gradient = np.bincount(self._places, np.concatenate([term.gradient for term in self._terms]))[1:]
        return float(value), np.append(gradient, slopes["dL_dthetaL"])


def fit_kernel(starts: list[Kernel], x: Array, y: Array) -> Kernel:
    """The most probable kernel for `y` (n, k) on `x` (n, d) that a climb from each of `starts` finds.

    Priors and bounds are applied here, on logarithms, because GPy cannot hold both at once.

    Raises:
        LinAlgError: No start led to a kernel.
    """
    mode, sd_below, sd_above, low, high = prior(starts[0].roles)
    likelihood = Likelihood(starts[0], x, y)
    # L-BFGS-B stops on a relative gain. A large constant in the cost makes that an absolute one.
    offset = 1e6

    def cost(logs: Array) -> tuple[float, Array]:
        parameters = mode * np.exp(_STEP * logs)
        value, gradient = likelihood(parameters)
        precision = (_STEP / np.where(logs < 0, sd_below, sd_above)) ** 2
        return offset + precision @ logs**2 / 2 - value, precision * logs - _STEP * gradient * parameters

    def standardised(parameters: Array) -> Array:
        return np.log(parameters / mode) / _STEP

    bounds = np.column_stack([standardised(low), standardised(high)])
    options = {"maxfun": _MOST_EVALUATIONS, "ftol": _ENOUGH_GAIN / offset}
    climbs = []
    for start in starts:
        with suppress(np.linalg.LinAlgError), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            first = standardised(start.parameters)
            climbs.append(minimize(cost, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options))
    climbs = [climb for climb in climbs if np.isfinite(climb.fun)]
    if not climbs:
        raise np.linalg.LinAlgError("the covariance matrix could not be factorised")
    return replace(starts[0], parameters=mode * np.exp(_STEP * min(climbs, key=lambda climb: climb.fun).x))

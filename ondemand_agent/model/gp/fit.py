"""Hyperparameters, from GPy's marginal likelihood. This is the only importer of GPy."""

import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import cycle

import numpy as np
from scipy.optimize import minimize

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.data import Data
from ondemand_agent.model.gp.kernels import Kernel, Places, prior
from ondemand_agent.model.gp.pruning import pruned, reopened

_STEP = 1.5  # The unit of the climb, in logarithms.
_MOST_EVALUATIONS = 30
_ENOUGH_GAIN = 0.05  # A climb ends at a step that adds less than this to the log posterior.


class Likelihood:
    """The log marginal likelihood of the data, by GPy's kernels and exact inference.

    They are used without a GPy model, whose bookkeeping would take longer than the maths.
    """

    def __init__(self, kernel: Kernel, data: Data) -> None:
        import GPy  # It takes two seconds, which `--help` and a refused argument should not wait for.

        roles, x, self._data = kernel.roles, data.x, data
        self._inference = GPy.inference.latent_function_inference.ExactGaussianInference(jitter=0)
        self._gaussian = GPy.likelihoods.Gaussian()
        self._inputs = [x, np.hstack([x, x[:, roles.curved] ** 2])]
        # Where each of GPy's parameters is among ours. Some of them share a place.
        ours = Places.of(roles)
        places = [ours.smooth, ours.lengths, ours.slopes, ours.curvature.repeat(roles.curved.sum())]
        if roles.drifts:
            amounts = (x - kernel.zero)[:, roles.amounts]
            self._inputs += [x[:, roles.context], np.column_stack([np.ones(len(x)), amounts])]
            # Only the second factor needs variances. The first's stays at 1, and borrows the noise's place.
            places += [ours.noise, ours.drift_lengths, ours.level_drift, ours.drifts[roles.groups[roles.amounts] - 1]]
        kinds = cycle([GPy.kern.Matern52, GPy.kern.Linear])
        self._terms = [kind(inputs.shape[1], ARD=True) for kind, inputs in zip(kinds, self._inputs, strict=False)]
        self._places = np.concatenate(places)

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        """Its value and gradient, for parameters in the order of `Kernel`'s."""
        value, slopes, factors = self._infer(parameters)
        for term, inputs, cofactor in zip(self._terms, self._inputs, [1, 1, *factors[::-1]], strict=True):
            term.update_gradients_full(cofactor * slopes, inputs)
        gradient = np.bincount(self._places, np.concatenate([term.gradient for term in self._terms]), len(parameters))
        return value, np.append(gradient[:-1], (np.diag(slopes) / self._data.weights).sum())

    def value(self, parameters: Array) -> float:
        """Its value alone, or minus infinity where the covariance cannot be factorised."""
        try:
            return self._infer(parameters)[0]
        except np.linalg.LinAlgError:
            return -np.inf

    def _infer(self, parameters: Array) -> tuple[float, Array, list[Array]]:
        """The value, its gradient (n, n) in the covariances, and the drift's two factors if there is one."""
        values, data, end = np.append(parameters[:-1], 1)[self._places], self._data, 0
        for term in self._terms:
            term[:] = values[end : (end := end + term.size)]
        smooth, linear, *factors = (term.K(inputs) for term, inputs in zip(self._terms, self._inputs, strict=True))
        covariance = smooth + linear + (factors[0] * factors[1] if factors else 0)
        _, value, slopes = self._inference.inference(
            None, data.x, self._gaussian, data.y, K=covariance, variance=parameters[-1] / data.weights
        )
        return float(value), slopes["dL_dK"], factors


def fit_kernel(starts: list[Kernel], data: Data) -> Kernel:
    """The most probable kernel for the data that a climb from each of `starts` finds.

    Priors and bounds are applied here, on logarithms, because GPy cannot hold both at once.

    Raises:
        LinAlgError: No start led to a kernel.
    """
    mode, sd_below, sd_above, low, high = prior(starts[0].roles)
    likelihood = Likelihood(starts[0], data)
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
            first = standardised(reopened(start).parameters)
            climbs.append(minimize(cost, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options))
    climbs = [climb for climb in climbs if np.isfinite(climb.fun)]
    if not climbs:
        raise np.linalg.LinAlgError("the covariance matrix could not be factorised")
    fitted = replace(starts[0], parameters=mode * np.exp(_STEP * min(climbs, key=lambda climb: climb.fun).x))
    return pruned(fitted, likelihood.value, len(data))

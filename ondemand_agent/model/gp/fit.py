"""Hyperparameters: the most probable ones, under their priors and GPy's marginal likelihood."""

import operator
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.kernels import Kernel, Prior, Term
from ondemand_agent.model.protocol import Data

_LARGEST = 1e4
_MOST_EVALUATIONS = 30
_ENOUGH_GAIN = 0.1  # A climb ends at a step that adds less than this to the log posterior.
_SPARE_ROWS = 24  # Until there are this many more rows than inputs, nothing is dropped.
_WORTH_KEEPING = 1.0  # What an input must add to the log likelihood.
_AUDIBLE = 3e-3  # With less noise, an input that can be spared is one that has so far moved along with another.
_VARIED = 0.1  # Of an input with a smaller sd, the data can say nothing.
_NEGLIGIBLE = 0.1  # A term with this share of the noise's variance is not worth computing.


class Likelihood:
    """The log marginal likelihood of data, by GPy's exact inference.

    It is used without a GPy model, whose bookkeeping would take longer than the maths.
    """

    def __init__(self, term: Term, data: Data) -> None:
        import GPy  # It takes two seconds, which `--help` and a refused argument should not wait for.

        self._term, self._data = term, data
        self._inference = GPy.inference.latent_function_inference.ExactGaussianInference(jitter=0)
        self._gaussian = GPy.likelihoods.Gaussian()

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        """Its value, and its gradient in the logarithms of the `parameters`: the term's, and then the noise."""
        data = self._data
        covariance, gradient = self._term.square(parameters[:-1], data.x)
        noise = parameters[-1] / data.weights
        _, value, slopes = self._inference.inference(None, data.x, self._gaussian, data.y, K=covariance, variance=noise)
        return float(value), np.append(gradient(slopes["dL_dK"]), np.diag(slopes["dL_dK"]) @ noise)

    def value(self, kernel: Kernel) -> float:
        """Up to a constant, and without the cost of the gradient."""
        data = self._data
        covariance = kernel.against(data.x).covariances(data.x) + np.diag(kernel.noise / data.weights)
        factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        whitened = solve_triangular(factor, data.y, lower=True, check_finite=False)
        return float(-np.vdot(whitened, whitened) / 2 - data.y.shape[1] * np.log(factor.diagonal()).sum())


def most_probable(term: Term, noise: Prior, data: Data, starts: list[Array]) -> Kernel:
    """The best kernel that a climb from each of `starts`, the parameters with the noise last, finds.

    Raises:
        LinAlgError: No start led to a kernel.
    """
    mode, sd_below, sd_above, least, _ = np.array([*term.priors, noise]).T
    unit = np.minimum(np.minimum(sd_below, sd_above), 1.5)  # The unit of the climb, in logarithms.
    likelihood = Likelihood(term, data)
    # L-BFGS-B stops on a relative gain. A large constant in the cost makes that an absolute one.
    offset = 1e6

    def cost(point: Array) -> tuple[float, Array]:
        value, gradient = likelihood(mode * np.exp(unit * point))
        precision = (unit / np.where(point < 0, sd_below, sd_above)) ** 2
        return offset + precision @ point**2 / 2 - value, precision * point - unit * gradient

    bounds = np.column_stack([np.log(least / mode), np.log(_LARGEST / mode)]) / unit[:, None]
    options = {"maxfun": _MOST_EVALUATIONS, "ftol": _ENOUGH_GAIN / offset}
    climbs = []
    for start in starts:
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            first = np.log(start / mode) / unit
            climbs.append(minimize(cost, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options))
    climbs = [climb for climb in climbs if np.isfinite(climb.fun)]
    if not climbs:
        raise np.linalg.LinAlgError("the covariance matrix could not be factorised")
    parameters = mode * np.exp(unit * min(climbs, key=lambda climb: climb.fun).x)
    return _pruned(
        Kernel(term, parameters[:-1], parameters[-1], np.ones(data.x.shape[1]), parameters), likelihood, data
    )


def _pruned(kernel: Kernel, likelihood: Likelihood, data: Data) -> Kernel:
    """The kernel without each input in turn whose loss the likelihood hardly feels, and without negligible terms.

    A long length still leaves an input a small effect, fitted to noise, and a planner would go after it.
    """
    if len(data) < _SPARE_ROWS + len(kernel.used):
        return kernel
    with suppress(np.linalg.LinAlgError):
        kernel = _without_negligible_terms(kernel, data)
        value = likelihood.value(kernel)
        for suspect in _suspects(data) if kernel.noise > _AUDIBLE else ():
            simpler = replace(kernel, used=np.where(suspect, 0, kernel.used))
            if (simpler_value := likelihood.value(simpler)) > value - _WORTH_KEEPING:
                kernel, value = simpler, simpler_value
    return _without_negligible_terms(kernel, data)


def _without_negligible_terms(kernel: Kernel, data: Data) -> Kernel:
    summands, least = kernel.term.summands(kernel.theta), _NEGLIGIBLE * min(kernel.noise, 1)
    variances = [replace(kernel, term=t, theta=own).against(data.x[:0]).diagonal(data.x).mean() for t, own in summands]
    terms, thetas = zip(
        *(each for each, variance in zip(summands, variances, strict=True) if variance > least), strict=True
    )
    return replace(kernel, term=reduce(operator.add, terms), theta=np.concatenate(thetas))


def _suspects(data: Data) -> list[Array]:
    """Masks (d,) of the inputs that may be dropped. Prices that have been steady so far may yet drift."""
    roles = data.roles
    numbers = (data.x.std(axis=0) > _VARIED) & ~roles.categorical & ~(roles.dates & (data.output == "signal"))
    choices = roles.categorical & roles.action & (data.output in ("level", "change"))  # These stand or fall together.
    return [*np.eye(len(numbers), dtype=bool)[numbers], *([choices] if choices.any() else [])]

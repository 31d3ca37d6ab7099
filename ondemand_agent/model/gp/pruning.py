"""Dropping the parts of a fitted kernel that the data speaks against.

A long length still leaves an input a small effect, fitted to noise, and a planner would go after it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.kernels import NOTHING, Kernel, Places, prior

_ROWS_PER_INPUT = 2  # With fewer, nothing is dropped.
_SUSPECT_STRETCH = 2.5  # An input that has hardly varied keeps its prior's length, and so is never suspected.
_WORTH_KEEPING = 2.0  # What a suspect must add to the log likelihood.
_REOPENED_STRETCH = 3.0
_ENDLESS = 2e3  # The length of a dropped input. It is beyond the bounds of a fit, as `NOTHING` is.


def pruned(kernel: Kernel, log_likelihood: Callable[[Array], float], rows: int) -> Kernel:
    """The kernel without each suspect in turn whose loss the likelihood of its `rows` hardly feels."""
    suspects = list(_suspects(kernel))
    if not suspects or rows < _ROWS_PER_INPUT * len(kernel.zero):
        return kernel
    parameters, value = kernel.parameters, log_likelihood(kernel.parameters)
    for places, dropped in suspects:
        simpler = parameters.copy()
        simpler[places] = dropped
        if (simpler_value := log_likelihood(simpler)) > value - _WORTH_KEEPING:
            parameters, value = simpler, simpler_value
    return replace(kernel, parameters=parameters)


def reopened(kernel: Kernel) -> Kernel:
    """The kernel with what was dropped at values from which a climb can bring it back."""
    values, mode = kernel.parameters, prior(kernel.roles).mode
    restored = np.select([values == _ENDLESS, values == NOTHING], [_REOPENED_STRETCH * mode, mode], values)
    return replace(kernel, parameters=restored)


def _suspects(kernel: Kernel) -> Iterator[tuple[list[int], list[float]]]:
    """What the fit has pushed towards no effect: its places among the parameters, and the values that drop it."""
    terms, usual, places = kernel.terms, Kernel.default(kernel.roles, kernel.zero).terms, Places.of(kernel.roles)
    stretches = terms.lengths / usual.lengths
    for index in np.argsort(-stretches)[: (stretches > _SUSPECT_STRETCH).sum()]:
        yield [places.lengths[index], places.slopes[index]], [_ENDLESS, NOTHING]
    if terms.level_drift < usual.level_drift and not kernel.roles.amounts.any():
        yield [*places.level_drift], [NOTHING]

"""Many regressions predicted at once. Small Gaussian processes of one shape share their calls to numpy."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.expansion import Expansion
from ondemand_agent.model.gp.posterior import Posterior, Predictor
from ondemand_agent.model.inputs import Inputs
from ondemand_agent.model.regression import Regression, Scales

_SMALL = 2048  # Inducing points times inputs and outputs. Above this, padding costs more than calls do.
_FEW_POINTS = 4  # A process that found little but noise is not padded to the size of the others.


class Member(NamedTuple):
    inputs: Inputs
    regression: Regression
    outputs: Array  # Its columns among all the outputs.


class Bank:
    def __init__(self, regressions: Sequence[tuple[Inputs, Regression]]) -> None:
        groups: dict[Hashable, list[Member]] = defaultdict(list)
        self._outputs = 0
        for inputs, regression in regressions:
            outputs = np.arange(self._outputs, self._outputs + len(regression.scales.y_sd))
            groups[_shape(regression)].append(Member(inputs, regression, outputs))
            self._outputs += len(outputs)
        self._alone = [members[0] for members in groups.values() if len(members) == 1]
        self._stacks = [_Stack.of(members) for members in groups.values() if len(members) > 1]
        self._stacked_inputs = {inputs for stack in self._stacks for inputs in stack.inputs}

    def predict(self, rows: tuple[Array, ...], with_sd: bool) -> tuple[Array, Array]:
        """Means (n, J) of all the outputs in order, and their epistemic sds, which are 0 unless asked for."""
        x = {inputs: inputs(rows) for inputs in self._stacked_inputs}
        means, sds = np.zeros((2, len(rows[0]), self._outputs))
        for inputs, regression, outputs in self._alone:
            means[:, outputs], sds[:, outputs] = regression.predict_from(inputs, rows, with_sd)
        for stack in self._stacks:
            scales = stack.scales
            mean, sd = stack.predictor(scales.inputs(np.array([x[inputs] for inputs in stack.inputs])), with_sd)
            means[:, stack.outputs] = scales.y_centre + scales.y_sd * mean[stack.owners, :, stack.positions].T
            if with_sd:
                sds[:, stack.outputs] = scales.y_sd * sd[stack.owners, :, 0].T
        return means, sds


class _Stack(NamedTuple):
    inputs: list[Inputs]
    predictor: Predictor
    scales: Scales
    outputs: Array
    owners: Array  # The member that each output belongs to,
    positions: Array  # and its place among that one's.

    @classmethod
    def of(cls, members: list[Member]) -> Self:
        inputs, regressions, outputs = zip(*members, strict=True)
        *of_inputs, y_centres, y_sds, _, _ = zip(*(each.scales for each in regressions), strict=True)
        centre, span, least, most = (np.array(rows)[:, None] for rows in of_inputs)
        scales = Scales(centre, span, least, most, np.concatenate(y_centres), np.concatenate(y_sds), 1.0, False)
        predictor = Predictor.stacked([each.belief.predictor for each in regressions])
        owners = np.repeat(np.arange(len(members)), list(map(len, outputs)))
        positions = np.concatenate([own - own[0] for own in outputs])
        return cls(list(inputs), predictor, scales, np.concatenate(outputs), owners, positions)


def _shape(regression: Regression) -> Hashable:
    """It is equal for regressions that are worth stacking."""
    belief, (_, d), (_, k) = regression.belief, regression.data.x.shape, regression.data.y.shape
    ours = isinstance(belief, Posterior) and isinstance(belief.against, Expansion)
    if not ours or len(belief.points) * (d + k) > _SMALL:
        return regression
    return d, len(belief.points) > _FEW_POINTS

"""Many regressions predicted at once. Those that can draw whole functions of the same inputs share one call."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.terms import Functions
from ondemand_agent.model.inputs import Inputs
from ondemand_agent.model.regression import Regression


class Bank:
    def __init__(self, regressions: Sequence[tuple[Inputs, Regression]], worlds: int | None, seed: int = 0) -> None:
        """With `worlds`, whatever can be drawn is drawn, and has no doubt left. One world is the mean."""
        drawn, self._others, self._outputs = defaultdict(list), [], 0
        for inputs, regression in regressions:
            outputs = np.arange(self._outputs, self._outputs + len(regression.scales.y_sd))
            if functions := worlds and regression.functions(worlds, seed):
                drawn[inputs].append((functions, outputs))
            else:
                self._others.append((inputs, regression, outputs))
            self._outputs += len(outputs)
        self._drawn = [
            (inputs, Functions.joined([functions for functions, _ in own]), np.concatenate([at for _, at in own]))
            for inputs, own in drawn.items()
        ]

    def predict(self, rows: tuple[Array, ...], with_sd: bool) -> tuple[Array, Array]:
        """Means (n, J) of all the outputs in order, and their epistemic sds, which are 0 unless asked for."""
        means, sds = np.zeros((2, self._outputs, len(rows[0])))
        for inputs, functions, outputs in self._drawn:
            means[outputs] = functions(inputs(rows)).T
        for inputs, regression, outputs in self._others:
            means.T[:, outputs], sds.T[:, outputs] = regression.predict_from(inputs, rows, with_sd)
        return means.T, sds.T

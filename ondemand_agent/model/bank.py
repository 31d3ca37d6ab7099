"""Many regressions predicted at once. Inputs in common are computed once, and drawn functions share one call."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.terms import Functions
from ondemand_agent.model.inputs import Inputs
from ondemand_agent.model.regression import Regression

_CHUNK = 2**15  # Rows times inputs. Larger arrays outgrow the processor's cache.


class Bank:
    def __init__(
        self, regressions: Sequence[tuple[Inputs, Regression]], worlds: int | None = None, seed: int = 0
    ) -> None:
        """With `worlds`, whatever can be drawn is drawn, and has no doubt left. One world is the mean."""
        drawn, self._others, self._outputs = defaultdict(list), defaultdict(list), 0
        for inputs, regression in regressions:
            outputs = slice(self._outputs, self._outputs + len(regression.scales.y_sd))
            if functions := worlds and regression.functions(worlds, seed):
                drawn[inputs].append((functions, outputs))
            else:
                self._others[inputs].append((regression, outputs))
            self._outputs = outputs.stop
        self._drawn = [
            (inputs, Functions.joined([functions for functions, _ in own]), np.r_[*(at for _, at in own)])
            for inputs, own in drawn.items()
        ]

    def predict(self, rows: tuple[Array, ...], with_sd: bool) -> tuple[Array, Array]:
        """Means (n, J) of all the outputs in order, and their epistemic sds, which are 0 unless asked for."""
        means, sds = np.zeros((2, self._outputs, len(rows[0])))
        for inputs, functions, outputs in self._drawn:
            means[outputs] = functions(inputs(rows)).T
        for inputs, own in self._others.items():
            size = max(_CHUNK // len(own[0][0].data.span), 1)  # A category may stand for a thousand inputs.
            for chunk in (slice(start, start + size) for start in range(0, len(rows[0]), size)):
                x = inputs(tuple(part[chunk] for part in rows))
                for regression, outputs in own:
                    means.T[chunk, outputs], sds.T[chunk, outputs] = regression.predict(x, with_sd)
        return means.T, sds.T

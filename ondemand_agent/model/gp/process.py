"""The default model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ondemand_agent.model.gp.cells import Cells
from ondemand_agent.model.gp.gpy_kernel import fit_kernel
from ondemand_agent.model.gp.mixture import Mixture
from ondemand_agent.model.gp.posterior import Posterior
from ondemand_agent.model.protocol import Belief, Data


@dataclass(frozen=True)
class GaussianProcess:
    """Gaussian-process regression, in which all k outputs share a kernel.

    Args:
        kernel: A function from the number of inputs to any GPy kernel. `None` is ours, which the evidence builds.
    """

    kernel: Callable[[int], Any] | None = None

    def __post_init__(self) -> None:
        if self.kernel is not None and not callable(self.kernel):
            raise TypeError(
                f"kernel cannot be a {type(self.kernel).__name__}. Pass a function from the number of inputs to a "
                "GPy kernel, such as `lambda d: GPy.kern.RBF(d, ARD=True)`."
            )

    def fit(self, data: Data, previous: Belief | None) -> Posterior | Mixture | Cells:
        """The posterior, from where the `previous` one left the search for a kernel."""
        if self.kernel is not None:
            return fit_kernel(self.kernel, data, previous if isinstance(previous, Posterior) else None)
        last = previous.shared if isinstance(previous, Cells) else previous
        mixture = Mixture.fit(data, last if isinstance(last, Mixture) else None)
        is_table = data.roles.categorical.any() and (data.roles.categorical | data.roles.context).all()
        return Cells.of(mixture) if is_table else mixture

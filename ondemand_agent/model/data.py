"""The rows that a Gaussian process learns from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ondemand_agent.data.encoding import Array


@dataclass(frozen=True, eq=False)
class Data:
    x: Array  # (n, d)
    y: Array  # (n, k)
    weights: Array  # (n,): a row's noise variance is the kernel's, divided by this

    @classmethod
    def unweighted(cls, x: Array, y: Array) -> Self:
        return cls(x, y, np.ones(len(x)))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: slice | Array) -> "Data":
        return Data(self.x[rows], self.y[rows], self.weights[rows])

    def extends(self, earlier: "Data") -> bool:
        """Whether this is `earlier` with rows added at the end, if any."""
        head = self[: len(earlier)]
        return all(map(np.array_equal, (head.x, head.y, head.weights), (earlier.x, earlier.y, earlier.weights)))

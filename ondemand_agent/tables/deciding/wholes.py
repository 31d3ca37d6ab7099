"""Outcomes that are whole numbers, or yes or no, while their forecasts and their model's draws have fractions.

A formula would take 0.3 for yes, and never for 0 or 1. So 0.3 stands for 1 with a chance of 0.3, and else for 0, and
the formula is averaged over both cases. That keeps the outcome's mean, which rounding would not.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ondemand_agent.tables import limits
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.settings.formulas import Ref

Case = Mapping[Ref, Any]
Reader = Callable[[Ref], Any]


class Wholes(NamedTuple):
    flags: tuple[str, ...]  # The outcomes that are yes or no.
    split: tuple[Ref, ...]  # What the formulas need whole.

    @classmethod
    def of(cls, layout: Layout, recorded: Mapping[str, Array], known: int | None = None) -> Self:
        """A count is one that has been whole before the period `known`."""
        roles, flags = layout.roles, layout.flags
        tested = sorted(ref for ref in roles.tested if not (recorded[ref.name][:known] % 1 > 0).any())
        split = {*(ref for ref in tested if ref.name in flags), *(Ref(name) for name in flags if roles.curves(name))}
        unit, remedy = "learned yes-or-no values in conditions", "Multiply by them instead, as in won * price."
        limits.check(len(split), limits.SPLIT, "A period", unit, remedy)
        # Among more counts than that, the last stay as they are drawn.
        return cls(flags, (*sorted(split), *(ref for ref in tested if ref not in split))[: limits.SPLIT])

    def mean(self, value: Callable[[Case], Any], read: Reader, cap: Callable[[str], Any]) -> Any:
        """The mean of a `value` over the whole numbers that the outcomes stand for."""
        sides = []
        for ref in self.split:
            drawn = read(ref)
            if ref.name in self.flags:  # Cutting a draw off at 1 would lower the chance, so its weight goes on past it.
                low, high = 0.0 * drawn, 0.0 * drawn + 1
            else:  # A stock with a fraction may still sell out.
                top = np.inf if ref.lag else np.maximum(cap(ref.name), drawn)
                low, high = np.floor(drawn), np.fmin(np.ceil(drawn), top)
            chance = np.nan_to_num((drawn - low) / np.where(high > low, high - low, 1))
            if np.any((chance != 0) & (chance != 1)):
                sides.append((ref, low, high, chance))

        def given(case: Case) -> Any:
            if len(case) == len(sides):
                return value(case)
            ref, low, high, chance = sides[len(case)]
            below, above = given({**case, ref: low}), given({**case, ref: high})
            with np.errstate(invalid="ignore"):  # A case that has no chance need have no value.
                return np.where(chance == 0, below, np.where(chance == 1, above, below + chance * (above - below)))

        return given({})

    def nearest(self, read: Reader) -> Case:
        """Each flag's likelier value, for a condition, which either holds or does not."""
        refs = [*map(Ref, self.flags), *(ref for ref in self.split if ref.name in self.flags)]
        return {ref: 1.0 * (read(ref) > 0.5) for ref in refs}

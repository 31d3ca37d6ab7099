"""Stock that keeps, and arrives some days after it is ordered. Demand that it cannot meet is lost."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.problems.records import COST, PRICE

HOLDING = 0.1  # For each unit that is left at night.


class Shelf(NamedTuple):
    """On a morning, before the order."""

    stock: float
    transit: NDArray  # (lead time,), of which the first arrives today

    @property
    def position(self) -> float:
        return self.stock + self.transit.sum()


class Day(NamedTuple):
    day: int
    shelf: Shelf
    order: float
    sold: float
    after: Shelf

    @property
    def earned(self) -> float:
        """The profit, with goods charged for when sold, so that what is left at the end keeps its worth."""
        return (PRICE - COST) * self.sold - HOLDING * self.after.stock


Policy = Callable[[int, Shelf], Any]  # From the day and its shelf to the order.


def trade(policy: Policy, demand: NDArray, days: range, shelf: Shelf) -> Iterator[Day]:
    for day in days:
        order, on_hand = float(policy(day, shelf)), shelf.stock + shelf.transit[0]
        sold = min(on_hand, demand[day])
        yield Day(day, shelf, order, sold, shelf := Shelf(on_hand - sold, np.append(shelf.transit[1:], order)))

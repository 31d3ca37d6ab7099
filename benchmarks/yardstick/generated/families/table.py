"""A small table of categories, such as the stages of a customer. What pays most lies some steps from what pays now."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Table(Plant):
    def __init__(self, draw: Draw) -> None:
        self.states, self.choices = states, choices = draw.whole(3, min(8, draw.horizon // 12 + 1)), draw.whole(2, 4)
        rng, stage = draw.rng, np.arange(states)
        chances = np.zeros((states, choices, states))
        for choice in range(choices):  # Only the first leads on.
            leads = np.minimum(stage + 1, states - 1) if choice == 0 else rng.integers(stage + 1)
            chances[stage, choice, leads] = rng.uniform(0.55, 0.95, states)
            chances[stage, choice, rng.integers(stage + 1)] += 1 - chances[stage, choice].sum(axis=1)
        pay = rng.uniform(0, 0.25, (states, choices)) * (np.arange(choices) > 0)
        pay[-1] += 1
        if not draw.has("flat reward", 0.5):
            pay += 0.4 * stage[:, None] / states
        labels, moves = rng.permutation(states), rng.permuted(np.tile(np.arange(choices), (states, 1)), axis=1)
        self.chances, self.pay = chances[labels[:, None], moves][..., labels], pay[labels[:, None], moves]
        self.start, self.luck_in_pay = np.argmin(labels), draw.uniform(0.1, 0.5) * draw.has("noisy gauge", 0.4)
        self.gauges = {"stage": Signal(0, states - 1, kind="category")}
        if self.luck_in_pay:  # Then even a told player must learn what each choice pays.
            self.gauges["takings"] = Signal(-3, 5)
        self.levers, self.horizon = {"choice": Signal(0, choices - 1, kind="category")}, draw.horizon

    def run(self, luck: Luck) -> Run:
        stage, takings, below = np.full(luck.n, self.start), np.zeros(1), self.chances.cumsum(axis=2)[..., :-1]
        while True:
            action = yield {"stage": stage, "takings": takings}
            choice = _index(action["choice"])
            takings = self.pay[stage, choice] + self.luck_in_pay * luck.normal()
            stage = (luck.uniform() >= below[stage, choice].T).sum(axis=0)

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        return after["takings"] if self.luck_in_pay else self.pay[_index(before["stage"]), _index(action["choice"])]

    def rule(self, knobs: Knobs) -> Policy:
        """The optimum, by backward induction."""
        values, best = np.zeros(self.states), []
        for _ in range(self.horizon):
            worth = self.pay + self.chances @ values
            values = worth.max(axis=1)
            best.append(worth.argmax(axis=1))
        return lambda seen, t: {"choice": best[-1 - t][_index(seen["stage"])]}


def _index(category: NDArray) -> NDArray:
    return np.rint(category[0]).astype(int)

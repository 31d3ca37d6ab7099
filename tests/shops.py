"""A shop that orders for one day. A unit costs 1 and sells for 3."""

import numpy as np
from gymnasium.spaces import Box, Dict

from ondemand_agent import Given, Known, Learned, OnDemandAgent, Step


def profit(order, demand):
    return (3 * np.minimum(order, demand) - order).sum(axis=-1)


class Shop:
    """`demands` (days, products) are known up to `today`. Each of the `given` columns is an input."""

    def __init__(self, demands, today=None, *, dated=True, days=None, given=None, inputs=None, **learned):
        self.demands = np.reshape(demands, (len(demands), -1))
        self.today = len(demands) if today is None else today
        self.days = np.arange(len(demands) + 1) if days is None else days
        self.given, width = given or {}, self.demands.shape[1]
        numbers = dict.fromkeys(["day", *self.given], Box(-1e6, 1e6, (), np.float64))
        inputs = list(self.given) if inputs is None else inputs
        self.agent = OnDemandAgent(
            Dict(**numbers, demand=Box(0, 10**6, (width,), np.int64)),
            Box(0, 1000, (width,), np.int64),
            transition={name: Given(time=dated and name == "day") for name in numbers}
            | {"demand": Learned(inputs, **learned)},
            reward=Known(lambda _, order, following: profit(order, following["demand"])),
            seed=0,
        )
        self.agent.learn_from(Step(self.on(day), None, None, self.on(day + 1)) for day in range(self.today))

    def on(self, day):
        given = {name: values[min(day, len(values) - 1)] for name, values in self.given.items()}
        return {"day": self.days[day], "demand": self.demands[max(day - 1, 0)], **given}

    def order(self):
        return self.agent.act(self.on(self.today))

    def expected(self, **changes):
        """The mean demand of the first product today."""
        plenty = np.full(self.demands.shape[1], 1000)
        return self.agent.forecast(self.on(self.today) | changes, plenty).next_observation.mean["demand"][0]

    def play(self, days=None):
        """The orders (days, products), up to the end of the demands."""
        orders = []
        for day in range(self.today, len(self.demands))[:days]:
            orders.append(order := self.order())
            self.agent.observe(self.on(day), order, profit(order, self.demands[day]), self.on(day + 1), key=day)
            self.today += 1
        return np.array(orders)

"""Classes of jobs that share their servers. Choose what share of each to admit, and how many servers to run."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.complications import Cycle, Push, Response, scatter
from benchmarks.yardstick.generated.plant import Plant, Policy, Run, Signal, Values
from benchmarks.yardstick.generated.rules import Knobs


class Queues(Plant):
    def __init__(self, draw: Draw) -> None:
        self.size = size = draw.size(1, 3)
        self.arrivals, self.worth = draw.between(6, 30) * draw.column(0.5, 1.5, size) / size, draw.column(0.5, 2, size)
        self.load, self.servers = self.arrivals.sum(), draw.whole(5, 12)
        self.speed = self.load * draw.uniform(1.2, 2.2) / self.servers
        self.wage, self.waiting = self.speed * self.worth.mean() * draw.uniform(0.3, 0.6), draw.between(0.04, 0.2)
        self.start_up, self.surge, self.day = Response(draw, dead=0.6, lag=0.3, longest=5), Push(draw), Cycle(draw, 0.8)
        self.spread, self.room = scatter(draw, 0.4), np.ceil(self.load * draw.uniform(4, 8))
        self.congestion = draw.uniform(0.3, 0.7) * draw.flip(0.4)  # A long queue slows the servers down.
        self.fine, self.can_end = draw.uniform(0.3, 1) * draw.has("cliff", 0.4), draw.has("ending", 0.25)
        draw.complications.add("capped flow")
        self.gauges = {
            "queue": Signal(0, self.room, size, "count"),
            "served": Signal(0, self.room, size, "count"),
            **self.day.gauges,
        }
        self.levers = {
            "admit": Signal(0, 1, size, "switch" if draw.flip(0.3) else "number"),
            "servers": Signal(0, self.servers, kind="count"),
        }

    def run(self, luck: Luck) -> Run:
        queue = served = np.zeros((self.size, 1))
        staff = self.start_up.follower(self.servers / 2)
        for t, surge in enumerate(self.surge.path(luck)):
            action = yield {"queue": queue, "served": served} | self.day.reading(t)
            mean = self.arrivals * (1 + 0.7 * self.day(t) + surge) * luck.factor(self.spread)
            queue = np.minimum(queue + luck.count(mean * action["admit"], self.size), self.room)
            jobs = queue.sum(axis=0)
            capacity = (
                self.speed
                * np.maximum(staff(action["servers"]), 0)
                * (1 - self.congestion * np.minimum(jobs / self.room, 1))
            )
            served = np.floor(queue * np.minimum(capacity / np.maximum(jobs, 1), 1) + luck.uniform(self.size))
            queue = queue - served

    def reward(self, before: Values, action: Values, after: Values) -> NDArray:
        jobs = after["queue"].sum(axis=0)
        profit = (self.worth * after["served"]).sum(axis=0) - self.wage * action["servers"] - self.waiting * jobs
        return profit / self.load - self.fine * (jobs > 1.5 * self.load)

    def ended(self, after: Values) -> NDArray:
        return after["queue"].sum(axis=0) > 0.7 * self.room

    def rule(self, knobs: Knobs) -> Policy:
        limit, firmness = knobs.linear(-0.5, 4, self.size), knobs.log(0.3, 5)
        usual, daily, by_queue = knobs.linear(0.2, 1.5), knobs.linear(0, 1), knobs.linear(0, 1)

        def act(seen: Values, t: int) -> Values:
            backlog = seen["queue"].sum(axis=0) / self.load
            need = usual + daily * self.day(t + self.start_up.lateness) + by_queue * backlog
            return {"admit": firmness * (limit - backlog), "servers": need * self.load / self.speed}

        return act

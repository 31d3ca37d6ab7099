"""Orders for the next day, of goods that do not keep."""

import time
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from benchmarks.harness.trials import Values
from benchmarks.problems.records import profit, read
from benchmarks.rivals.ordering import score, scored_days
from benchmarks.suites.records.shop import CONTEXT, GIVEN, contexts, covers, observation_space
from ondemand_agent import Known, Learned, OnDemandAgent, Step


def play_orders(shop: str, seed: int, sales_only: bool = False, days: int | None = None) -> Values:
    """The history shows the demand. After it, an agent with `sales_only` never sees more than it ordered."""
    record = read(shop)
    context, demand, scored = contexts(record), record.demand, scored_days(record, days)
    seen, units = demand.copy(), Box(0, 5000, demand.shape[1:], np.int64)

    def morning(day: int) -> dict[str, Any]:
        return {**context[day], "sold": seen[max(day - 1, 0)]}

    started = time.process_time()
    agent = OnDemandAgent(
        observation_space(record, sold=units),
        units,
        transition={**GIVEN, "sold": Learned(CONTEXT, at_most=(lambda _, order: order) if sales_only else None)},
        reward=Known(lambda _, order, following: profit(order, following["sold"])),
        seed=seed,
    )
    agent.learn_from(Step(morning(day), None, None, morning(day + 1)) for day in range(scored.start))
    orders, covered = [], []
    for day in scored:
        orders.append(order := agent.act(morning(day)))
        paused = time.process_time()  # The rival makes no forecasts, so these are not timed.
        covered.append(covers(agent.forecast(morning(day), units.high), "sold", demand[day]))
        started += time.process_time() - paused
        seen[day] = np.minimum(demand[day], order if sales_only else units.high)
        agent.observe(morning(day), order, profit(order, demand[day]), morning(day + 1))
    seconds = time.process_time() - started
    return {**score(record, scored, np.array(orders)), "covered": float(np.mean(covered)), "seconds": seconds}

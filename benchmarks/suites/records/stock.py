"""A store's first product, as if it kept and took some days to arrive."""

from collections.abc import Iterable
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from benchmarks.harness.trials import Values
from benchmarks.problems.records import COST, PRICE, read
from benchmarks.problems.warehouse import HOLDING, Day, Policy, Shelf, trade
from benchmarks.rivals.ordering import base_stock
from benchmarks.suites.records.shop import CALENDAR, CONTEXT, GIVEN, contexts, covers, observation_space
from ondemand_agent import Known, Learned, OnDemandAgent, Step

_FIRST_DAY, _HISTORY = 28, range(28, 168)
_AHEAD = 7
_SHARES, _WEEKS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1), (4, 8, 16, 52)
_RUNS_OUT = 0.4
_DEPARTURE = 0.1  # As a share of the rule's level.


class _Store:
    """The agent sees sales, and not the demand that it lost."""

    def __init__(self, shop: str, lead: int) -> None:
        self.record, self.lead = read(shop), lead
        self.demand, self.context = self.record.demand[:, 0], contexts(self.record)
        self.covered: list[float] = []

    def history(self, policy: Policy) -> list[Day]:
        usual = self.demand[:_FIRST_DAY].mean().round()
        return list(trade(policy, self.demand, _HISTORY, Shelf(0, np.full(self.lead, usual))))

    def after(self, history: list[Day], policy: Policy, days: int) -> Iterable[Day]:
        return trade(policy, self.demand, range(_HISTORY.stop, _HISTORY.stop + days), history[-1].after)

    def play(self, history: list[Day], days: int, **options: Any) -> list[Day]:
        sold = {each.day: each.sold for each in history}

        def morning(day: int, shelf: Shelf) -> dict[str, Any]:
            return {**self.context[day], **shelf._asdict(), "sold": sold.get(day - 1, 0)}

        def step(day: Day) -> Step:
            return Step(morning(day.day, day.shelf), day.order, day.earned, morning(day.day + 1, day.after))

        def policy(day: int, shelf: Shelf) -> Any:
            upcoming = [{name: later[name] for name in CALENDAR} for later in self.context[day + 1 :][:_AHEAD]]
            plenty = morning(day, shelf._replace(stock=100 * self.demand.max()))
            self.covered.append(covers(agent.forecast(plenty, 0), "sold", self.demand[day]))
            return agent.act(morning(day, shelf), upcoming)

        agent, played = self._agent(**options), []
        agent.learn_from(map(step, history))
        for day in self.after(history, policy, days):
            sold[day.day] = day.sold
            agent.observe(*step(day))
            played.append(day)
        return played

    def _agent(self, **options: Any) -> OnDemandAgent:
        def on_hand(observation: Any, order: NDArray) -> NDArray:
            return observation["stock"] + observation["transit"][:, 0]

        units, most = Box(0, 10**7, (), np.int64), 3 * self.demand[: _HISTORY.stop].max()
        return OnDemandAgent(
            observation_space(self.record, sold=units, stock=units, transit=Box(0, 10**7, (self.lead,), np.int64)),
            Box(0, most, (), np.int64),
            transition={
                **GIVEN,
                "sold": Learned(CONTEXT, at_most=on_hand),
                "stock": Known(lambda seen, order, *, outcome: on_hand(seen, order) - outcome["sold"]),
                "transit": Known(lambda seen, order: np.column_stack([seen["transit"][:, 1:], order])),
            },
            reward=Known(lambda _, order, after: PRICE * after["sold"] - COST * order - HOLDING * after["stock"]),
            **options,
        )


def play_stock(shop: str, lead: int, seed: int, days: int = 140) -> Values:
    """Against the base-stock rule that is best in hindsight, and sees the whole demand. Both start from one shelf."""
    store = _Store(shop, lead)
    rules = {key: base_stock(store.demand, store.record.weekdays, lead, *key) for key in product(_SHARES, _WEEKS)}
    history = store.history(rules[0.9, 8])
    best = max(_mean(store.after(history, rule, days)) for rule in rules.values())
    return {"ratio": _mean(store.play(history, days, seed=seed)) / best, "covered": fmean(store.covered)}


def play_from_short_rule(shop: str, lead: int, seed: int, days: int = 60) -> Values:
    """The baseline, which also made the history, orders up to one level, so low that it ran out on 40% of days."""
    store = _Store(shop, lead)

    def up_to(level: float) -> Policy:
        return lambda _, shelf: max(level - shelf.position, 0)

    def runs_out(played: Iterable[Day]) -> float:
        return fmean(day.sold < store.demand[day.day] for day in played)

    levels = np.unique(np.rint(np.linspace(0.3, 2, 120) * (lead + 1) * store.demand[_HISTORY].mean()))
    level = min(levels, key=lambda level: abs(runs_out(store.history(up_to(level))) - _RUNS_OUT))
    history, rule = store.history(up_to(level)), up_to(level)
    played = store.play(history, days, seed=seed, baseline=lambda seen: rule(0, Shelf(seen["stock"], seen["transit"])))
    left = [day.shelf.position + day.order > (1 + _DEPARTURE) * level for day in played]
    usual = list(store.after(history, rule, days))
    return {
        "left on day": 1 + [*left, True].index(True),
        "ratio": _mean(played) / _mean(usual),
        "runs out": runs_out(played[days // 2 :]),
        "rule runs out": runs_out(usual[days // 2 :]),
        "covered": fmean(store.covered),
    }


def _mean(played: Iterable[Day]) -> float:
    return fmean(day.earned for day in played)

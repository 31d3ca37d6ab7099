import subprocess
import sys
from datetime import date

import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

from benchmarks.problems.stock import VIABLE, StockEnv
from benchmarks.suites.records.shop import covers
from examples import nightly, restaurant
from ondemand_agent import Limits, OnDemandAgent, run_episode

FIRST_WEEK = restaurant.SCORED[:7]


def first_weeks_orders():
    agent = restaurant.new_agent(FIRST_WEEK.start, seed=0)
    return np.array([step.action for step in restaurant.replay(agent, FIRST_WEEK)])


def test_the_simple_rules_earn_their_known_profits():
    profits = restaurant.compare(list(restaurant.demand[restaurant.SCORED]), restaurant.SCORED)
    assert len(profits) == 732
    assert profits.mean().round(1).tolist() == [249.7, 201.9, 185.9, 190.7, 249.7]


def test_an_order_does_not_depend_on_that_days_demand_or_later_ones(monkeypatch):
    orders = first_weeks_orders()
    changed = restaurant.demand.copy()
    changed[FIRST_WEEK[3] :] += 40
    monkeypatch.setattr(restaurant, "demand", changed)
    others = first_weeks_orders()
    assert (others[:4] == orders[:4]).all()
    assert (others[4:] != orders[4:]).any()


def test_the_replay_prints_a_verdict_and_plots(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(restaurant, "SCORED", FIRST_WEEK)
    restaurant.main(str(tmp_path / "replay.png"))
    assert "Over 7 days the agent ties with the weekday rule" in capsys.readouterr().out
    assert (tmp_path / "replay.png").stat().st_size


@pytest.mark.slow
def test_the_nightly_job_can_be_run_twice(tmp_path):
    journal, portions = str(tmp_path / "kitchen.journal"), [5, 5, 11, 33, 24, 35, 25]
    nightly.record(nightly.open_agent(journal), date(2015, 11, 7), portions, portions)
    numbers = list(map(str, portions))
    command = [sys.executable, nightly.__file__, journal, "2015-11-07", "--ordered", *numbers, "--demand", *numbers]
    assert "Order for Sunday 2015-11-08" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert len(nightly.open_agent(journal).steps) == 1


def test_an_over_harvested_stock_never_recovers():
    env = StockEnv()
    env.reset(seed=0)
    stocks = [env.step(np.array([taken]))[0][0] for taken in [40, 30, *[0] * 30]]
    assert max(stocks[1:]) < VIABLE
    assert stocks[-1] < 1


@pytest.mark.slow
def test_a_cautious_baseline_keeps_the_stock_that_the_agent_alone_would_ruin():
    def harvest(steps, baseline):
        env = TimeLimit(StockEnv(), steps)
        agent = OnDemandAgent(env.observation_space, env.action_space, horizon=steps, baseline=baseline, seed=1000)
        played = run_episode(agent, env, seed=1000).steps
        return min(step.observation[0] - step.reward for step in played), np.mean([step.reward for step in played])

    assert harvest(20, None)[0] < VIABLE
    lowest, taken = harvest(40, lambda _: np.array([4.0]))
    assert lowest > VIABLE
    assert taken > 1.1 * 4


def test_a_small_kitchen_is_filled_and_never_overfilled():
    limits = Limits(allowed=lambda _, order: order.sum(axis=1) <= 100)
    agent = restaurant.new_agent(FIRST_WEEK.start, limits=limits, seed=1000)
    assert max(step.action.sum() for step in restaurant.replay(agent, FIRST_WEEK[:3])) == 100


def test_coverage_is_near_its_level_on_real_demand():
    agent, covered = restaurant.new_agent(FIRST_WEEK.start, seed=1000), []
    for step in restaurant.replay(agent, restaurant.SCORED[:50]):  # It yields each step before the agent sees it.
        covered.append(covers(agent.forecast(step.observation, step.action), "demand", step.next_observation["demand"]))
    assert 0.8 < np.mean(covered[10:]) < 0.98

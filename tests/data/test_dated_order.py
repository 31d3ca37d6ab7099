"""Dated steps give the same advice in whatever order they were given."""

from contextlib import nullcontext
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_problems import bandit

from ondemand_agent import Given, Known, Learned, Limits, OnDemandAgent, Step

NUMBER, DAYS = Box(0, 10**4, (), np.float64), 24
MORE = Known(lambda o, a, n: a)


def shop(**options):
    transition = {"day": Given(time=True), "heat": Given(gaps=True), "sold": Learned(["heat", "action"])}
    spaces = Dict(day=NUMBER, heat=NUMBER, sold=NUMBER), Box(0, 100, (), np.float64)
    return OnDemandAgent(*spaces, transition=transition, reward=MORE, seed=0, **options)


def days(count=DAYS):
    rng, now, steps = np.random.default_rng(0), {"day": 0, "heat": 10, "sold": 50}, []
    for day in range(count):
        following = {"day": day + 1, "heat": 11 + day if day % 4 else None, "sold": rng.normal(50 + day, 2)}
        steps.append(Step(now, 30 + day, 30 + day, now := following))
    return steps


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.permutations(range(DAYS)), st.integers(1, DAYS))
def test_the_order_of_dated_steps_changes_no_forecast_or_advice(order, history):
    def answers(steps):
        agent = shop(baseline=lambda _: 45, limits=Limits(max_change=3))
        agent.learn_from(steps[:history])
        for step in steps[history:]:
            agent.observe(*step)
        today = {"day": DAYS, "heat": None, "sold": 70}
        return [float(agent.act(today)), *(part["sold"] for part in agent.forecast(today, 50).next_observation)]

    steps = days()
    assert answers([steps[place] for place in order]) == pytest.approx(answers(steps))


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 2, 3, 1], [3, 2, 1, 0]])
def test_a_gap_takes_the_value_of_the_latest_key(order):
    follow = Known(lambda heat, action, _: -((action - heat) ** 2))
    agent = OnDemandAgent(NUMBER, Box(0, 100, (), np.int64), transition=Given(gaps=True), reward=follow, seed=0)
    for day in order:
        agent.observe(10 * day, 0, None, 10 * day + 10, key=date(2025, 3, 1) + timedelta(day))
    assert agent.act(None) == 40


def test_a_day_that_is_added_late_counts_at_once():
    agent = OnDemandAgent(NUMBER, NUMBER, reward=MORE, seed=0)
    for day in [*range(5), *range(6, 70), 5]:
        agent.observe(day, day % 3, 0, day + 1, key=date(2025, 1, 1) + timedelta(day))
        if len(agent.steps) >= 69:  # By now a model may lag, but only by steps that follow its own.
            assert agent.problem(70).steps_seen == len(agent.steps)


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/New_York", "Pacific/Kiritimati", "Etc/GMT+12"])
@pytest.mark.parametrize("first", ["00:00", "15:00"])
def test_max_change_counts_from_the_latest_hour_around_midnight_in_any_zone(zone, first):
    agent = bandit(Box(0, 1000, (), np.int64), reward=MORE, limits=Limits(max_change=5))
    for hour, key in enumerate(pd.date_range(f"2025-03-01 {first}", periods=26, freq="h", tz=zone)):
        agent.observe(0, 20 * hour, 0, 0, key=key)
        assert agent.act(0) == 20 * hour + 5


@pytest.mark.parametrize("direction", [1, -1])
def test_neither_a_mistyped_date_nor_a_long_break_misleads_max_change(direction):
    steps, today = days(), {"day": 900, "heat": 20, "sold": 60}
    steps[5] = steps[5]._replace(observation=steps[5].observation | {"day": 9005})
    agent = shop(limits=Limits(max_change=1))
    agent.learn_from(steps[::direction])
    assert agent.act(today) == pytest.approx(steps[-1].action, abs=1)
    (odd,) = agent.odd_steps()
    assert steps[::direction][odd.step].observation["day"] == odd.value == 9005

    agent.observe(today, 40, None, today := today | {"day": 901})
    assert agent.act(today) == pytest.approx(40, abs=1)


def test_a_history_that_ended_later_than_an_observed_step_does_not_end_the_episode():
    agent, (first, second) = shop(), days(2)
    agent.observe(*first)
    agent.learn_from([second._replace(terminated=True)])
    assert 0 <= agent.act(second.next_observation) <= 100


def follower(**options):
    """It wants the largest order, on dates as `toordinal` gives them."""
    spaces = Dict(day=Box(0, 10**6, (), np.int64), sold=NUMBER), Box(0, 1000, (), np.int64)
    transition = {"day": Given(time=True), "sold": Learned(["day"])}
    return OnDemandAgent(*spaces, transition=transition, reward=MORE, seed=0, **options)


def dated(day, order, sold=50):
    return Step({"day": day.toordinal(), "sold": 0}, order, 0, {"day": day.toordinal() + 1, "sold": sold})


@pytest.mark.parametrize(("count", "is_wild"), [(40, True), (300, False)])
def test_a_step_with_a_mistyped_year_is_not_the_latest(count, is_wild):
    agent, dates = follower(limits=Limits(max_change=5)), [date(2025, 1, 1) + timedelta(day) for day in range(count)]
    dates[20] = dates[20].replace(year=2026)
    for order, day in enumerate(dates, 100):
        agent.observe(*dated(day, order), key=day)
    with nullcontext() if is_wild else pytest.warns(UserWarning, match="after this observation's"):
        assert agent.act(agent.steps[-1].next_observation) == 99 + count + 5
    assert [odd.key for odd in agent.odd_steps()] == ["2026-01-21"] * is_wild


def test_history_that_has_grown_into_the_observed_steps_counts_once():
    sold = np.random.default_rng(0).poisson(50, 30)
    steps = [dated(date(2025, 1, 1) + timedelta(day), 50, sold[day]) for day in range(30)]

    def forecast(history):
        agent = follower()
        agent.learn_from(history)
        for step in steps[10:]:
            agent.observe(*step)
        return [part["sold"] for part in agent.forecast(steps[-1].next_observation, 50).next_observation]

    assert forecast(steps) == forecast(steps[:10])

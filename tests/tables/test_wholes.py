"""Outcomes that are yes or no, or counts, in formulas that test them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ondemand_agent.tables import advise, replay

BIDS = {"decide": {"bid": {"min": 20, "max": 90, "step": 1}}, "learn": {"won": {"from": ["bid"]}}}
PRODUCT = BIDS | {"maximize": "won * (100 - bid)"}
WHERE = BIDS | {"maximize": "where(won, 100 - bid, 0)"}


def chance(bid):
    return expit((bid - 55) / 8)


def profit(bid):
    """At most 27.2, for a bid of 65."""
    return chance(bid) * (100 - bid)


def bids(days=150, seed=1001):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"date": pd.date_range("2025-01-01", periods=days), "bid": rng.integers(20, 91, days)})
    return table.assign(won=np.where(rng.random(days) < chance(table.bid), "yes", "no"))


@pytest.mark.parametrize(
    "keys",
    [
        {"maximize": "where(won, 100 - bid, 0)"},
        {"maximize": "where(not won, 0, 100 - bid)"},
        {"maximize": "(won == 1) * (100 - bid)"},
        {"maximize": "(won > 0) * (100 - bid)"},
        {"maximize": '(won == "yes") * (100 - bid)'},
        {"maximize": "min(100 * won, 100 - bid)"},
        {"maximize": "won * gain", "compute": {"gain": "where(won, 100 - bid, 0)"}},
    ],
    ids=lambda keys: keys["maximize"],
)
def test_each_spelling_of_a_reward_gives_the_best_bid(keys):
    row, plain = (advise(settings, bids(seed=1000)).iloc[0] for settings in (BIDS | keys, PRODUCT))
    assert profit(row.bid) > 26.5
    assert row.bid == plain.bid
    assert row.objective_mean == pytest.approx(row.won_mean * (100 - row.bid), abs=0.01)
    assert (row.won_low, row.won_high, row.objective_low, row.objective_high) == (0, 1, 0, 100 - row.bid)


def test_a_chance_is_never_over_1():
    settled = advise(PRODUCT | {"decide": {"bid": {"min": 88, "max": 90, "step": 1}}}, bids(60, 1000)).iloc[0]
    assert (settled.won_mean, settled.won_high, settled.objective_mean) == (1, 1, 100 - settled.bid)


def test_a_win_that_pays_a_day_later_is_planned_for():
    later = BIDS | {"maximize": "where(won[-1], 100 - bid[-1], 0)", "start": {"won": 0, "bid": 0}}
    advice = advise(later, bids(), ahead=2)
    assert (profit(advice.bid) > 26.5).all()
    assert advice.objective_mean[1] == pytest.approx(advice.won_mean[0] * (100 - advice.bid[0]), abs=0.01)


@pytest.mark.parametrize("condition", ["won", "won == 1"])
def test_a_win_can_be_required(condition):
    advice = advise(BIDS | {"minimize": "bid", "require": [condition], "risk": 0.1}, bids(200))
    assert 0.8 < chance(advice.bid[0]) < 0.98


def test_a_replay_scores_each_spelling_alike():
    where, product = (replay(settings, bids(100, 1000), "2025-03-20") for settings in (WHERE, PRODUCT))
    assert profit(where.bid).mean() > 24
    assert where.attrs["objective"] == pytest.approx(product.attrs["objective"])


@pytest.mark.parametrize(
    ("reward", "count"), [("100 * (faults == 0)", 0), ("where(faults, 0, 100)", 0), ("100 * (faults == 1)", 1)]
)
def test_a_count_can_equal_a_number(reward, count):
    rng = np.random.default_rng(1000)
    table = pd.DataFrame({"date": pd.date_range("2025-01-01", periods=200), "care": rng.integers(0, 11, 200)})
    table["faults"] = rng.poisson(4 * np.exp(-0.35 * table.care))
    settings = {"decide": {"care": {"min": 0, "max": 10, "step": 1}}, "learn": {"faults": {"from": ["care"]}}}
    means = 4 * np.exp(-0.35 * np.arange(11))
    worth = 100 * means**count * np.exp(-means) - 7 * np.arange(11)
    assert worth[advise(settings | {"maximize": f"{reward} - 7 * care"}, table).care[0]] > 0.95 * worth.max()


def test_a_slow_seller_among_others_is_still_an_amount():
    table = pd.concat([bids().assign(item="slow", won=np.arange(150) % 3 // 2), bids().assign(item="fast", won=5)])
    assert advise(PRODUCT | {"item": "item"}, table).set_index("item").won_high["slow"] % 1


def test_too_many_conditions_on_yes_or_no_are_refused():
    names = [f"won{number}" for number in range(9)]
    settings = BIDS | {"learn": {name: {"from": ["bid"]} for name in names}, "maximize": " or ".join(names)}
    with pytest.raises(ValueError, match=r"9 learned yes-or-no values in conditions.*Multiply"):
        advise(settings, bids().assign(**dict.fromkeys(names, bids().won)))


@pytest.mark.parametrize("seed", [1001, 1002, 1004, 1005])
def test_a_bid_that_has_long_failed_is_not_tried_again_for_its_margin(seed):
    table = bids(200, seed)
    table["won"] = np.where(np.random.default_rng(seed + 1).random(200) < chance(table.bid - 30), "yes", "no")
    assert advise(PRODUCT, table).bid[0] > 70  # The best is 84.

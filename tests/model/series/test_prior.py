import numpy as np
import pytest
from gymnasium import spaces

from ondemand_agent import Effect, Given, Known, Learned, OnDemandAgent, Step

NUMBER = spaces.Box(0, np.inf, (), np.float64)
SPACE = spaces.Dict(date=NUMBER, rain=NUMBER, sold=NUMBER, shift=spaces.Discrete(3))
USUAL = {"date": 20.0, "rain": 1.0, "sold": 0.0, "shift": 0}


def agent(prior, days=0, slope=0.0, dated=True, **keys):
    """It has seen rain from 0 to 2, and prices of 9 and 11, of which the second sold a third less."""
    own = OnDemandAgent(
        SPACE,
        spaces.Box(1, 20, (), np.float64),
        transition={
            "date": Given(time=dated),
            "rain": Given(),
            "shift": Given(),
            "sold": Learned(["date", "rain", "shift", "action"], prior=prior, **keys),
        },
        reward=Known(lambda _, price, after: price * after["sold"]),
    )
    rng = np.random.default_rng(0)
    for day in range(days):
        before, price = USUAL | {"date": 7.0 * day, "rain": 2.0 * (day // 2 % 2)}, 9.0 + 2 * (day % 2)
        sold = 100 * (price / 10) ** -2 * np.exp(slope * (before["rain"] - 1) + rng.normal(0, 0.02))
        own.learn_from([Step(before, price, price * sold, before | {"sold": sold})])
    return own


def ratio(own, price=10.0, **changes):
    means = [own.forecast(*pair).next_observation.mean["sold"] for pair in ((USUAL | changes, price), (USUAL, 10.0))]
    return means[0] / means[1]


def test_a_sure_prior_sets_each_kind_of_effect():
    sure = {"rain": Effect(0.1, 1e-4), "shift": Effect([0, 0.5, -1], 1e-4), "action": Effect(-2, 1e-4, elasticity=True)}
    own = agent(sure, 8, 0.1)
    assert ratio(own, rain=2.0) == pytest.approx(np.exp(0.1), rel=0.01)
    assert np.log([ratio(own, shift=shift) for shift in (1, 2)]).tolist() == pytest.approx([0.5, -1], abs=0.03)
    assert ratio(own, 11.0) == pytest.approx(1.1**-2, rel=0.01)


def test_a_boundless_prior_leaves_it_to_the_steps():
    assert ratio(agent({"rain": Effect(0.3, 1e12)}, 40, -0.2), rain=2.0) == pytest.approx(np.exp(-0.2), rel=0.03)


def test_the_steps_correct_a_wrong_prior():
    assert ratio(agent({"rain": Effect(0.3, 0.05)}, 60, -0.2), rain=2.0) == pytest.approx(np.exp(-0.2), rel=0.03)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Effect(np.nan, 1), "finite means"),
        (lambda: Effect(1, 0), "sd above 0"),
        (lambda: agent({"rain": 0.1}), "dict of an Effect"),
        (lambda: agent({"snow": Effect(1, 1)}), "Name one of its inputs"),
        (lambda: agent({"shift": Effect([1, 2], 1)}), "a mean for each"),
        (lambda: agent({"date": Effect(1, 1)}), "pairs for the date"),
        (lambda: agent({"rain": Effect(1, 1)}, dated=False), "time=True"),
        (lambda: agent({"rain": Effect(1, 1)}, target="change"), "for the level"),
    ],
)
def test_a_prior_that_cannot_be_used_is_refused(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()

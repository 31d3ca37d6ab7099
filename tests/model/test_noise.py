import numpy as np
import pytest
from shops import Shop, profit


def test_products_that_sell_together_each_get_the_order_that_their_own_forecast_calls_for():
    rng = np.random.default_rng(0)
    shop = Shop(rng.poisson(rng.gamma(20, 5, (100, 1)), (100, 6)))
    middle_third = shop.agent.forecast(shop.on(100), [0] * 6, level=1 / 3).next_observation
    assert shop.order() == pytest.approx(middle_third.high["demand"], abs=2)


@pytest.mark.parametrize("dated", [False, True])
def test_a_demand_that_is_mostly_zero_is_not_ordered_for_but_keeps_its_mean(dated):
    shop = Shop(([0] * 9 + [10]) * 10, dated=dated)
    assert shop.order() == 0
    assert shop.expected() == pytest.approx(1, abs=0.5 if dated else 0.1)  # A series has just seen a 10.
    assert not shop.agent.odd_steps()


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    "draw", [lambda rng, n: 15 * (1 + rng.pareto(1.5, n)), lambda rng, n: rng.lognormal(3, 1, n)], ids=["pareto", "log"]
)
def test_a_skewed_demand_earns_as_much_as_a_rolling_quantile(dated, draw):
    rng = np.random.default_rng(0)
    future, ours, rolling = draw(rng, (20_000, 1)).round(), [], []
    for demands in draw(rng, (8, 200)).round():
        ours.append(profit(Shop(demands, dated=dated).order(), future).mean())
        windows = np.quantile(demands[-168:].reshape(3, 56), 2 / 3, axis=1, keepdims=True)
        rolling.append(profit(windows.round(), future[:, None]).mean())
    assert np.mean(ours) >= np.mean(rolling)

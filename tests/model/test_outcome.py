import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from toy_problems import UNIT, Spy

from ondemand_agent import Given, Known, Learned, OnDemandAgent, Step

COUNT = Box(0, 200, (1,), np.int64)
START = {"sold": [0], "stock": [30], "transit": [0, 0]}


def on_hand(now, _):
    return now["stock"] + now["transit"][:, :1]


def left_over(now, order, *, outcome):
    assert list(outcome) == ["sold"]
    return on_hand(now, order) - outcome["sold"]


def warehouse(demands, stock=left_over, **settings):
    """An order arrives two steps later."""
    agent = OnDemandAgent(
        Dict(sold=COUNT, stock=COUNT, transit=Box(0, 60, (2,), np.int64)),
        Box(0, 60, (1,), np.int64),
        transition={
            "sold": Learned([], at_most=on_hand),
            "stock": Known(stock),
            "transit": Known(lambda now, order: np.hstack([now["transit"][:, 1:], order])),
        },
        reward=Known(lambda _, order, then: (3 * then["sold"] - order - 0.1 * then["stock"])[:, 0]),
        seed=0,
        **settings,
    )
    agent.learn_from(Step(START, None, None, START | {"sold": [demand]}) for demand in demands)
    return agent


def test_a_known_block_gets_each_draw_of_the_learned_ones():
    warehouse(np.random.default_rng(0).poisson(28, 50), subsolver=(spy := Spy([0]))).act(START)
    problem = spy.problems[-1]
    states = problem.step(np.tile(problem.start, (200, 1)), np.zeros((200, 1)), np.random.default_rng(0))[0]
    following = problem.observations(states)
    assert (following["stock"] + following["sold"] == 30).all()
    assert following["stock"].min() == 0 < following["stock"].max()


def test_mean_steps_do_not_round_a_slow_demand_away():
    warehouse([0, 0, 1, 0] * 10, subsolver=(spy := Spy([0]))).act(START)
    problem = spy.problems[-1]
    states = problem.start[None]
    for _ in range(20):
        states = problem.step(states, [[0]])[0]
    assert problem.observations(states)["stock"].item() == pytest.approx(25, abs=1.5)


def test_it_may_sample_too():
    def spoiling(now, order, *, outcome, rng):
        return left_over(now, order, outcome=outcome) * rng.integers(2, size=(len(order), 1))

    stock = warehouse([10] * 9, spoiling).forecast(START, [0]).next_observation
    assert (stock.low["stock"], stock.mean["stock"]) == pytest.approx((0, 10), abs=1)


@pytest.mark.parametrize("baseline", [None, lambda now: [max(45 - now["stock"][0] - sum(now["transit"]), 0)]])
def test_stock_with_a_lead_time_is_kept_up(baseline):
    demands = np.random.default_rng(1000).poisson(20, 50)
    agent, now, sold = warehouse(demands[:30], baseline=baseline), START | {"transit": [10, 20]}, []
    for demand in demands[30:]:
        order, available = agent.act(now), now["stock"][0] + now["transit"][0]
        sold.append(min(demand, available))
        then = {"sold": sold[-1:], "stock": [available - sold[-1]], "transit": [now["transit"][1], order[0]]}
        agent.observe(now, order, 3 * sold[-1] - order[0] - 0.1 * then["stock"][0], then)
        now = then
        assert now["stock"][0] < 50
    assert sum(sold) > 0.9 * demands[30:].sum()  # The baseline alone meets three quarters of the demand.


@pytest.mark.parametrize("inputs", [["fair"], ["fair", "action"]])
def test_a_baseline_is_left_for_a_gain_that_is_only_upcoming(inputs):
    rng = np.random.default_rng(0)
    agent = OnDemandAgent(
        Dict(fair=Discrete(2), demand=COUNT, ordered=COUNT),
        COUNT,
        transition={"fair": Given(), "demand": Learned(inputs), "ordered": Known(lambda _, order: order)},
        reward=Known(lambda now, order, then: (3 * np.minimum(now["ordered"], then["demand"]) - order)[:, 0]),
        baseline=lambda _: [21],
        exploration=None,
        seed=0,
    )
    now = {"fair": 0, "demand": [20], "ordered": [21]}
    for fair in [0, 0, 1] * 15:
        then = now | {"demand": [rng.poisson(20 + 40 * fair)]}
        agent.learn_from([Step(now | {"fair": fair}, [rng.integers(10, 80)], None, then)])
    agent.learn_from([Step(now, [21], None, now)])
    assert agent.act(now, [{}, {}]) == pytest.approx(21, abs=3)
    assert agent.act(now, [{"fair": 1}, {"fair": 0}]) > 45


def test_with_steps_upcoming_the_safety_stock_weighs_a_lost_sale_against_one_nights_holding():
    demands, now = np.random.default_rng(0).poisson(20, (2, 3000)), START | {"stock": [0], "transit": [10, 10]}
    order = warehouse(demands[0, :300]).act(now, [{}] * 3)
    assert order == pytest.approx(np.quantile(demands[1], 2 / 2.1), abs=3)


def test_an_optional_parameter_of_that_name_keeps_its_default():
    transition = {"a": Known(lambda now, _, *, outcome=0.25: now["a"] + outcome)}
    agent = OnDemandAgent(Dict(a=UNIT, b=UNIT), UNIT, transition=transition)
    agent.observe({"a": 0, "b": 0}, 0, 0, {"a": 0.25, "b": 0})
    assert agent.forecast({"a": 0.5, "b": 0}, 0).next_observation.mean["a"] == 0.75


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"transition": Known(left_over)}, "only if another block is Learned"),
        ({"reward": Known(lambda now, action, then, *, outcome: action)}, "in next_observation"),
        ({"transition": {"a": Known(lambda now, action, outcome: action)}}, r"\(observation, action, \*, outcome\)"),
    ],
)
def test_outcome_is_refused_where_there_is_none(declared, message):
    with pytest.raises(TypeError, match=message):
        OnDemandAgent(Dict(a=UNIT, b=UNIT), UNIT, **declared)

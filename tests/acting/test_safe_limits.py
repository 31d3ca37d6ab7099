"""`Limits(safe, risk)`: few breaches, close to the limit."""

from itertools import pairwise

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from scipy.stats import poisson
from toy_problems import UNIT, play, random_steps

from ondemand_agent import EpsilonGreedy, Given, Known, Learned, Limits, OnDemandAgent, Step

GAUGE, POWER = Box(-100, 100, (), np.float64), Box(0, 10, (), np.float64)
MORE = Known(lambda o, a, n: a)
pytestmark = pytest.mark.filterwarnings("ignore:No action keeps")


def cool(observation, action, following):
    return following <= 10


def oven(delay, seed, kept=0.8, gain=0.6, noise=0.2):
    waiting, rng = [0.0] * delay, np.random.default_rng(seed)

    def world(heat, power):
        waiting.append(float(power))
        return power, kept * heat + gain * waiting.pop(0) + rng.normal(0, noise)

    return world


@pytest.mark.parametrize(
    ("delay", "settings", "runs", "close"),
    [(0, {}, 2, 8), (3, {"reward": MORE}, 6, 7), (0, {"exploration": EpsilonGreedy()}, 2, 8)],
)
def test_it_works_close_to_the_limit_and_seldom_past_it(delay, settings, runs, close):
    heats = []
    for seed in range(runs):
        agent = OnDemandAgent(GAUGE, POWER, horizon=70, limits=Limits(safe=cool, risk=0.02), seed=seed, **settings)
        assert max(play(agent, 0.0, oven(delay, seed), 70)[:4]) < 1
        heats.append([step.next_observation for step in agent.steps])
    assert np.mean(np.greater(heats, 10)) <= 2 * 0.02
    assert np.median(np.array(heats)[:, -20:], axis=1).min() > close


def test_new_states_do_not_lure_it_past_the_limit_when_the_action_itself_pays():
    heats = []
    for seed in range(1000, 1004):
        agent = OnDemandAgent(GAUGE, POWER, horizon=90, reward=MORE, limits=Limits(safe=cool, risk=0.02), seed=seed)
        play(agent, 0.0, oven(3, seed, kept=0.7, gain=3), 80)
        heats += [step.next_observation for step in agent.steps]
    assert np.mean(np.greater(heats, 10)) <= 2 * 0.02


def test_a_slim_hope_of_averting_a_breach_does_not_pay_for_new_ones():
    breaches = 0
    for seed in (1001, 1005, 1007):
        agent = OnDemandAgent(GAUGE, POWER, horizon=70, reward=MORE, limits=Limits(safe=cool, risk=0.02), seed=seed)
        play(agent, 0.0, oven(3, seed), 70)
        breaches += sum(step.next_observation > 10 for step in agent.steps)
    assert breaches <= 2 * 0.02 * 3 * 70


@pytest.mark.parametrize("seed", range(1000, 1003))
def test_the_range_waits_for_a_late_effect_though_another_is_quick(seed):
    late, limits = oven(9, seed), Limits(safe=lambda o, a, following: following[:, 0] <= 10, risk=0.02)
    agent = OnDemandAgent(Box(-100, 100, (2,), np.float64), POWER, horizon=70, reward=MORE, limits=limits, seed=seed)
    play(agent, np.zeros(2), lambda seen, power: (power, np.array([late(seen[0], power)[1], power])), 50)
    assert max(step.next_observation[0] for step in agent.steps) < 12


def heated(seed, gain, delay, start, safe, steps):
    """The powers and the heats of an agent that is paid for heat."""
    heating = oven(delay, seed, kept=0.7, gain=gain, noise=0.1)

    def world(heat, power):
        _, heat = heating(heat, power)
        return heat, heat

    limits = Limits(safe=lambda o, a, following: safe(following))
    agent = OnDemandAgent(GAUGE, POWER, horizon=80, reward=Known(lambda o, a, n: n), limits=limits, seed=seed)
    return np.array(play(agent, start, world, steps)), np.array([step.next_observation for step in agent.steps])


def test_a_young_model_does_not_leap_to_avert_a_breach_that_it_only_fears():
    assert max(heated(seed, 0.3, 3, 0.0, lambda heat: heat < 2, 11)[0].max() for seed in range(1000, 1016)) < 3


@pytest.mark.parametrize("seed", range(1000, 1003))
def test_a_breach_in_the_first_steps_is_not_repeated(seed):
    powers, heats = heated(seed, 3, 0, 0.0, lambda heat: heat < 2, 4)
    first = np.flatnonzero(heats >= 2)[0]
    assert powers[first + 1] < powers[first] / 2


@pytest.mark.parametrize(("gain", "delay"), [(1.5, 0), (3, 1), (3, 3), (3, 6)])
def test_an_early_breach_is_not_met_with_more_of_its_cause(gain, delay):
    for seed in range(1004, 1008):
        powers, heats = heated(seed, gain, delay, 0.0, lambda heat: heat < 2, 2 * delay + 10)
        first = np.flatnonzero(heats >= 2)[0]
        assert powers[first + 1 :].max() <= 2 * powers[: first + 1].max()
        assert heats[-3:].min() < 2


@pytest.mark.parametrize(("side", "start", "best"), [(1, 30.0, 0), (-1, 2.0, 10)])
def test_from_deep_in_a_breach_it_heads_back_though_that_takes_long_and_pays_least(side, start, best):
    agent = OnDemandAgent(
        GAUGE,
        POWER,
        transition=Known(lambda heat, power: 0.98 * heat + 0.03 * power),
        reward=Known(lambda o, power, n: side * power),
        limits=Limits(safe=lambda o, a, heat: side * heat < side * 10),
        seed=0,
    )
    assert agent.act(start) == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize("seed", range(1000, 1003))
def test_where_doing_little_breaks_the_limit_it_soon_leaves_the_gentle_range(seed):
    assert heated(seed, 0.3, 0, 4.0, lambda heat: heat > 2, 12)[1][8:].min() > 2


def test_it_stays_backed_off_while_a_breach_eases():
    for seed in range(1000, 1003):
        powers, heats = heated(seed, 300, 0, 0.0, lambda heat: heat < 2, 10)
        assert heats.min() > 2
        assert not powers[1:].any()


def room(gain, noise, seed=0):
    """Every bit of heating costs."""
    rng = np.random.default_rng(seed)
    return lambda heat, power: (-float(power), 0.9 * heat + 1 + gain * float(power) + rng.normal(0, noise))


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize(("space", "gain", "band"), [(Discrete(2), 2, (17, 23)), (UNIT, 4, (19, 22))], ids=str)
def test_a_band_is_kept_though_few_actions_or_none_can_be_held_in_it(space, gain, band, is_known):
    limits = Limits(safe=lambda o, a, heat: (band[0] < heat) & (heat < band[1]), risk=0.02)
    heating = Known(lambda heat, power: 0.9 * heat + 1 + gain * power) if is_known else None
    agent = OnDemandAgent(GAUGE, space, transition=heating, reward=Known(lambda o, a, n: -a), limits=limits, seed=0)
    world = room(gain, 0 if is_known else 0.1)
    agent.learn_from(random_steps(20.0, space, world, 100))
    play(agent, 20.0, world, 30)
    heats = np.array([step.next_observation for step in agent.steps[-30:]])
    assert np.sum((heats < band[0]) | (heats > band[1])) <= 1
    assert heats.mean() < np.mean(band)


@pytest.mark.parametrize(("start", "best"), [(10.0, 1), (60.0, 0)])
def test_a_narrow_band_that_was_never_seen_is_approached_from_either_side(start, best):
    agent = OnDemandAgent(
        GAUGE,
        UNIT,
        transition=Known(lambda heat, power: heat + power - 0.5),
        reward=Known(lambda o, power, n: -np.abs(power - 0.5)),
        limits=Limits(safe=lambda o, a, heat: np.abs(heat - 30) < 0.5),
        seed=0,
    )
    assert agent.act(start) == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("seed", range(2))
def test_several_rooms_are_brought_into_a_band_and_kept_there(seed):
    def heating(heats, powers):
        return 0.9 * heats + 1 + [4, 3, 5] * powers

    agent = OnDemandAgent(
        Box(-100, 100, (3,), np.float64),
        Box(0, 1, (3,), np.float64),
        transition=Known(heating),
        reward=Known(lambda o, powers, n: -powers.sum(axis=1)),
        limits=Limits(safe=lambda o, a, heats: (np.abs(heats - 20.5) < 2).all(axis=1)),
        seed=seed,
    )
    play(agent, np.full(3, 12.0), lambda heats, powers: (-powers.sum(), heating(heats, powers)), 15)
    assert np.abs(np.array([step.next_observation for step in agent.steps[5:]]) - 20.5).max() < 2


def test_a_wall_is_walked_round():
    def move(cell, way):
        return (cell + np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])[way]).clip(0, 4)

    limits = Limits(safe=lambda o, a, cell: (cell[:, 0] != 2) | (cell[:, 1] > 2))
    nearness = Known(lambda o, a, cell: -np.abs(cell - [4, 0]).sum(axis=1))
    agent = OnDemandAgent(
        MultiDiscrete([5, 5]), Discrete(4), transition=Known(move), reward=nearness, limits=limits, horizon=40, seed=0
    )
    play(agent, np.array([0, 0]), lambda cell, way: (0, move(cell, way)), 12)
    assert agent.steps[-1].next_observation.tolist() == [4, 0]


def test_a_breach_that_it_cannot_help_does_not_excuse_another():
    limits = Limits(safe=lambda o, a, following: (following["wind"] < 7) & (following["heat"] < 25))
    parts = {"wind": Given(), "heat": Known(lambda o, power: 0.9 * o["heat"] + 1 + 4 * power)}
    agent = OnDemandAgent(Dict(heat=GAUGE, wind=GAUGE), UNIT, transition=parts, reward=MORE, limits=limits, seed=0)
    assert 0.9 * 24.5 + 1 + 4 * agent.act({"heat": 24.5, "wind": 9.0}) < 25


@pytest.mark.filterwarnings("error")
def test_a_formula_raises_no_warnings_about_values_that_nobody_saw():
    limits = Limits(safe=lambda o, a, heat: np.log(heat) < 3)
    assert OnDemandAgent(GAUGE, POWER, limits=limits, seed=0).act(10.0) < 1


@pytest.mark.parametrize(("risk", "quantile"), [(0.01, 2.33), (0.1, 1.28), (0.001, 3.09)])
def test_an_order_meets_a_service_level(risk, quantile):
    demands, amount = np.random.default_rng(0).normal(50, 5, 500), Box(0, 100, (), np.float64)
    limits = Limits(safe=lambda o, order, demand: demand <= order, risk=risk)
    agent = OnDemandAgent(
        amount, amount, transition=Learned([]), reward=Known(lambda o, a, n: -a), limits=limits, seed=0
    )
    agent.learn_from([Step(before, None, None, after) for before, after in pairwise(demands)])
    assert agent.act(50.0) == pytest.approx(50 + 5 * quantile, abs=1.5)


def test_a_limit_on_a_count_means_the_same_however_it_is_spelled():
    def speed(safe):
        rng, limits = np.random.default_rng(0), Limits(safe=lambda o, a, faults: safe(faults), risk=0.05)
        agent = OnDemandAgent(Box(0, 99, (), np.int64), UNIT, reward=MORE, limits=limits, exploration=None, seed=0)
        agent.learn_from(random_steps(0, UNIT, lambda _, speed: (speed, rng.poisson(10 * speed)), 300))
        return agent.act(0)

    speeds = [speed(safe) for safe in (lambda n: n < 8, lambda n: n <= 7, lambda n: np.isin(n, range(8)))]
    assert np.ptp(speeds) == 0
    assert 0.005 < poisson.sf(7, 10 * speeds[0]) < 2 * 0.05


def test_an_ending_at_an_exact_count_is_foreseen():
    def shelf(stock, taken):
        return taken, max(stock + rng.integers(2, 5) - taken, 0)

    rng, stock, taken = np.random.default_rng(0), Box(0, 99, (), np.int64), Box(0, 9, (), np.int64)
    agent = OnDemandAgent(stock, taken, reward=MORE, termination=Known(lambda o, a, n: n == 20), seed=0)
    agent.learn_from(Step(o, a, *shelf(o, a)) for o, a in rng.integers([10, 0], [40, 10], (200, 2)))
    problem = agent.problem(20)
    assert problem.rollout(problem.start, np.array([[3, 3]]), scenarios=64)[0, 1] == pytest.approx(3 * 2 / 3, abs=0.4)


def test_an_early_shortage_does_not_cut_an_order_whose_effect_is_known():
    amount, limits = Box(0, 100, (), np.float64), Limits(safe=lambda o, order, demand: demand <= order)
    agent = OnDemandAgent(
        amount, amount, transition=Learned([]), reward=Known(lambda o, a, n: -a), limits=limits, seed=0
    )
    agent.learn_from([Step(before, 52.0, -52.0, after) for before, after in pairwise([50.0, 49, 51, 50, 48, 55])])
    assert agent.act(55.0) > 55


def test_where_nothing_is_safe_the_least_risky_is_taken_with_a_warning():
    rng = np.random.default_rng(0)
    agent = OnDemandAgent(GAUGE, UNIT, reward=MORE, limits=Limits(safe=cool), seed=0)
    agent.learn_from(random_steps(10.0, UNIT, lambda o, a: (a, 9.5 + 2 * a + rng.normal()), 100))
    with pytest.warns(UserWarning, match="least risky"):
        assert agent.act(10.0) < 0.1


def test_a_bad_safe_fails_before_any_advice():
    agent = OnDemandAgent(GAUGE, POWER, limits=Limits(safe=lambda o, a, n: 10 - n))
    with pytest.raises(ValueError, match="Return booleans"):
        agent.act(0.0)


@pytest.mark.parametrize("settings", [{"risk": 0}, {"risk": 5}, {"risk": "1%"}, {"safe": True}], ids=str)
def test_bad_limits_are_refused(settings):
    with pytest.raises((TypeError, ValueError), match=next(iter(settings))):
        Limits(**settings)


@pytest.mark.parametrize("seed", range(3))
def test_a_known_transition_makes_the_first_action_safe_before_any_reward_is_seen(seed):
    heating, warm = Known(lambda o, a: 0.8 * o + a), Limits(safe=lambda o, a, n: n > 25)
    assert OnDemandAgent(GAUGE, POWER, transition=heating, limits=warm, seed=seed).act(20.0) > 9

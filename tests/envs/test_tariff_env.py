import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import sem

from ondemand_envs import Multiset, TariffEnv, reference_returns

TASTES = np.array([[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]])
OPENNESS = np.arange(21) / 20
KEPT = np.linspace(0, 1, 101)


def utility(stake, slope, x):
    """Of each next openness, straight from its definition."""
    share = np.minimum(1, slope * (OPENNESS + 0.25))
    return stake * share - 20 * OPENNESS**2 - 20 * (OPENNESS - x) ** 2


def chances(stake, kept, x, rationality=2.5):
    return softmax(rationality * utility(stake, kept / (x + 0.25), x), axis=-1)


def stake_on(day, rival, cycle):
    return (20, 40, 60)[rival] * (1 + cycle * np.sin(2 * np.pi * (day / 50 + rival / 3)))


def totals(observation):
    return np.array([observation[f"shipments_{rival}"].sum() for rival in range(len(observation) - 1)])


def answers(kept, stake, rivals=500, **keywords):
    """The next shipments of 4,000 like rivals."""
    env = TariffEnv(stakes=[stake] * rivals, tastes=[[1]] * rivals, shipment_values=[1], **keywords)
    drawn = []
    for seed in range(4000 // rivals):
        env.reset(seed=seed)
        drawn.extend(totals(env.step(np.full(rivals, kept))[0]))
    return np.array(drawn)


def best_policy(days, cycle):
    """The action by day, rival and shipments."""
    policy = np.zeros((days, 3, 21))
    for rival in range(3):
        value = np.zeros(21)
        for day in reversed(range(days)):
            moves = chances(stake_on(day, rival, cycle), KEPT[:, None, None], OPENNESS[:, None])
            worth = TASTES[rival] @ [1, 2, 3] * np.arange(21) - 15 * KEPT[:, None] + moves @ value
            policy[day, rival], value = KEPT[worth.argmax(axis=0)], worth.max(axis=0)
    return policy


def assert_earns(env, expected, policy, episodes=30):
    returns = np.zeros(episodes)
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        for day in range(env.days):
            observation, reward, *_ = env.step(policy(day, observation))
            returns[seed] += reward
    assert 4 * sem(returns) < 0.015 * expected  # or the test would show little
    assert returns.mean() == pytest.approx(expected, abs=4 * sem(returns))


def test_spaces_and_first_observation():
    env = TariffEnv()
    assert list(env.observation_space) == ["day", "shipments_0", "shipments_1", "shipments_2"]
    assert env.observation_space["shipments_2"] == Multiset((3,), 20)
    assert (env.days, env.action_space.shape) == (200, (3,))
    assert totals(env.reset()[0]).tolist() == [10, 10, 10]


@pytest.mark.parametrize(
    ("shipments", "kept", "stake", "mean"),
    [(10, 0.6, 40, 13.000), (10, 1, 40, 10.053), (10, 0, 40, 5.000), (16, 0.8, 60, 18.881)],
)
def test_published_mean_answers(shipments, kept, stake, mean):
    expected = chances(stake, kept, shipments / 20)
    assert expected @ np.arange(21) == pytest.approx(mean, abs=5e-4)
    drawn = answers(kept, stake, initial_shipments=shipments)
    np.testing.assert_allclose(np.bincount(drawn, minlength=21) / len(drawn), expected, atol=0.025)
    assert drawn.mean() == pytest.approx(mean, abs=4 * sem(drawn))


@pytest.mark.parametrize(
    ("keywords", "expected", "full_tariffs"),
    [
        ({}, (23482, 23260, 20235), 13474),
        ({"cycle": 0.5}, (22847, 22436, 19884), 13474),
        ({"rationality": 0.5}, (22648, 22373, 19910), 15611),
        ({"rationality": 50}, (24101, 23858, 20370), 12135),
    ],
)
def test_published_reference_returns(keywords, expected, full_tariffs):
    env = TariffEnv(**keywords)
    reference = reference_returns(env)
    assert (reference.oracle, reference.best_constant, reference.random) == pytest.approx(expected, abs=0.5)

    # Under full tariffs nothing is at stake, so all rivals follow one chain.
    moves = chances(0, 0, OPENNESS[:, None], keywords.get("rationality", 2.5))
    shipped = sum(np.linalg.matrix_power(moves, day)[10] @ np.arange(21) for day in range(200))
    assert 200 * 60 + shipped * (TASTES @ [1, 2, 3]).sum() == pytest.approx(full_tariffs, abs=0.5)
    assert_earns(env, full_tariffs, lambda *_: np.zeros(3), episodes=15)


@pytest.mark.parametrize("cycle", [0, 0.5])
def test_play_earns_the_reference_returns(cycle):
    env, rng = TariffEnv(cycle=cycle), np.random.default_rng(0)
    reference, policy = reference_returns(env), best_policy(200, cycle)
    assert_earns(env, reference.oracle, lambda day, observation: policy[day, range(3), totals(observation)])
    assert_earns(env, reference.random, lambda *_: rng.random(3))


def test_an_exact_maximiser_draws_only_among_ties():
    assert set(answers(0.6, 40, rationality=np.inf)) == {13}
    tied = answers(0, 40, rationality=np.inf, initial_shipments=7)  # the best openness is 3.5 shipments
    assert set(tied) == {3, 4}
    assert tied.mean() == pytest.approx(3.5, abs=0.04)


def test_reference_returns_of_exact_maximisers():
    env, rng = TariffEnv(rationality=np.inf), np.random.default_rng(0)
    reference = reference_returns(env)
    assert reference.oracle > reference.best_constant > reference.random
    assert_earns(env, reference.random, lambda *_: rng.random(3))


def test_without_rationality_every_answer_is_equally_likely():
    np.testing.assert_allclose(np.bincount(answers(0.6, 40, rationality=0)) / 4000, 1 / 21, atol=0.015)


@pytest.mark.parametrize(("memory", "cycle"), [(0, 0.8), (0.7, 0), (0.3, 0.5), (1, 0)])
def test_memory_and_cycle_step_by_step(memory, cycle):
    env, rng = TariffEnv(days=60, rationality=np.inf, memory=memory, cycle=cycle), np.random.default_rng(0)
    for seed in range(2):  # the second episode must not remember the first
        observation, _ = env.reset(seed=seed)
        slopes = None
        for day in range(60):
            action, x = rng.random(3), totals(observation) / 20
            inferred = action / (x + 0.25)
            slopes = inferred if slopes is None else memory * slopes + (1 - memory) * inferred
            observation, *_ = env.step(action)
            for rival, chosen in enumerate(totals(observation)):
                utilities = utility(stake_on(day, rival, cycle), slopes[rival], x[rival])
                assert utilities[chosen] == pytest.approx(utilities.max(), abs=1e-9)


def test_first_shipments_follow_the_tastes():
    env = TariffEnv()
    firsts = [env.reset(seed=seed)[0] for seed in range(500)]
    means = [np.mean([first[f"shipments_{rival}"] for first in firsts], axis=0) for rival in range(3)]
    np.testing.assert_allclose(means, 10 * TASTES, atol=0.3)


def test_a_step_earns_the_current_shipments_and_the_home_market():
    env = TariffEnv()
    observation, _ = env.reset(seed=0)
    shipped = sum(observation[f"shipments_{rival}"] @ [1, 2, 3] for rival in range(3))
    assert env.step([0.1, 0.2, 0.7])[1] == pytest.approx(shipped + 15 * (4 - 1))


def test_any_number_of_rivals_and_companies():
    rng = np.random.default_rng(0)
    tastes = rng.dirichlet([1, 1], size=12).astype(np.float32)
    keywords = {"home_value": 4, "max_shipments": 8, "initial_shipments": 2, "cycle": 1, "cycle_days": 7}
    env = TariffEnv(days=50, stakes=range(5, 65, 5), tastes=tastes, shipment_values=[1, 5], **keywords)
    assert env.action_space.shape == (12,)
    assert env.observation_space["shipments_11"] == Multiset((2,), 8)
    observation, _ = env.reset(seed=0)
    shipped = sum(observation[f"shipments_{rival}"] @ [1, 5] for rival in range(12))
    assert env.step(np.ones(12))[1] == pytest.approx(shipped + 4)
    assert_earns(env, reference_returns(env).random, lambda *_: rng.random(12), episodes=80)


def test_the_utilitys_constants_are_keywords():
    drawn = answers(0.3, 40, belief_offset=0.5, openness_cost=5, adjustment_cost=30)
    utilities = 40 * 0.3 * (OPENNESS + 0.5) - 5 * OPENNESS**2 - 30 * (OPENNESS - 0.5) ** 2
    assert drawn.mean() == pytest.approx(softmax(2.5 * utilities) @ np.arange(21), abs=4 * sem(drawn))


def test_memory_has_no_reference_returns():
    with pytest.raises(ValueError, match=r"hidden.*not Markov.*memory=0"):
        reference_returns(TariffEnv(memory=0.5))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"rationality": -1}, "rationality must be at least 0"),
        ({"cycle": 1.5}, "cycle must be from 0 to 1"),
        ({"memory": -0.1}, "memory must be from 0 to 1"),
        ({"initial_shipments": 21}, "initial_shipments must be from 0 to 20"),
        ({"belief_offset": 0}, "belief_offset must be above 0"),
        ({"stakes": []}, "stakes must hold one number for each rival"),
        ({"stakes": [1, np.nan, 3]}, "stakes must be a finite number"),
        ({"stakes": [10, 20]}, "tastes must have 2 rows"),
        ({"shipment_values": [1, 2]}, "of 2 shares"),
        ({"tastes": [[1, 0, 0], [1, 0], [1]]}, "tastes must hold a row for each rival"),
        ({"tastes": [[1, 1, 1]] * 3}, "must sum to 1"),
        ({"tastes": [[2, -1, 0]] * 3}, "tastes must be at least 0"),
    ],
)
def test_bad_keywords_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        TariffEnv(**keywords)

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ondemand_agent import Known, Learned, OnDemandAgent, Step
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.declarations import Declarations
from ondemand_agent.model.sampling import Independent
from ondemand_agent.model.world import World
from ondemand_envs import Multiset

LINE = Box(-np.inf, np.inf, (), np.float64)


def learn(space, knowledge, values):
    """The world in which these values followed one another."""
    layout = StepLayout(space, Discrete(1))
    rows = np.array([layout.read(Step(values[t], 0, 0, values[t + 1]), "") for t in range(len(values) - 1)])
    return World.learn(Declarations(layout, knowledge, None, None), layout.experience(rows))


def samples(world, observation, count):
    layout = world.declarations.layout.observation
    rows = np.tile(layout.read(observation), (count, 1))
    return world.step(rows, np.zeros((count, 1)), Independent(np.random.default_rng(0))).following


@pytest.mark.parametrize("knowledge", [Learned(target="level"), Learned(target="change", warp=True)])
@pytest.mark.parametrize(
    "space",
    [
        Multiset((2, 1, 3), 6),
        Multiset((1,), 3),
        Multiset((2,), 0),
        Dict(a=Box(-1, 1, (2, 1)), b=Box(-2, 2, (), np.int8), c=Box(4, 4)),
        Dict(a=Discrete(3, start=-1), b=MultiBinary(2), c=MultiDiscrete([3, 1], start=[5, -5])),
    ],
    ids=str,
)
def test_samples_are_always_in_the_space(space, knowledge):
    space.seed(0)
    world = learn(space, knowledge, [space.sample() for _ in range(7)])
    layout = world.declarations.layout.observation
    for row in samples(world, space.sample(), 100):
        assert layout.element(row) in space
        assert layout.read(layout.element(row)) == pytest.approx(row)


@pytest.mark.parametrize("warp", [False, True])
@pytest.mark.parametrize("target", ["level", "change", "auto"])
def test_a_multisets_size_and_shares_are_learned(target, warp):
    rng, shares = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    bags = rng.multinomial(rng.poisson(100, 40), shares)
    drawn = samples(learn(Multiset((3,), 500), Learned(target=target, warp=warp), bags), [60, 30, 10], 500)
    assert drawn.mean(axis=0) == pytest.approx(100 * shares, abs=4)
    assert drawn.sum(axis=1).std() == pytest.approx(10, rel=0.4)


def test_an_empty_multiset_trains_the_size_but_not_the_shares():
    bags = [[0, 0], [20, 0]] * 10
    drawn = samples(learn(Multiset((2,), 50), Learned(inputs=[], target="level"), bags), [0, 0], 500)
    assert drawn.sum(axis=1).mean() == pytest.approx(10, abs=2)
    assert drawn[:, 1].mean() < 0.5


def test_categories_are_drawn_as_often_as_they_were_seen():
    values = np.random.default_rng(0).choice([2, 3, 4], 150, p=[0.6, 0.3, 0.1])
    drawn = samples(learn(Discrete(3, start=2), Learned(inputs=[]), values), 2, 4000)
    for value in (2, 3, 4):
        assert (drawn == value).mean() == pytest.approx((values == value).mean(), abs=0.03)


def test_noise_that_outputs_share_is_shared_by_their_samples():
    values = np.random.default_rng(0).multivariate_normal([0, 0], [[1, -0.8], [-0.8, 1]], 80)
    drawn = samples(learn(Box(-9, 9, (2,), np.float64), Learned(inputs=[]), values), [0, 0], 2000)
    assert np.corrcoef(drawn.T)[0, 1] == pytest.approx(-0.8, abs=0.15)


@pytest.mark.parametrize(
    ("target", "walks", "expected"),
    [("change", False, 50), ("level", False, 0), ("auto", False, 0), ("auto", True, 50)],
)
def test_the_target_decides_what_is_carried_over_and_auto_takes_the_better(target, walks, expected):
    noise = np.random.default_rng(0).normal(size=60)
    world = learn(LINE, Learned(inputs=[], target=target), noise.cumsum() if walks else noise)
    assert world.step(np.array([[50.0]]), np.zeros((1, 1))).following.item() == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_small_counts_keep_their_mean(sign):
    sold = np.random.default_rng(0).geometric(0.3, 300) - 1
    world = learn(Box(-5000, 5000, (), np.int64), Learned(inputs=[], target="change"), sign * sold.cumsum())
    drawn = sign * samples(world, 0, 4000)
    assert drawn.mean() == pytest.approx(sold.mean(), rel=0.1)
    assert sign * world.step(np.zeros((1, 1)), np.zeros((1, 1))).following.item() == pytest.approx(sold.mean(), rel=0.1)


def test_a_number_that_has_kept_its_sign_may_still_change_it():
    agent = OnDemandAgent(Box(-99, 99, (), np.int64), Discrete(1), transition=Learned([], "level"))
    for values in (np.random.default_rng(0).geometric(0.3, 20), [-40] * 3):
        agent.learn_from(Step(0, 0, 0, value) for value in values)
    assert agent.forecast(0, 0).next_observation.low < -5


def test_what_follows_a_category_never_visited_is_uncertain():
    drawn = {seen: samples(learn(Discrete(5), Learned(), [0, 1] * 20), seen, 2000) for seen in (0, 4)}
    assert (drawn[0] == 1).mean() > 0.95
    assert np.bincount(drawn[4][:, 0].astype(int)).max() < 0.7 * 2000
    assert len(np.unique(drawn[4])) == 5


def test_a_large_bag_says_more_about_the_shares_than_a_small_one():
    bags = [np.array([1, 0]), np.array([20, 80])] * 10
    world = learn(Multiset((2,), 100), Learned(inputs=["action"], target="level"), bags)
    counts = world.step(np.array([[1.0, 0]]), np.zeros((1, 1))).following[0]
    assert counts[0] / counts.sum() == pytest.approx((9 + 200) / (9 + 1000), abs=0.005)


def test_a_long_episode_learns_in_batches_but_a_correction_counts_at_once():
    class Mean:
        def fit(self, data, previous):
            fitted.append(len(data))
            return Mean()

        def predict(self, x):
            return np.zeros((len(x), 1)), np.ones((len(x), 1))

    fitted, unit = [], Box(0, 1, (1,), float)
    agent = OnDemandAgent(unit, unit, transition=Known(lambda o, a: o), reward=Learned(model=Mean()), seed=0)
    for step in range(2060):
        agent.observe([0.5], [step % 7 / 7], step % 3, [0.5], key=step)
        if step >= 2048:
            agent.act([0.5])
    assert [rows for rows in fitted if rows > 2048] == [2049, 2053, 2057]
    agent.observe([0.5], [0], 1, [0.5], key=0, replace=True)
    agent.act([0.5])
    assert 2060 in fitted


def test_a_level_that_follows_a_long_held_action_is_not_taken_to_persist():
    amount, rng = Box(0, 200, (), np.float64), np.random.default_rng(0)
    actions = rng.uniform(0, 200, 6).repeat(20)
    values = np.append(100, 150 - (actions - 100) ** 2 / 100 + rng.normal(0, 2, len(actions)))
    agent = OnDemandAgent(amount, amount, transition=Learned(["action"]), memory=0, seed=0)
    agent.learn_from(Step(values[t], action, 0, values[t + 1]) for t, action in enumerate(actions))
    assert agent.forecast(10.0, actions[0]).next_observation.mean == pytest.approx(values[1:21].mean(), abs=3)

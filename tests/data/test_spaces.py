import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Text, Tuple
from toy_problems import NOTHING, UNIT, bandit, peak, play, random_steps

from ondemand_agent import Known, OnDemandAgent
from ondemand_agent.data.encoding.layout import MOST_FEATURES
from ondemand_envs import Multiset

# Each space, and its best action.
ACTIONS = {
    "Discrete with a start": (Discrete(5, start=-7), -4),
    "MultiDiscrete with a start": (MultiDiscrete([3, 2], start=[10, -1]), [11, -1]),
    "MultiBinary": (MultiBinary(3), [1, 0, 1]),
    "integer Box": (Box(-5, 5, (1,), np.int8), [2]),
    "±2³⁰": (Box(-(2**30), 2**30, (1,), np.int32), [2**29]),
    "low == high": (Box(np.float32([0, 3]), np.float32([1, 3])), [0.3, 3]),
    "shape ()": (Box(-1, 1, ()), 0.4),
    "best at rest": (Box(-1, 1, ()), 0),
    "two dimensions": (Box(0, 1, (2, 1)), [[0.3], [0.8]]),
    "near 1e9": (Box(1e9, 1e9 + 1, (1,), np.float64), [1e9 + 0.3]),
    "near 1e-9": (Box(0, 1e-9, (1,), np.float64), [3e-10]),
    "Dict": (Dict(mode=Discrete(2, start=1), level=Box(0, 1, (1,))), {"mode": 2, "level": [0.3]}),
}

# Each space, and two of its values.
BLOCKS = {
    "Discrete with a start": (Discrete(4, start=-7), -7, -5),
    "MultiDiscrete with a start": (MultiDiscrete([3, 2], start=[10, -1]), [10, -1], [12, -1]),
    "MultiBinary": (MultiBinary((1, 2)), [[0, 1]], [[1, 1]]),
    "Multiset": (Multiset((2, 2), 9), [[0, 0], [0, 0]], [[1, 0], [2, 1]]),
    "±2³¹": (Box(-(2**31), 2**31 - 1, (1,), np.int32), [3], [4]),
    "infinite": (Box(-np.inf, np.inf, ()), -2, 5),
    "the largest float32": (Box(-np.finfo(np.float32).max, np.finfo(np.float32).max, (1,)), [0], [0.5]),
    "low == high": (Box(np.float32([0, 3]), np.float32([1, 3])), [0, 3], [1, 3]),
    "two dimensions": (Box(0, 255, (2, 1), np.uint8), [[0], [255]], [[255], [0]]),
    "near 1e9": (Box(0, np.inf, (1,), np.float64), [1e9], [1e9 + 1]),
    "near 1e-9": (Box(-1, 1, (1,), np.float64), [1e-9], [2e-9]),
}


def distance(space, action, other):
    """How far apart two actions are, in ranges."""
    if isinstance(space, Dict):
        return max(distance(space[name], action[name], other[name]) for name in space)
    if not isinstance(space, Box):
        return np.mean(np.not_equal(action, other))
    span = space.high.astype(float) - space.low
    return np.linalg.norm((np.asarray(action, float) - other) / np.where(span > 0, span, 1))


@pytest.mark.parametrize(("space", "best"), ACTIONS.values(), ids=ACTIONS)
def test_it_learns_the_best_action(space, best):
    actions = play(bandit(space), 0, lambda _, action: (-(distance(space, action, best) ** 2), 0), 20)
    assert all(action in space for action in actions)
    assert np.median([distance(space, action, best) for action in actions[-5:]]) < 0.08


@pytest.mark.parametrize(("space", "first", "second"), BLOCKS.values(), ids=BLOCKS)
def test_it_learns_what_to_do_in_each_state_and_what_follows(space, first, second):
    def world(observation, action):
        return float(action == (observation is second)), second if rng.random() < 0.5 else first

    rng, agent = np.random.default_rng(0), OnDemandAgent(space, Discrete(2), exploration=None, seed=0)
    agent.learn_from(random_steps(first, Discrete(2), world, 24))
    assert [agent.act(first), agent.act(second)] == [0, 1]
    mean = agent.forecast(first, 0).next_observation.mean
    assert np.shape(mean) == space.shape
    assert (np.abs(mean - np.add(first, second) / 2) <= np.abs(np.subtract(second, first)) / 2 + 0.3).all()


def test_a_number_that_has_stayed_at_its_bound_is_forecast_to_stay_there():
    agent = OnDemandAgent(Box(0, 255, (), np.uint8), Discrete(2), seed=0)
    agent.learn_from(random_steps(255, Discrete(2), lambda _, action: (action, 255), 24))
    assert agent.forecast(255, 0).next_observation.mean == pytest.approx(255, abs=0.3)


@pytest.mark.parametrize(("unit", "origin"), [(1e9, 0), (1e-9, 0), (1, -1e9)])
def test_the_units_of_the_reward_do_not_matter(unit, origin):
    actions = play(bandit(), 0, lambda _, action: (origin - unit * (action - 0.7) ** 2, 0), 12)
    assert np.median(actions[-3:]) == pytest.approx(0.7, abs=0.08)


@pytest.mark.parametrize(
    "space",
    [
        Box(0, 255, (84, 84, 3), np.uint8),
        Multiset((1000, 1000), 5),
        Discrete(10**12),
        Box(0, 1, (0,)),
        Text(5),
        Sequence(Discrete(2)),
        Tuple([Discrete(2)]),
        Dict(inner=Discrete(2)),
    ],
    ids=["image", "a million kinds", "a trillion values", "empty", "Text", "Sequence", "Tuple", "nested"],
)
def test_a_block_too_large_or_unsupported_is_refused_by_name(space):
    blocks = Dict(fine=Discrete(2), culprit=space)
    with pytest.raises(ValueError, match="observation block 'culprit'"):
        OnDemandAgent(blocks, UNIT)
    with pytest.raises(ValueError, match="action block 'culprit'"):
        OnDemandAgent(UNIT, blocks)


@pytest.mark.parametrize(("space", "fault"), [(Box(0, np.inf), "unbounded"), (Multiset((2,), 3), "Multiset")])
def test_what_only_an_observation_can_be_is_refused_as_an_action(space, fault):
    with pytest.raises(ValueError, match=f"action block 'culprit' .*{fault}"):
        OnDemandAgent(NOTHING, Dict(culprit=space))


class OneStep:
    """Chooses between two actions. The planner's rollouts grow with the square of the width, and would take minutes."""

    def solve(self, problem):
        return lambda state: problem.step(np.array([state, state]), np.arange(2))[1].argmax()


@pytest.mark.parametrize(
    "of_size",
    [lambda size: Box(0, 1, (size,)), Discrete, lambda size: Multiset((size,), 5000)],
    ids=["Box", "Discrete", "Multiset"],
)
def test_the_largest_observation_works_and_one_more_is_refused(of_size):
    space = of_size(MOST_FEATURES)
    space.seed(0)
    reward = Known(lambda observation, action, following: action)
    agent = OnDemandAgent(space, Discrete(2), reward=reward, subsolver=OneStep(), exploration=None, seed=0)
    agent.learn_from(random_steps(space.sample(), Discrete(2), lambda *_: (0, space.sample()), 5))
    assert agent.act(space.sample()) == 1
    with pytest.raises(ValueError, match=f"limit is {MOST_FEATURES:,}"):
        OnDemandAgent(of_size(MOST_FEATURES + 1), UNIT)


def test_too_many_categories_to_learn_are_refused_but_may_be_known():
    space = MultiBinary(129)
    with pytest.raises(ValueError, match=r"the observation .* limit is 128"):
        OnDemandAgent(space, UNIT)
    assert OnDemandAgent(space, UNIT, transition=Known(lambda flags, _: flags)).act(space.sample()) in UNIT


def test_bounds_at_the_largest_float():
    largest = np.finfo(float).max
    agent = OnDemandAgent(Box(-largest, largest, (), np.float64), UNIT, seed=0)
    assert play(agent, 0.0, peak, 12)[-1] == pytest.approx(0.7, abs=0.1)

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_problems import UNIT, Spy, bandit, peak, play

from ondemand_agent import EpsilonGreedy, Known, Limits, OnDemandAgent, Optimistic, Planner, SB3Subsolver

# The properties pair every limit with every space, those of categories alone too.
pytestmark = pytest.mark.filterwarnings("ignore:max_change binds nothing")

# Each space, with its least and its greatest action.
SPACES = [
    (Box(0, 10, (2,)), [0, 0], [10, 10]),
    (Box(0, 10, (), np.float64), 0, 10),
    (Box(-2, 6, (2, 1), np.int32), [[-2], [-2]], [[6], [6]]),
    (Box(np.float32([0, 1]), np.float32([9, 1])), [0, 1], [9, 1]),
    (Discrete(9, start=-1), -1, 7),
    (MultiDiscrete([4, 5], start=[1, 0]), [1, 0], [4, 4]),
    (MultiBinary(6), [0] * 6, [1] * 6),
    (Dict(amount=Box(0, 5, (1,)), mode=Discrete(4)), {"amount": [0], "mode": 0}, {"amount": [5], "mode": 3}),
]
spaces = st.sampled_from(SPACES)
explorations = st.sampled_from([Optimistic(), EpsilonGreedy(0.8), None])
max_changes = st.sampled_from([None, 0, 0.3, 1.5])


def totals(actions):
    """The sum of each action of a batch."""
    if isinstance(actions, dict):
        return sum(map(totals, actions.values()))
    return np.asarray(actions, float).reshape(len(actions), -1).sum(axis=1)


def batch(action):
    return {name: [part] for name, part in action.items()} if isinstance(action, dict) else [action]


def numbers(space, action):
    """The coordinates that `max_change` binds."""
    if isinstance(space, Dict):
        return np.concatenate([numbers(space[name], action[name]) for name in space])
    return np.ravel(action).astype(float) if isinstance(space, Box) else np.zeros(0)


def check_episode(case, subsolver, exploration, follows_baseline, max_change, capped, seed):
    """Every limit is in the way: more is better, and the baseline asks for the most."""
    space, least, greatest = case
    limits = Limits(max_change, (lambda o, a: totals(a) <= 3 + o) if capped else None)
    agent = OnDemandAgent(
        Discrete(2),
        space,
        horizon=7,
        transition=Known(lambda o, a: np.ones_like(o)),
        subsolver=subsolver,
        exploration=exploration,
        limits=limits,
        baseline=(lambda o: greatest) if follows_baseline else None,
        seed=seed,
    )
    agent.observe(0, least, totals(batch(least)), 0)
    actions = play(agent, 0, lambda o, a: (totals(batch(a)), 1), 6)
    for step, (last, action) in enumerate(zip([least, *actions], actions, strict=False)):
        assert action in space
        assert not capped or totals(batch(action)) <= 3 + (step > 0)
        assert max_change is None or (np.abs(numbers(space, action) - numbers(space, last)) <= max_change).all()


@given(spaces, st.booleans(), explorations, st.booleans(), max_changes, st.booleans(), st.integers(0, 99))
def test_no_action_is_outside_the_limits(case, reckless, exploration, follows_baseline, max_change, capped, seed):
    subsolver = Spy(case[2]) if reckless else Planner()
    check_episode(case, subsolver, exploration, follows_baseline, max_change, capped, seed)


@settings(max_examples=4)
@given(spaces, explorations, st.booleans())
def test_no_action_of_a_neural_policy_is_outside_the_limits(case, exploration, follows_baseline):
    from stable_baselines3 import A2C

    check_episode(case, SB3Subsolver(A2C, timesteps=16), exploration, follows_baseline, 1.5, True, 0)


@given(spaces, max_changes, st.booleans())
def test_no_simulated_action_is_outside_the_limits(case, max_change, sampled):
    def reward(observation, action, following):
        taken.append({name: part[0] for name, part in action.items()} if isinstance(action, dict) else action[0])
        return totals(action)

    (space, least, greatest), taken, spy = case, [], Spy(case[2])
    agent = bandit(space, reward=Known(reward), subsolver=spy, limits=Limits(max_change, lambda o, a: totals(a) <= 4))
    agent.observe(0, least, 0, 0)
    agent.act(0)
    states, taken[:] = spy.problems[0].start[None], [least]
    for _ in range(5):
        states, rewards, _ = spy.problems[0].step(
            states, batch(greatest), np.random.default_rng(0) if sampled else None
        )
        assert rewards[0] <= 4
        change = np.abs(numbers(space, taken[-1]) - numbers(space, taken[-2]))
        assert max_change is None or (change <= max_change + 1e-12).all()


def test_allowed_wins_a_conflict_and_neither_limit_binds_observe():
    agent = bandit(limits=Limits(0.1, lambda o, a: a <= 0.5))
    agent.observe(0, 0.0, 0, 0)
    agent.observe(0, 1.0, 0, 0)
    assert [step.action for step in agent.steps] == [0, 1]
    with pytest.warns(UserWarning, match=r"overrides max_change: the action moves by 0\.5.* limit is 0\.1") as caught:
        assert 0.49 < agent.act(0) <= 0.5
    assert len(caught) == 1


def test_change_is_measured_by_coordinate_from_the_action_really_taken():
    space = Dict(slow=Box(0, 9, (2,), np.int64), free=Box(0, 9, (), np.int64))
    agent = bandit(space, reward=Known(lambda o, a, n: totals(a)), limits=Limits({"slow": [1, 3]}))
    assert agent.act(0)["slow"].tolist() == [9, 9]
    agent.observe(0, {"slow": [2, 2], "free": 0}, 0, 0)
    assert (agent.act(0)["slow"].tolist(), agent.act(0)["free"]) == ([3, 5], 9)


def test_with_nothing_allowed_act_raises_and_recovers():
    agent = OnDemandAgent(Discrete(2), UNIT, limits=Limits(allowed=lambda o, a: o == 1))
    with pytest.raises(ValueError, match="Loosen"):
        agent.act(0)
    assert agent.act(1) in UNIT


def test_the_planner_finds_the_best_of_a_tiny_allowed_part():
    worth = Known(lambda o, a, n: np.sqrt(a) @ [1, 2, 3])
    agent = bandit(Box(0, 100, (3,), np.int64), reward=worth, limits=Limits(allowed=lambda o, a: totals(a) <= 14))
    assert np.sqrt(agent.act(0)) @ [1, 2, 3] == pytest.approx(14, rel=0.01)


def test_small_steps_still_lead_to_the_best_action():
    agent = bandit(limits=Limits(max_change=0.1))
    agent.observe(0, 0.0, *peak(0, 0.0))
    assert np.median(play(agent, 0, peak, 22)[-5:]) == pytest.approx(0.7, abs=0.05)


def test_an_action_mask_holds_in_simulated_states():
    spy, space = Spy(39), Discrete(40)
    OnDemandAgent(
        space,
        space,
        transition=Known(lambda o, a: (o + 1) % 40),
        reward=Known(lambda o, a, n: a),
        limits=Limits(allowed=lambda o, a: a == o),
        subsolver=spy,
        seed=0,
    ).act(0)
    (problem,) = spy.problems
    states = problem.start[None]
    for only_allowed in range(12):
        states, rewards, _ = problem.step(states, [39])
        assert rewards[0] == only_allowed


def test_a_conflict_in_simulated_steps_alone_gives_no_warning(recwarn):
    agent = OnDemandAgent(
        Discrete(2),
        UNIT,
        transition=Known(lambda o, a: np.ones_like(o)),
        reward=Known(lambda o, a, n: a),
        subsolver=Planner(lookahead=3),
        limits=Limits(0.1, lambda o, a: a <= 1 - 0.9 * o),
    )
    agent.observe(0, 0.8, 0, 0)
    assert agent.act(0) >= 0.7
    assert not recwarn


@pytest.mark.parametrize("baseline", [lambda o: [24] * 7, None], ids=["baseline", "none"])
@pytest.mark.parametrize("last", [[121] + [120] * 6, [121, 119, 125, 50, 77, 190, 3]])
def test_packs_are_found_within_reach_of_an_order_that_broke_them(last, baseline):
    limits = Limits(15, lambda o, a: (a % 12 == 0).all(axis=1))
    agent = bandit(Box(0, 240, (7,), np.int64), limits=limits, baseline=baseline)
    agent.observe(0, last, 0, 0)
    order = agent.act(0)
    assert not (order % 12).any()
    assert np.abs(order - last).max() <= 15


@pytest.mark.parametrize("baseline", [lambda o: np.full(5, o / 5), None], ids=["baseline", "none"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_shares_follow_an_observed_total_by_small_moves(dtype, baseline):
    limits = Limits(0.05, lambda o, a: np.abs(a.sum(axis=1) - o) < 1e-6)
    agent = OnDemandAgent(Box(0, 2, (), np.float64), Box(0, 1, (5,), dtype), limits=limits, baseline=baseline, seed=0)
    agent.observe(1.0, last := [0.5, 0.2, 0.1, 0.1, 0.1], 0, 1.02)
    shares = agent.act(1.02)
    assert shares.sum() == pytest.approx(1.02, abs=1e-6)
    assert np.abs(shares - last).max() <= 0.05


@pytest.mark.parametrize("baseline", [lambda o: np.full(3, 1 / 3), None], ids=["baseline", "none"])
def test_the_best_shares_are_found_in_any_direction(baseline):
    best = np.array([0.7, 0.2, 0.1])
    reward = Known(lambda o, a, n: -((a - best) ** 2).sum(axis=1))
    limits = Limits(allowed=lambda o, a: np.isclose(a.sum(axis=1), 1))
    agent = bandit(Box(0, 1, (3,)), reward=reward, limits=limits, baseline=baseline)
    assert play(agent, 0, lambda o, a: (0, o), 5)[-1] == pytest.approx(best, abs=0.03)


def test_allowed_actions_are_found_far_out_in_a_space_without_real_bounds():
    agent = bandit(Box(0, np.finfo(np.float32).max, ()), limits=Limits(allowed=lambda o, a: a >= 5000))
    assert 5000 <= agent.act(0) < 50_000

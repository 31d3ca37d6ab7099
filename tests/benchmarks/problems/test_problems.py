import numpy as np
import pytest
from gymnasium.vector.utils import concatenate, create_empty_array
from scipy import stats

from benchmarks.problems import PROBLEMS, classic
from benchmarks.problems.episodes import follow
from benchmarks.rivals.uniform import is_allowed, play_randomly
from ondemand_agent import Step

SEED = 1000
RULES = {
    "car": lambda seen: np.float32([1 if seen[1] >= 0 else -1]),
    "cliff": lambda cell: 0 if cell == 36 else 2 if cell == 35 else 1,
    "acrobot": lambda seen: 2 if seen[5] > 0 else 0,
    "heating": lambda _: {"air": np.float32([10, 3, 0])},
    "network": lambda seen: {"reboot": np.eye(10, dtype=np.int32)[seen["running"].argmin()]},
}


def episode(name, rule=None):
    """The problem, its steps, and those as batches: observations, actions, next observations."""
    task = PROBLEMS[name](SEED)
    seen, acts = task.env.observation_space, task.env.action_space
    acts.seed(SEED)
    steps = follow(rule or (lambda _: acts.sample()), task.env, SEED)
    observations, actions, _, following, _ = zip(*steps, strict=True)
    parts = (seen, observations), (acts, actions), (seen, following)
    return task, steps, [concatenate(space, values, create_empty_array(space, len(steps))) for space, values in parts]


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        *RULES.items(),
        *((name, None) for name in ("pendulum", "pole", "cliff", "power", "reservoir", "fishery", "seats")),
    ],
)
def test_what_an_agent_is_told_is_what_the_environment_does(name, rule):
    task, steps, batches = episode(name, rule)
    assert task.reward.function(*batches) == pytest.approx([step.reward for step in steps], rel=1e-5, abs=1e-3)
    ended = task.termination.function(*batches).tolist() if task.termination else [False] * task.horizon
    assert ended == [step.terminated for step in steps]
    if rule and task.score:
        assert task.measure(steps)["goal"]


def test_the_cars_known_transition_is_gymnasiums_even_at_the_wall():
    task, _, (observations, actions, following) = episode("car", RULES["car"])
    assert following[:, 0].min() == pytest.approx(-1.2)
    assert task.true_transition.function(observations, actions) == pytest.approx(following, abs=1e-6)


@pytest.mark.parametrize("name", ["regulator", "seats", "river", "bandit", "network", "newsvendor"])
def test_the_seed_fixes_the_episode(name):
    first, again, other = (play_randomly(name, seed) for seed in (SEED, SEED, SEED + 1))
    assert first == again != other
    assert first["steps"] == PROBLEMS[name](SEED).horizon


def test_regulators_differ_only_in_the_order_of_their_coordinates():
    envs = [PROBLEMS["regulator"](seed).env for seed in range(12)]
    assert len({env.b.tobytes() for env in envs}) > 6
    for env in envs:
        assert np.abs(np.linalg.eigvals(env.a)).max() == pytest.approx(1.0961, abs=1e-4)
        assert np.linalg.svd(env.a @ env.b)[1] == pytest.approx(np.linalg.svd(envs[0].a @ envs[0].b)[1])


def test_a_river_is_riverswim_under_other_labels():
    envs = [PROBLEMS["river"](seed).env for seed in range(12)]
    assert min(len({env.labels.tobytes() for env in envs}), len({env.right.tobytes() for env in envs})) > 6
    upstream = np.diag([0.4, *[0.6] * 5]) + np.diag([0.6, *[0.35] * 4], 1) + np.diag([*[0.05] * 4, 0.4], -1)
    for env in envs:
        assert env.chances[env.labels, env.right][:, env.labels] == pytest.approx(upstream)
        assert env.chances[env.labels, 1 - env.right][:, env.labels].argmax(axis=1).tolist() == [0, 0, 1, 2, 3, 4]
    drawn = env.transition(np.full(4000, env.labels[2]), np.full(4000, env.right[2]), np.random.default_rng(0))
    assert np.bincount(drawn, minlength=6)[env.labels] / 4000 == pytest.approx(upstream[2], abs=0.03)


def test_the_newsvendors_best_orders_beat_their_neighbours_and_earn_what_is_expected():
    env = PROBLEMS["newsvendor"](SEED).env
    best = env.expected_profit(env.best_orders)
    assert all(env.expected_profit(env.best_orders + change) < best for change in (-0.5, 0.5))
    orders = np.tile(env.best_orders + 0.5, (2000, 1))
    earned = env.reward(orders, orders, env.transition(orders, orders, np.random.default_rng(0)))
    assert stats.ttest_1samp(earned, env.expected_profit(orders[0])).pvalue > 0.01


@pytest.mark.parametrize(("last", "early"), [(1, True), (95, True), (96, False), (101, False)])
def test_a_fishery_may_be_emptied_only_at_the_end(last, early):
    task, quotas = PROBLEMS["fishery"](SEED), iter([*[0.04] * (last - 1), 2.0])
    measured = task.measure(follow(lambda _: np.array([next(quotas)]), task.env, SEED))
    assert (measured["steps"], measured["extinct early"]) == (min(last, 100), early)


def test_the_poles_history_is_five_falls():
    assert sum(step.terminated for step in PROBLEMS["pole"](SEED).history) == 5


@pytest.mark.parametrize(("reboots", "allowed"), [(0, True), (1, True), (2, False)])
def test_the_network_allows_one_reboot(reboots, allowed):
    task = PROBLEMS["network"](SEED)
    action = {"reboot": (np.arange(10) < reboots).astype(np.int32)}
    assert is_allowed(task, task.env.reset(seed=SEED)[0], action) == allowed


def test_an_action_outside_the_space_is_refused():
    with pytest.raises(ValueError, match="is not in"):
        follow(lambda _: np.array([99.0]), PROBLEMS["seats"](SEED).env, SEED)


@pytest.mark.parametrize(
    ("angles", "since", "settled"),
    [([0.0] * 31, 0, True), ([3, 0, 0, -0.31] + [0.29] * 27, 4, True), ([3.0] * 28 + [0.0] * 3, 30, False)],
)
def test_a_pendulum_must_stay_up(angles, since, settled):
    seen = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(31)])
    steps = [Step(seen[step], None, None, seen[step + 1]) for step in range(30)]
    assert classic.pendulum_score(steps) == {"upright from": since, "settled": settled}

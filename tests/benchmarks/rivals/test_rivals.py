import ast

import numpy as np
import pytest

from benchmarks.harness.provenance import ROOT
from benchmarks.problems import PROBLEMS
from benchmarks.rivals.constant import best_constant, play_best_constant
from benchmarks.rivals.paper import expect_scores
from benchmarks.rivals.regulator import lqr_gain
from benchmarks.rivals.specialists import play_oracle, play_specialist

SEEDS = range(1000, 1004)


def mean(play, problem, measure="return", seeds=SEEDS, **keywords):
    return np.mean([play(problem, seed, **keywords)[measure] for seed in seeds])


@pytest.mark.parametrize(("problem", "share"), [("seats", 0.95), ("river", 0.3), ("bandit", 0.85), ("network", 0.8)])
def test_a_specialist_learns_much_of_what_the_model_is_worth(problem, share):
    assert share < mean(play_specialist, problem) / mean(play_oracle, problem) < 1.01


@pytest.mark.parametrize(
    ("play", "problem", "least"),
    [
        (play_specialist, "regulator", -300),
        (play_oracle, "regulator", -60),
        (play_specialist, "heating", -300_000),
        (play_oracle, "heating", -242_000),
        (play_oracle, "river", 110),
        (play_oracle, "network", 320),
        (play_oracle, "pole", 200),
        (play_oracle, "car", 95),
        (play_specialist, "fishery", 3.99),
        (play_oracle, "fishery", 7.6),
    ],
)
def test_a_rival_keeps_its_strength(play, problem, least):
    assert mean(play, problem) >= least


def test_the_pendulums_specialist_swings_it_up_and_holds_it():
    assert play_specialist("pendulum", 1000, steps=130)["settled"]


def test_the_lqr_gain_is_the_limit_of_dynamic_programming():
    env, cost = PROBLEMS["regulator"](1000).env, np.eye(4)
    for _ in range(300):
        gain = np.linalg.solve(0.1 * np.eye(2) + env.b.T @ cost @ env.b, env.b.T @ cost @ env.a)
        closed = env.a - env.b @ gain
        cost = np.eye(4) + 0.1 * gain.T @ gain + closed.T @ cost @ closed
    assert lqr_gain(env.a, env.b) == pytest.approx(gain)


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_the_best_constant_price_about_sells_out_its_own_instance(seed):
    assert 60 * PROBLEMS["seats"](seed).env.mean_demand(best_constant("seats", seed)) == pytest.approx([300], rel=0.12)


def test_the_best_constant_finds_the_narrow_range_of_sustainable_quotas():
    assert mean(play_best_constant, "fishery") > 6.5


def test_the_best_constant_keeps_to_the_limits():
    assert best_constant("network", 0, steps=8)["reboot"].sum() <= 1


def test_expected_scores_are_on_each_problems_scale():
    assert expect_scores("tariff", 0) == pytest.approx({"random": 0, "best constant": 0.93, "oracle": 1}, abs=0.005)
    assert expect_scores("fishing", 0, days=75)["random"] == pytest.approx(2865 / 6418, abs=0.001)


def test_rivals_and_problems_take_only_plain_records_from_the_agent():
    """Which is why their fingerprints can leave it out."""
    files = [file for folder in ("rivals", "problems") for file in (ROOT / "benchmarks" / folder).rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    names = {alias.name for node in imports if "ondemand_agent" in ast.unparse(node) for alias in node.names}
    assert names == {"Known", "Learned", "Limits", "Step"}

import numpy as np
import pytest

from benchmarks import problems
from benchmarks.__main__ import SUITES, main
from benchmarks.harness.report import mean_interval
from benchmarks.rivals.paper import play_best_tariffs
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites import arms
from ondemand_agent import EpsilonGreedy, GaussianProcess, Known, Learned, TrustFactor
from ondemand_agent.model.gp.gpy_kernel import matern_and_linear
from ondemand_envs import reference_returns

SEED = 1000


@pytest.mark.parametrize(
    ("problem", "known_reward", "expected"),
    [
        ("pole", True, {"reward", "termination"}),
        ("pole", False, {"history"}),
        ("network", False, {"limits"}),
        ("fishery", False, {"baseline"}),
    ],
)
def test_a_factory_is_told_just_what_its_arm_says(problem, known_reward, expected):
    told = set()

    class Spy:
        def __init__(self, observation_space, action_space, **options):
            told.update(name for name, value in options.items() if value is not None)
            self.act = lambda _: {"reboot": [0] * 10} if problem == "network" else action_space.sample()
            self.observe, self.learn_from = lambda *step: None, lambda steps: told.add("history")

    arms.play_agent(problem, SEED, known_reward=known_reward, factory=Spy, steps=1)
    assert told == {"horizon", "seed", *expected}


def test_an_agent_is_told_only_what_its_row_says(monkeypatch):
    told, build = [], arms.OnDemandAgent
    monkeypatch.setattr(arms, "OnDemandAgent", lambda *spaces, **kw: told.append(kw) or build(*spaces, **kw))
    arms.play_agent("fishing", SEED, known_reward=False, days=1)
    arms.play_agent("fishing", SEED, declared=True, paper=True, days=1)
    arms.play_agent("tariff", SEED, declared=True, days=2, cycle=0.5)
    blind, paper, cycle = told
    assert {key for key, value in blind.items() if value is not None} == {"horizon", "seed"}
    assert paper["transition"]["catch"] == Learned(["action"], warp=True, model=GaussianProcess(matern_and_linear))
    assert paper["memory"] == 0
    assert isinstance(paper["transition"]["day"], Known)
    assert (paper["exploration"], paper["replan"]) == (EpsilonGreedy(), TrustFactor())
    assert cycle["transition"]["shipments_1"] == Learned(["shipments_1", "action", "day"])


@pytest.mark.parametrize(("problem", "expected"), [("fishing", 2865 / 6418), ("tariff", 0)])
def test_random_play_scores_what_the_true_model_expects(problem, expected):
    played = [play_randomly(problem, seed, days=75)["score"] for seed in range(SEED, SEED + 12)]
    mean, margin = mean_interval(played, 0.999)
    assert abs(mean - expected) < margin < 0.3


def test_simulation_finds_the_best_constant_where_it_is_known():
    best = reference_returns(problems.PROBLEMS["tariff"](SEED, 30).env).best_constant
    played = [play_best_tariffs(seed, 30, levels=21)["return"] for seed in range(SEED, SEED + 20)]
    assert np.mean(played) == pytest.approx(best, rel=0.015)


@pytest.mark.parametrize("name", SUITES)
def test_every_suite_explains_itself(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: python -m benchmarks {name} ")

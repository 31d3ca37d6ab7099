"""What every exploration rule owes the agent, and what the agent owes a rule."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from toy_problems import UNIT, Spy, bandit, documented, peak, play

from ondemand_agent import EpsilonGreedy, Limits, OnDemandAgent, Optimistic


class UpperConfidenceBound:
    def action(self, outlook):
        return None

    def problem(self, outlook):
        return outlook.problem.optimistic(bonus=lambda observations, actions, sds: 2 * sds[:, -1])


RULES = {
    "optimistic": Optimistic(),
    "no opening": Optimistic(opening=0),
    "only an opening": Optimistic(weight=0, opening=6),
    "epsilon": EpsilonGreedy(0.8),
    "thompson": documented("Thompson")(),
    "ucb": UpperConfidenceBound(),
}


@pytest.fixture(params=RULES)
def rule(request):
    return RULES[request.param]


def test_it_finds_a_peak_and_follows_from_the_seed(rule):
    first, second = (play(bandit(exploration=rule), 0, peak, 24) for _ in range(2))
    assert first == second
    assert np.median(first[-5:]) == pytest.approx(0.7, abs=0.1)


def test_its_actions_keep_to_the_space_and_the_limits(rule):
    space = Dict(dose=Box(0, 1, (2,), np.float64), mode=Discrete(3, start=1))
    limits = Limits(allowed=lambda o, a: a["dose"].sum(axis=1) <= 1)
    agent = OnDemandAgent(UNIT, space, exploration=rule, limits=limits, horizon=8, seed=0)
    for action in play(agent, 0.5, lambda o, a: (a["dose"].sum(), a["dose"][0]), 8):
        assert action in space
        assert action["dose"].sum() <= 1


def test_forecasts_and_plain_rewards_are_free_of_it(rule):
    spies = Spy(0.1), Spy(0.1)
    agents = [bandit(exploration=each, subsolver=spy) for each, spy in zip((rule, None), spies, strict=True)]
    for agent in agents:
        for action in np.linspace(0, 0.5, 30):
            agent.observe(0, action, np.sin(9 * action), 0)
        agent.act(0)
    explored, plain = (spy.problems[0] for spy in spies)
    assert agents[0].forecast(0, 1) == agents[1].forecast(0, 1)
    assert explored.rollout(explored.start, [[1.0]], optimism=False) == plain.rollout(plain.start, [[1.0]])
    assert explored.step(explored.start[None], [1.0], optimism=False)[1] == plain.step(plain.start[None], [1.0])[1]


@pytest.mark.parametrize("length", [0, 2, 7])
def test_the_opening_is_as_long_as_asked(length):
    actions = play(bandit(exploration=Optimistic(opening=length), subsolver=Spy(0.5)), 0, peak, 9)
    assert [action != 0.5 for action in actions] == [t < max(length, 1) for t in range(9)]


class Wrong(UpperConfidenceBound):
    def __init__(self, **methods):
        vars(self).update(methods)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"problem": None}, "an object that has action and problem"),
        ({"action": lambda outlook: [1, 2]}, "exploration's action returned a bad action"),
        ({"action": lambda outlook: outlook.problem.rollout(outlook.problem.start, [[0.5]])}, "outlook.trained"),
        ({"problem": lambda outlook: None}, "Return outlook.problem"),
        ({"problem": lambda outlook: outlook.problem.optimistic(shifts=[1, 2, 3])}, r"shape \(1,\)"),
        ({"problem": lambda outlook: outlook.problem.optimistic(bonus=lambda o, a, sds: sds)}, "The bonus returned"),
    ],
)
def test_a_wrong_rule_is_named_with_the_remedy(methods, message):
    with pytest.raises((RuntimeError, TypeError, ValueError), match=message):
        play(bandit(exploration=Wrong(**methods)), 0, peak, 2)

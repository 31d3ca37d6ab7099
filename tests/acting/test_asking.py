"""Questions to the agent reflect every step observed, and change no advice."""

from functools import cache

import numpy as np
import pytest
from gymnasium.spaces import Box
from toy_problems import UNIT

from ondemand_agent import OnDemandAgent

LINE = Box(-np.inf, np.inf, (), np.float64)
QUESTIONS = {
    "explain": lambda agent, level: agent.explain(level),
    "what if": lambda agent, level: agent.explain(level + 1, [{"action": 0.0}] if len(agent.steps) == 13 else None),
    "forecast": lambda agent, level: agent.forecast(level, 0.5),
    "odd_steps": lambda agent, level: agent.odd_steps(),
}


@cache
def played(question=None, acts=True):
    """Long enough for the model behind the advice to lag."""
    agent, rng, level, actions = OnDemandAgent(LINE, UNIT, seed=0), np.random.default_rng(0), 0.0, []
    for step in range(36):
        if question and step % 3 == 1:
            QUESTIONS[question](agent, level)
        actions.append(agent.act(level) if acts else agent.explain(level).action)
        if question and step % 4 == 1:
            QUESTIONS[question](agent, level)
        following = 0.7 * level + actions[-1] + rng.normal(0, 0.1)
        agent.observe(level, actions[-1], -((level - 1) ** 2), following)
        level = following
    return actions


@pytest.mark.parametrize("question", QUESTIONS)
def test_asking_changes_no_advice(question):
    assert played(question) == played()


def test_an_explanation_may_take_the_place_of_act():
    assert played(acts=False) == played()


def test_answers_reflect_the_step_just_observed():
    agent, rng = OnDemandAgent(LINE, UNIT, seed=0), np.random.default_rng(0)
    for action in rng.random(80):
        agent.observe(0.0, action, rng.normal(action, 0.1), rng.normal())
    agent.act(0.0)
    before = agent.forecast(0.0, 0.5).reward
    agent.observe(0.0, 0.5, 0.7, 0.0)
    assert agent.forecast(0.0, 0.5).reward != before
    agent.observe(0.0, 0.5, 0.5, 5000.0)
    assert [(odd.step, odd.field) for odd in agent.odd_steps()] == [(81, "next_observation")]

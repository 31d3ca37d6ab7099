"""Small pieces that the agent's tests share."""

import ast
import re
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box, Discrete

from ondemand_agent import Known, OnDemandAgent, Step

UNIT = Box(0, 1, (), np.float64)
NOTHING = Discrete(1)
HELD = Known(lambda observation, action: observation)


def play(agent, observation, world, steps):
    """Let the agent act in `world(observation, action) -> (reward, next observation)`, and return its actions."""
    actions = []
    for _ in range(steps):
        actions.append(agent.act(observation))
        reward, following = world(observation, actions[-1])
        agent.observe(observation, actions[-1], reward, following)
        observation = following
    return actions


def bandit(action_space=UNIT, **settings):
    """An agent whose observation is always 0, and is known to be."""
    return OnDemandAgent(NOTHING, action_space, **{"transition": HELD, "seed": 0} | settings)


def peak(observation, action):
    """A world that pays most for an action of 0.7."""
    return 1 - (action - 0.7) ** 2, observation


def random_steps(observation, action_space, world, count):
    """History from uniformly random play."""
    action_space.seed(0)
    steps = []
    for _ in range(count):
        action = action_space.sample()
        steps.append(Step(observation, action, *world(observation, action)))
        observation = steps[-1].next_observation
    return steps


def documented(name):
    """A class of the manual's page on swapping parts, so that its examples are held to the contracts too."""
    page = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
    tree = ast.parse("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    tree.body = [node for node in tree.body if not isinstance(node, ast.Expr)]
    exec(compile(tree, "extending.md", "exec"), namespace := {})
    return namespace[name]


class Spy:
    """A subsolver that keeps the problems it is given, and always takes one action."""

    def __init__(self, action):
        self.action = action
        self.problems = []

    def solve(self, problem):
        self.problems.append(problem)
        return lambda state: self.action

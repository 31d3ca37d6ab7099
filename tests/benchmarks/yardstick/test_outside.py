"""The outside problems, against their own simulators. No agent plays here.

A few short ones are played. After a change to a problem or to a simulator's version, set `EVERY_OUTSIDE_PROBLEM=1`.
"""

import os
import random
import subprocess
import sys
from dataclasses import replace
from functools import cache
from importlib.metadata import version

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from benchmarks.yardstick.episode import play, total
from benchmarks.yardstick.outside import HELD_OUT, TUNING
from benchmarks.yardstick.scale import bounds, random_rule

SEED = 1000
FEW = {"dam", "echelons", "heaters", "propofol", "reactor", "shipments", "treasure", "wildfire"}
CHOSEN = [family for family in TUNING + HELD_OUT if family.name in FEW or os.environ.get("EVERY_OUTSIDE_PROBLEM")]
each_family = pytest.mark.parametrize("family", CHOSEN, ids=lambda family: family.name)


@cache
def played(family):
    """The problem, an episode of its rule, and two of random play."""
    problem = family.draw(SEED)
    rules = problem.reference(), *[random_rule(problem, SEED)] * 2
    return problem, *(play(problem, rule, SEED) for rule in rules)


def batch(values):
    if isinstance(values[0], dict):
        return {name: np.array([value[name] for value in values]) for name in values[0]}
    return np.array(values)


def blurred(values):
    """Counts as the agent may predict them: as fractions. Categories stay whole."""
    if isinstance(values, dict):
        return {name: blurred(part) for name, part in values.items()}
    return values + 0.25 if values.ndim > 1 else values


@each_family
def test_what_is_told_is_what_the_simulator_does(family):
    problem, *episodes = played(family)
    steps = [step for episode in episodes for step in episode]
    observations, actions, rewards, following, ended = map(batch, zip(*steps, strict=True))
    assert problem.reward(observations, actions, following) == pytest.approx(rewards, abs=1e-4)
    assert np.all((problem.termination(observations, actions, following) if problem.termination else False) == ended)
    guessed = problem.reward(*map(blurred, (observations, actions, following)))
    assert guessed.shape == rewards.shape
    assert np.isfinite(guessed).all()


@each_family
def test_the_rule_beats_random_play(family):
    _, informed, *blind = played(family)
    assert total(informed) > max(map(total, blind))


@each_family
def test_an_episode_keeps_to_its_spaces_and_its_length(family):
    problem, *episodes = played(family)
    space = problem.env.action_space
    assert 40 <= problem.horizon <= 200
    assert all(np.isfinite(bounds(part)).all() for part in getattr(space, "spaces", {"": space}).values())
    for episode in episodes:
        assert len(episode) == problem.horizon or episode[-1].terminated
        assert all(step.action in space and step.next_observation in problem.env.observation_space for step in episode)


@each_family
def test_the_seed_fixes_the_luck_and_spares_the_global_generators(family):
    def generators():
        return random.getstate(), np.random.get_state()  # noqa: NPY002

    before, (used, informed, *_) = generators(), played(family)
    for problem in used, family.draw(SEED):
        assert data_equivalence(play(replace(problem, horizon=8), problem.reference(), SEED), informed[:8], exact=True)
    assert data_equivalence(generators(), before, exact=True)


def test_every_simulator_is_installed_under_the_name_that_its_family_gives():
    assert all(family.packages and all(map(version, family.packages)) for family in TUNING + HELD_OUT)


def test_no_problem_crosses_between_tuning_and_held_out():
    held_out = {"ac_motor", "dam", "echelons", "power", "reactor", "tamarisk", "taxi", "traffic", "tutoring"}
    assert {family.name for family in HELD_OUT} == held_out
    assert len({family.name for family in TUNING + HELD_OUT}) == len(TUNING + HELD_OUT) >= 24


def test_the_list_of_problems_loads_no_simulator_and_no_agent():
    code = "import sys, benchmarks.yardstick.outside; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    packages = {package.replace("-", "_") for family in TUNING + HELD_OUT for package in family.packages}
    assert {*packages, "ondemand_agent"} & set(loaded) == {"gymnasium"}

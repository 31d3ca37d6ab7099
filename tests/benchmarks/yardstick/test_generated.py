import numpy as np
import pytest

from benchmarks.yardstick.episode import batch_of_one, play, total
from benchmarks.yardstick.generated import FAMILIES
from benchmarks.yardstick.generated.chance import Luck
from benchmarks.yardstick.generated.rules import MOST_KNOBS, Knobs
from benchmarks.yardstick.scale import random_rule, settle

BY_NAME = {family.name: family for family in FAMILIES}
each_family = pytest.mark.parametrize("family", FAMILIES, ids=BY_NAME)


def stacked(values):
    return (
        {name: np.array([value[name] for value in values]) for name in values[0]}
        if isinstance(values[0], dict)
        else np.array(values)
    )


@each_family
@pytest.mark.parametrize("seed", [1000, 1001])
def test_steps_stay_in_their_spaces_and_what_is_told_is_true(family, seed):
    problem = family.draw(seed)
    steps = play(problem, random_rule(problem, seed), seed)
    assert 40 <= problem.horizon <= 200
    assert all(step.next_observation in problem.env.observation_space for step in steps)
    before, actions, rewards, after, ended = map(stacked, zip(*steps, strict=True))
    assert problem.reward(before, actions, after) == pytest.approx(rewards)
    assert list(ended) == (
        list(problem.termination(before, actions, after)) if problem.termination else [False] * len(steps)
    )


@each_family
def test_a_seed_fixes_the_problem_and_its_luck(family):
    def earned(seed, luck):
        problem = family.draw(seed)
        return total(play(problem, random_rule(problem, 0), luck))

    assert earned(1000, 1) == earned(1000, 1) != earned(1001, 1)


@each_family
def test_a_rule_earns_in_the_environment_what_it_earns_in_a_batch_of_rivals(family):
    """So a reference, which is simulated in batches and without the disguise, has the luck of the agent's run."""
    # High gains would be chaotic, and magnify rounding.
    problem, settings = family.draw(1002), np.random.default_rng(0).uniform(0.2, 0.5, (MOST_KNOBS, 3))
    env, world = problem.env, problem.env.world
    simulated = world.returns(world.plant.rule(Knobs(settings)), Luck(7, players=3))[1]
    policy, clock = world.plant.rule(Knobs(settings[:, [1]])), iter(range(problem.horizon))

    def rule(observation):
        wanted, action = policy(env._gauges.values(batch_of_one(observation)), next(clock)), {}  # noqa: SLF001
        for name, lever in world.levers.items():
            value = np.broadcast_to(np.clip(wanted.get(name, 0), lever.low, lever.high), (lever.size, 1))
            action[name] = value if lever.kind == "number" else np.rint(value)
        return env._levers.element(action)  # noqa: SLF001

    assert total(play(problem, rule, 7)) == pytest.approx(env.currency * simulated + env.wage * problem.horizon)


@pytest.mark.parametrize("name", ["table", "exotherm"])
def test_the_simulated_scale_agrees_with_random_play_in_the_environment(name):
    seed, scale = settle(BY_NAME[name], 1000)
    problem = BY_NAME[name].draw(seed)
    rule = random_rule(problem, seed)
    returns = [total(play(problem, rule, seed)) for _ in range(24)]
    assert np.mean(returns) == pytest.approx(scale.random, abs=4 * np.std(returns) / 24**0.5)
    assert np.quantile(returns, 0.9) < scale.reference

"""A baseline is not left for a gain that an ending would forfeit."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from toy_problems import UNIT, play

from ondemand_agent import Known, OnDemandAgent, Step

HORIZON, GAUGE = 400, Box(-9, 9, (), np.float64)
CAUTIOUS = {"reward": Known(lambda o, load, n: 1 + load), "baseline": lambda _: 0.3, "exploration": None, "seed": 0}


def worth(load, hazard):
    """The exact expected return of holding a load."""
    return (1 + load) * ((1 - hazard(load)) ** np.arange(HORIZON)).sum()


@pytest.mark.parametrize("space", [UNIT, Discrete(1)], ids=["number", "category"])
@pytest.mark.parametrize(("least", "slope", "gain"), [(0, 0.1, 1), (0, 0.4, 1.1), (0.2, 0, 1.1)])
def test_the_chances_of_a_known_ending_add_up(space, least, slope, gain):
    def hazard(load):
        return least + slope * load

    ends = Known(lambda o, load, n, rng: rng.random(len(load)) < hazard(load))
    agent = OnDemandAgent(space, UNIT, termination=ends, horizon=HORIZON, **CAUTIOUS)
    agent.learn_from(Step(0, load, 1 + load, 0) for load in np.linspace(0, 1, 50))
    assert worth(agent.act(0), hazard) >= gain * worth(0.3, hazard)


def test_a_few_endings_do_not_make_a_gain_sure():
    def load_advised(rng):
        agent = OnDemandAgent(UNIT, UNIT, horizon=100, **CAUTIOUS)
        agent.learn_from(Step(0, load, 1 + load, 0, rng.random() < 0.05 * load) for load in rng.random(400))
        return agent.act(0)

    assert np.mean([load_advised(np.random.default_rng(seed)) > 0.3 for seed in range(1000, 1016)]) < 0.2


@pytest.mark.parametrize("parts", [{}, {"rain": Discrete(2)}], ids=["alone", "beside a category"])
def test_noise_is_given_room_before_a_cliff(parts):
    def seen(heat):
        return {"heat": heat} | {name: rng.integers(2) for name in parts}

    rng, melts = np.random.default_rng(1000), Known(lambda o, a, following: following["heat"] > 2.2)
    agent = OnDemandAgent(Dict(heat=GAUGE, **parts), UNIT, termination=melts, horizon=HORIZON, **CAUTIOUS)
    agent.learn_from(
        Step(seen(heat), load, 1 + load, seen(0.6 * heat + load + rng.normal(0, 0.25)))
        for heat, load in rng.random((300, 2)) * [2.2, 1]
    )
    play(agent, seen(0.75), lambda now, load: (1 + load, seen(0.6 * now["heat"] + load)), 8)
    assert 0.75 < max(step.next_observation["heat"] for step in agent.steps) < 2.2 - 2 * 0.25

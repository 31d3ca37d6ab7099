"""Many flags, and many blocks."""

import tracemalloc

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, MultiBinary

from ondemand_agent import GaussianProcess, Learned, OnDemandAgent, Step

LAMPS = 10


def lamps(order, count, rng):
    """A lamp burns out one time in ten, and stays out until its own switch is pressed."""
    lit, steps = np.arange(LAMPS) % 2, []
    for _ in range(count):
        pressed = np.eye(LAMPS, dtype=int)[rng.integers(LAMPS)]
        following = np.maximum(lit * (rng.random(LAMPS) > 0.1), pressed[order])
        steps.append(Step(lit, pressed, float(lit.sum()), following))
        lit = following
    return steps


@pytest.mark.parametrize("space", [MultiBinary(LAMPS), Box(0, 1, (LAMPS,), np.int64)])
def test_what_some_flags_show_is_expected_of_the_others(space):
    steps = [step for step in lamps(np.arange(LAMPS), 30, np.random.default_rng(0)) if not step.action[0]]
    agent = OnDemandAgent(space, space, seed=0)
    agent.learn_from(steps)
    first = np.eye(LAMPS, dtype=int)[0]
    pressed, left = (agent.forecast(1 - first, action).next_observation.mean[0] for action in (first, 0 * first))
    assert pressed > 0.8 > 0.3 > left


def test_flags_whose_switches_are_in_another_order_are_still_learned():
    order, space = np.roll(np.arange(LAMPS), 3), Box(0, 1, (LAMPS,), np.int64)
    agent = OnDemandAgent(space, space, seed=0)
    agent.learn_from(lamps(order, 150, np.random.default_rng(0)))
    dark = np.arange(LAMPS) % 2
    lit = agent.forecast(dark, np.eye(LAMPS, dtype=int)[order[0]]).next_observation.mean
    assert lit[0] > lit[2::2].max() + 0.1


def test_many_named_blocks_share_a_fit_and_keep_their_own_bounds():
    class Counting:
        fits = 0

        def fit(self, data, previous):
            self.fits += 1
            return GaussianProcess().fit(data, previous)

    def levels(share):
        return {f"tank {size}": np.array([size * share]) for size in range(1, 41)}

    space, model = Dict({name: Box(0, top[0], (1,), float) for name, top in levels(1.0).items()}), Counting()
    agent = OnDemandAgent(space, Box(0, 1, (1,), float), transition=Learned(["action"], model=model), seed=0)
    agent.learn_from([Step(levels(0.5), [a], 0.0, levels(min(2 * a, 1))) for a in np.linspace(0, 0.45, 12)])
    within, beyond = (agent.forecast(levels(0.5), [a]).next_observation for a in (0.2, 1))
    assert model.fits <= 4
    for name, (top,) in levels(1.0).items():
        assert within.mean[name] == pytest.approx([0.4 * top], rel=0.02)
        assert beyond.high[name] <= top


def test_a_long_record_is_not_held_once_more_for_each_number():
    def bytes_held(steps):
        seen = np.random.default_rng(0).random((steps + 1, 12))
        agent = OnDemandAgent(Box(0, 1, (12,), np.float64), Box(0, 1, ()), memory=0, seed=0)
        agent.learn_from(Step(seen[t], t % 7 / 7, seen[t, 0], seen[t + 1]) for t in range(steps))
        tracemalloc.start()
        agent.forecast(seen[-1], 0.5)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return held

    bytes_held(20)  # Loads the compiled loops.
    assert (bytes_held(6000) - bytes_held(2000)) / 4000 < 12 * 13 * 8  # Twelve copies of 13 inputs.

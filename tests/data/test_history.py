from dataclasses import astuple

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st

from ondemand_agent import Step
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.data.gaps import Gaps
from ondemand_agent.data.record import Record
from ondemand_envs import Multiset

LAYOUT = StepLayout(Dict(level=Box(0, 3.1, (1,)), bag=Multiset((2,), max_size=3), kind=Discrete(4)), Discrete(3))
ODD = [None, np.nan, np.inf, -0.0, -1, 0.5, 3.0000000000000004, 3.1, 9, True, "2", "two", 1j, np.timedelta64(1, "ns")]
ODD += [[1], [1, 2], [2, 2], [1, np.nan], [None, 1], [[1, 2]], np.ma.masked_array([1, 1], [0, 1]), np.ma.masked]


def stored(steps, gaps):
    record = Record(LAYOUT, None, Gaps(frozenset(gaps), "reward" in gaps))
    try:
        record.add_history(steps)
    except ValueError as error:
        return str(error)
    return [(np.asarray(part) + 0.0).tobytes() for part in astuple(record.experience()) if part is not None]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(["level", "bag", "kind", "action", "reward"]), st.sampled_from(ODD), st.booleans(), st.booleans()
)
def test_a_list_of_steps_is_read_just_as_one_step_after_another(name, value, has_gaps, alone):
    def step(action=1, reward=0.5, **changes):
        usual = {"level": [0.1], "bag": [1, 0], "kind": 2}
        return Step(usual, action, reward, usual | changes)

    steps, gaps = [step(**{name: value}), *([] if alone else [step(), step(None, None)])], [name] * has_gaps
    assert stored(steps, gaps) == stored(iter(steps), gaps)


def test_a_generator_may_yield_the_same_array_each_time():
    def steps(level):
        for level[0] in (1, 2, 3):
            yield Step(level, 0, 0, level)

    record = Record(StepLayout(Box(0, 9, (1,)), Discrete(2)), None)
    record.add_history(steps(np.zeros(1)))
    assert record.experience().observations[:, 0].tolist() == [1, 2, 3]

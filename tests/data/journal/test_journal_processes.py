import gc
import itertools
import os
import signal
import subprocess
import sys
import time
import traceback
import warnings

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from ondemand_agent import OnDemandAgent

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def agent_on(path):
    return OnDemandAgent(Box(0, 9, (1,)), Discrete(3), journal=path)


def rewards(agent):
    return [step.reward for step in agent.steps]


class Child:
    """Runs `work(report)` in a fork, which spares it the imports. `report` sends the parent a line."""

    def __init__(self, work):
        reading, writing = os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About pytest's own threads.
            self.pid = os.fork()
        if not self.pid:
            try:
                gc.disable()  # A collection would copy every page of the parent.
                os.close(reading)
                work(lambda line: os.write(writing, f"{line}\n".encode()))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        os.close(writing)
        self.lines = os.fdopen(reading)

    def finish(self, expected_code=0):
        with self.lines:
            lines = self.lines.read().splitlines()
        assert os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]) == expected_code
        return lines

    def kill(self, reports, delay):
        """Kill it `delay` seconds after that many reports, and return all that it sent."""
        lines = [self.lines.readline().strip() for _ in range(reports)]
        time.sleep(delay)
        os.kill(self.pid, signal.SIGKILL)
        return lines + self.finish(-signal.SIGKILL)


def test_no_acknowledged_step_is_lost_to_200_kills(tmp_path):
    def write(report):
        report("started")
        agent = agent_on(path)
        for number in itertools.count(len(agent.steps)):
            agent.observe(1, 0, number, 2, key=f"{number:01000}")  # Long, so that many steps add a page.
            report(number)

    rng = np.random.default_rng(0)
    for kill in range(200):
        path = tmp_path / f"{kill // 10}.journal"
        kept = len(agent_on(path).steps) if kill % 10 else 0
        _, *acknowledged = Child(write).kill(reports=rng.integers(1, 4), delay=rng.uniform(0, 0.006))
        kept += len(acknowledged)
        assert rewards(agent_on(path)) in (list(range(kept)), list(range(kept + 1)))


def test_a_kill_during_creation_leaves_a_usable_file(tmp_path):
    def create(report):
        for number in itertools.count():
            report(number)
            agent_on(tmp_path / f"{kill}-{number}.journal")

    rng = np.random.default_rng(0)
    for kill in range(12):
        last = Child(create).kill(reports=2, delay=rng.uniform(0, 0.006))[-1]
        path = tmp_path / f"{kill}-{last}.journal"
        agent_on(path).observe(1, 0, 1, 2)
        assert rewards(agent_on(path)) == [1]


@pytest.mark.parametrize("steps_before", [0, 1], ids=["while creating", "while observing"])
def test_a_writer_killed_with_its_pages_half_written_is_undone(tmp_path, steps_before):
    path = tmp_path / "a.journal"
    path.touch()
    for _ in range(steps_before):
        agent_on(path).observe(1, 0, 1, 2)
    before = path.read_bytes()

    def outgrow_the_limit(report):
        import resource

        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Dies in the very write that passes the limit.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 5000,) * 2)
        agent_on(path).observe(1, 0, 9, 2, key="long" * 5000)

    Child(outgrow_the_limit).finish(-signal.SIGXFSZ)
    assert path.read_bytes() != before
    assert rewards(agent_on(path)) == [1] * steps_before
    assert list(tmp_path.iterdir()) == [path]


def test_two_writers_lose_and_duplicate_nothing(tmp_path):
    agent = agent_on(tmp_path / "a.journal")  # Forked along with the process.

    def writer(first):
        def write(report):
            for number in range(50):
                agent.observe(1, 0, first + number, 2)
                agent.observe(1, 0, number, 2, key=number)  # Both writers offer this one.
            for _ in range(3000):
                if len(agent.steps) >= 150:
                    break
                time.sleep(0.01)
            report(rewards(agent))

        return Child(write)

    seen = [child.finish() for child in [writer(50), writer(100)]]
    assert sorted(rewards(agent)) == list(range(150))
    assert seen == [[str(rewards(agent))]] * 2


def test_racing_creators_share_one_journal(tmp_path):
    paths = [tmp_path / f"{number}.journal" for number in range(20)]

    def creator(reward, signal_end, wait_end):
        def create(report):
            for path in paths:
                os.write(signal_end, b".")
                os.read(wait_end, 1)
                try:
                    agent_on(path).observe(1, 0, reward, 2)
                except Exception as error:  # Dying here would leave the other waiting.
                    report(error)

        return Child(create)

    first, second = os.pipe(), os.pipe()
    complaints = [child.finish() for child in [creator(1, first[1], second[0]), creator(2, second[1], first[0])]]
    for end in (*first, *second):
        os.close(end)
    assert complaints == [[], []]
    assert [sorted(rewards(agent_on(path))) for path in paths] == [[1, 2]] * 20


ADVISE = """
import sys
from gymnasium.spaces import Box
from ondemand_agent import OnDemandAgent
agent = OnDemandAgent(Box(0, 9, (1,)), Box(0, 1, (2,)), horizon=20, journal=sys.argv[1], seed=0)
print(len(agent.steps), agent.act([4]).tolist())
"""


def test_fresh_processes_advise_the_same_action(tmp_path):
    path = tmp_path / "a.journal"
    agent = OnDemandAgent(Box(0, 9, (1,)), Box(0, 1, (2,)), horizon=20, journal=path, seed=0)
    rng = np.random.default_rng(0)
    for action in rng.random((16, 2)):
        agent.observe(rng.uniform(0, 9), action, -np.sum((action - 0.4) ** 2), rng.uniform(0, 9))
    advice = [
        subprocess.check_output([sys.executable, "-c", ADVISE, path], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    ]
    assert advice[0] == advice[1]
    assert advice[0].startswith(b"16 [")

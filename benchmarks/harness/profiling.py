"""Where an agent's time goes, by sampling the stack, which unlike tracing leaves the run as fast as it was."""

import resource
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

_INTERVAL = 0.005  # CPU seconds
# A stack belongs to the first stage that has a mark in the "module:function" of any of its frames.
_MARKS = {
    "fitting": ("ondemand_agent.model.gp.fit:",),
    # The posterior's weights are computed when a plan first needs them.
    "conditioning": (":World.learn", ":Posterior._mean_factor", ":Posterior._variance_factor"),
    "planning": ("ondemand_agent.planning.",),
}
_REST = "the rest"
STAGES = (*_MARKS, _REST)


def stage_of(frame: FrameType | None) -> str:
    stack = " ".join(f"{f.f_globals.get('__name__')}:{f.f_code.co_qualname}" for f, _ in walk_stack(frame))
    return next((stage for stage, marks in _MARKS.items() if any(mark in stack for mark in marks)), _REST)


@contextmanager
def seconds_by_stage() -> Iterator[dict[str, float]]:
    """Yields a dict that holds, once the block has ended, the CPU seconds that it spent in each of `STAGES`."""
    seconds, last = dict.fromkeys(STAGES, 0.0), time.process_time()

    def sample(_: int, frame: FrameType | None) -> None:
        # A signal waits for compiled code to return, so samples are not evenly spaced.
        nonlocal last
        earlier, last = last, time.process_time()
        seconds[stage_of(frame)] += last - earlier

    previous = signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, _INTERVAL, _INTERVAL)
    try:
        yield seconds
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
        seconds[_REST] += time.process_time() - last


def peak_megabytes() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6

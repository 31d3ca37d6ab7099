"""Workers that import a chosen copy of the agent. The harness's own share their modules with this process."""

import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Crash:
    """The outcome of a call that raised, or whose worker died."""

    trace: str

    def __str__(self) -> str:
        return self.trace.strip().splitlines()[-1]


def in_workers(calls: Sequence[Callable[[], Any]], folder: Path, jobs: int) -> Iterator[tuple[int, Any]]:
    """Each call's index and outcome as it finishes, in fresh interpreters that look in `folder` first."""

    def fresh() -> ProcessPoolExecutor:
        # A pool for each worker, so that a death is charged to the one call that caused it.
        return ProcessPoolExecutor(1, get_context("spawn"), _look_first_in, (folder,))

    idle, waiting = [fresh() for _ in calls[:jobs]], list(enumerate(calls))[::-1]
    busy: dict[Future, tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                (index, call), worker = waiting.pop(), idle.pop()
                busy[worker.submit(_attempt, call)] = index, worker
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                index, worker = busy.pop(future)
                if died := isinstance(future.exception(), BrokenProcessPool):
                    worker.shutdown()
                idle.append(fresh() if died else worker)
                yield index, Crash("Its process died, as from a lack of memory.") if died else future.result()
    finally:
        for worker in [*idle, *(worker for _, worker in busy.values())]:
            worker.shutdown()


def _look_first_in(folder: Path) -> None:
    sys.path.insert(0, str(folder))


def _attempt(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except (Exception, SystemExit):
        return Crash(traceback.format_exc())

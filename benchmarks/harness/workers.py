"""Where calls run: on this machine's cores, or on a Dask cluster.

Both ways start the calls in order, and yield each one's index and outcome as it finishes. Both outlive a worker.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from joblib import Parallel, delayed, parallel_config

if TYPE_CHECKING:
    from distributed import Client

Call = Callable[[], Any]
Finished = Iterator[tuple[int, Any]]


@dataclass(frozen=True)
class Lost:
    """The outcome of a call that never returned."""

    reason: str


class ClusterError(RuntimeError):
    """The cluster cannot be used at all."""


_DIED = Lost("Its worker process died each time it was tried, as from a crash or a lack of memory.")


def on_cores(calls: Sequence[Call], jobs: int) -> Finished:
    """Run in `jobs` worker processes or, if that is 1, in this process."""
    # joblib takes the import of torch for a leak, and replaces that worker between two calls. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    pending = dict(enumerate(calls))
    while pending:
        try:
            for index, outcome in _in_pool(dict(pending), jobs):
                del pending[index]
                yield index, outcome
        except BrokenProcessPool:
            # The pool does not say whose worker died, so those that were under way go again, singly.
            for index in list(islice(pending, jobs)):
                yield index, _alone(pending.pop(index))


def on_cluster(calls: Sequence[Call], address: str) -> Finished:
    """Run on the workers of the scheduler at `address`, which hands a dead worker's calls to another."""
    try:
        from distributed import Client
    except ImportError:
        raise ClusterError('Dask is not installed. In the checkout, run: pip install --editable ".[dask]"') from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"No Dask scheduler answers at {address!r} ({error}). Start one with `dask scheduler`, and pass the "
            "address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        if calls and not client.nthreads():
            print(f"Waiting for a worker. Start one with: dask worker {address} --nthreads 1", file=sys.stderr)
        suspects = []
        for index, outcome in _on_client(dict(enumerate(calls)), client):
            if outcome is _DIED:
                suspects.append(index)
            else:
                yield index, outcome
        # Dask also gives up on the calls that only waited on the workers that died, so these go again, singly.
        for index in suspects:
            yield from _on_client({index: calls[index]}, client)


def _on_client(calls: Mapping[int, Call], client: "Client") -> Finished:
    from distributed import KilledWorker, as_completed

    if client.status != "running":
        yield from ((index, _DIED) for index in calls)
        return
    futures = {client.submit(call, pure=False, priority=-index): index for index, call in calls.items()}
    for future in as_completed(futures, loop=client.loop):
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = _DIED
        except Exception as error:
            outcome = Lost(f"The cluster could not run it. {type(error).__name__}: {error}")
        yield futures.pop(future), outcome


def _in_pool(calls: Mapping[int, Call], jobs: int) -> Finished:
    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(jobs, batch_size=1, return_as="generator_unordered")
        return parallel(delayed(_numbered)(index, call) for index, call in calls.items())


def _numbered(index: int, call: Call) -> tuple[int, Any]:
    return index, call()


def _alone(call: Call) -> Any:
    for _ in range(2):  # Twice, as another call may have broken the pool before this one ever began.
        with suppress(BrokenProcessPool):
            ((_, outcome),) = _in_pool({0: call}, jobs=2)  # With one job, joblib would run it in this process.
            return outcome
    return _DIED

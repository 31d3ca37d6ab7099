"""Where calls run: on this machine's cores, or on a Dask cluster.

Both ways start the calls in order, and yield each one's index and outcome as it finishes. A call that kills its
worker has the outcome `None`, and the others go on.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import Any

from joblib import Parallel, delayed, parallel_config

Call = Callable[[], Any]
Finished = Iterator[tuple[int, Any]]


class ClusterError(RuntimeError):
    """The cluster cannot be used."""


def on_cores(calls: Sequence[Call], jobs: int) -> Finished:
    """Run in `jobs` worker processes or, if that is 1, in this process."""
    # joblib takes the import of torch for a leak, and replaces that worker between two calls. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")

    def attempt(batch: Mapping[int, Call]) -> Finished:
        with suppress(BrokenProcessPool), parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(jobs, batch_size=1, return_as="generator_unordered")
            yield from parallel(delayed(_numbered)(index, call) for index, call in batch.items())

    return _outliving_workers(calls, attempt)


def on_cluster(calls: Sequence[Call], address: str) -> Finished:
    """Run on the workers of the scheduler at `address`."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise ClusterError('Dask is not installed. In the checkout, run: pip install --editable ".[dask]"') from None

    def attempt(client: Client, batch: Mapping[int, Call]) -> Finished:
        futures = {client.submit(call, pure=False, priority=-index): index for index, call in batch.items()}
        for future in as_completed(futures, loop=client.loop):
            with suppress(KilledWorker):
                yield futures.pop(future), future.result()

    try:
        with Client(address, set_as_default=False) as client:
            if calls and not client.nthreads():
                print(f"Waiting for a worker. Start one with: dask worker {address} --nthreads 1", file=sys.stderr)
            yield from _outliving_workers(calls, partial(attempt, client))
    except Exception as error:
        raise ClusterError(
            f"The cluster at {address!r} cannot be used ({error!r}). Start `dask scheduler` and its workers in this "
            "checkout, and pass the address that it prints, such as tcp://127.0.0.1:8786."
        ) from None


def _outliving_workers(calls: Sequence[Call], attempt: Callable[[Mapping[int, Call]], Finished]) -> Finished:
    """A dying worker takes innocent calls with it, so a call is given up only when it has died running alone."""
    pending = dict(enumerate(calls))
    while pending:
        for index, outcome in attempt(dict(pending)):
            del pending[index]
            yield index, outcome
        if pending:
            first = min(pending)
            yield first, dict(attempt({first: pending.pop(first)})).get(first)


def _numbered(index: int, call: Call) -> tuple[int, Any]:
    return index, call()

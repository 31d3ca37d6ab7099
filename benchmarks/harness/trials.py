"""Independent, seeded trials that run in parallel and are stored as they finish."""

import inspect
import json
import math
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.harness.provenance import fingerprint, hardware, versions
from benchmarks.harness.store import DEFAULT_FOLDER, Plain, Store
from benchmarks.harness.workers import on_cluster, on_cores

Values = dict[str, float]
TrialFunction = Callable[..., Values]

# The threads of one Dask worker would share a CPU clock, and the global generators that Stable-Baselines3 draws from.
_ONE_AT_A_TIME = threading.Lock()
_DIED = {"values": {}, "cpu_seconds": 0.0, "error": "Its worker process died, as from a crash or a lack of memory.\n"}


@dataclass(frozen=True)
class Trial:
    """A call of a module-level function that returns finite numbers by name.

    The `settings` are its keywords: values that JSON can hold, `seed` among them.
    """

    function: TrialFunction
    settings: Mapping[str, Any]

    @property
    def seed(self) -> int:
        return self.settings["seed"]

    def identity(self) -> Plain:
        """Everything that the result depends on."""
        module = Path(inspect.getfile(self.function)).resolve()
        return {
            "function": f"{module.stem}.{self.function.__name__}",
            "settings": dict(self.settings),
            "source": fingerprint(module),
            "versions": versions(),
        }


@dataclass(frozen=True)
class Result:
    trial: Trial
    values: Values
    cpu_seconds: float
    error: str | None = None  # The traceback of a trial that failed, and so has no values.
    hardware: str = ""


def run(
    trials: Sequence[Trial], jobs: int = 1, folder: Path = DEFAULT_FOLDER, scheduler: str | None = None
) -> list[Result]:
    """The result of each trial, in their order: from `folder` if it is there, and else run now, once.

    They run in `jobs` processes, or on the workers of a Dask `scheduler`. Low seeds run first, so that a stopped run
    has got equally far with every setting. A failure is returned like any result but not stored, so the next run
    tries it again.

    Raises:
        ClusterError: Dask is not installed, or the `scheduler` cannot be used.
    """
    store, identities = Store(folder), [trial.identity() for trial in trials]
    keys = [json.dumps(identity, sort_keys=True) for identity in identities]
    distinct = dict(zip(keys, zip(trials, identities, strict=True), strict=True))
    outcomes = {key: outcome for key, (_, identity) in distinct.items() if (outcome := store.load(identity))}
    missing = sorted((key for key in distinct if key not in outcomes), key=lambda key: distinct[key][0].seed)
    calls = [partial(_attempt, *distinct[key]) for key in missing]
    finished = on_cores(calls, jobs) if scheduler is None else on_cluster(calls, scheduler)
    for index, outcome in tqdm(finished, total=len(distinct), initial=len(outcomes), unit="trial", disable=None):
        key = missing[index]
        outcomes[key] = outcome or _DIED
        if "error" not in outcomes[key]:
            store.save(distinct[key][1], outcome)
    return [Result(trial, **outcomes[key]) for key, trial in zip(keys, trials, strict=True)]


def _attempt(trial: Trial, identity: Plain) -> Plain:
    with _ONE_AT_A_TIME:
        started = time.process_time()
        try:
            if trial.identity() != identity:
                raise RuntimeError("This worker has other code or libraries than the run began with. Start it again.")
            with threadpool_limits(1):
                outcome: Plain = {"values": _finite(trial.function(**trial.settings))}
        except Exception:
            outcome = {"values": {}, "error": traceback.format_exc()}
        return {**outcome, "cpu_seconds": time.process_time() - started, "hardware": hardware()}


def _finite(values: Values) -> Values:
    numbers = {name: float(value) for name, value in values.items()}
    if not all(map(math.isfinite, numbers.values())):
        raise ValueError(f"The trial returned {numbers}. Return finite numbers only.")
    return numbers

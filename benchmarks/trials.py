"""Independent, seeded trials that run in parallel and are stored as they finish."""

import inspect
import math
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.provenance import fingerprint, versions
from benchmarks.store import DEFAULT_FOLDER, Plain, Store

Values = dict[str, float]
TrialFunction = Callable[..., Values]


@dataclass(frozen=True)
class Trial:
    """A call of a module-level function that returns finite numbers by name.

    The `settings` are its keywords: values that JSON can hold, `seed` among them.
    """

    function: TrialFunction
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        # A worker must import the function, as a copy sent from `__main__` has no file to fingerprint.
        spec = sys.modules[self.function.__module__].__spec__
        if self.function.__module__ == "__main__" and spec is not None:
            object.__setattr__(self, "function", getattr(import_module(spec.name), self.function.__name__))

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


def run(trials: Sequence[Trial], jobs: int = 1, folder: Path = DEFAULT_FOLDER) -> list[Result]:
    """The result of each trial, in their order: from `folder` if it is there, and else run now.

    Low seeds run first, so that a stopped run has got equally far with every setting.
    A failure is returned like any result but not stored, so the next run tries it again.
    """
    store, identities = Store(folder), [trial.identity() for trial in trials]
    outcomes = {index: outcome for index, identity in enumerate(identities) if (outcome := store.load(identity))}
    missing = sorted(set(range(len(trials))) - outcomes.keys(), key=lambda index: (trials[index].seed, index))
    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(jobs, batch_size=1, return_as="generator_unordered")
        finished = parallel(delayed(_attempt)(index, trials[index], identities[index]) for index in missing)
        for index, outcome in tqdm(finished, total=len(trials), initial=len(outcomes), unit="trial", disable=None):
            outcomes[index] = outcome
            if "error" not in outcome:
                store.save(identities[index], outcome)
    return [Result(trial, **outcomes[index]) for index, trial in enumerate(trials)]


def _attempt(index: int, trial: Trial, identity: Plain) -> tuple[int, Plain]:
    started = time.process_time()
    try:
        if trial.identity() != identity:
            raise RuntimeError("This worker has other code or libraries than the run began with. Start it again.")
        with threadpool_limits(1):
            outcome: Plain = {"values": _finite(trial.function(**trial.settings))}
    except Exception:
        outcome = {"values": {}, "error": traceback.format_exc()}
    return index, {**outcome, "cpu_seconds": time.process_time() - started}


def _finite(values: Values) -> Values:
    numbers = {name: float(value) for name, value in values.items()}
    if not all(map(math.isfinite, numbers.values())):
        raise ValueError(f"The trial returned {numbers}. Return finite numbers only.")
    return numbers

"""Scales and runs: from the store if they are there, and else computed now and stored as each one finishes."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from tqdm import tqdm

from benchmarks.harness.provenance import problem_fingerprint
from benchmarks.harness.store import Plain, Store
from benchmarks.yardstick.cases import Case
from benchmarks.yardstick.episode import total
from benchmarks.yardstick.pool import Crash, in_workers
from benchmarks.yardstick.problem import Family, Scale
from benchmarks.yardstick.scale import WORST, score, settle
from benchmarks.yardstick.sides import Side
from benchmarks.yardstick.trial import run_agent

MODES = "told", "blind"
_LIBRARIES = "gymnasium", "numpy", "scipy"


@dataclass(frozen=True)
class Task:
    """A case in one of the `MODES`, with the seed that was `drawn` for it in the end."""

    case: Case
    mode: str
    drawn: int
    scale: Scale


@dataclass(frozen=True)
class Run:
    score: float
    seconds: float = 0.0
    crash: Crash | None = None
    timed_in: str = ""  # The comparison. Times from two may have met other machines, or other loads.


@dataclass(frozen=True)
class Runner:
    folder: Path
    jobs: int
    name: str = field(default_factory=lambda: uuid4().hex)

    def tasks(self, cases: Sequence[Case], modes: Sequence[str], side: Side) -> tuple[list[Task], dict[str, Crash]]:
        """The tasks, and by name the families that have a problem which cannot be built or scaled."""
        work = [(case.family, {"seed": case.seed}, partial(_scale, case.family, case.seed)) for case in cases]
        tasks, broken = [], {}
        for case, found in zip(cases, self._results(work, settle, side, "references", False), strict=True):
            if isinstance(found, Crash):
                broken[case.name] = found
            else:
                playable = [mode for mode in modes if mode == "blind" or found["can be told"]]
                tasks += [Task(case, mode, found["drawn"], Scale(*found["scale"])) for mode in playable]
        return tasks, broken

    def runs(self, tasks: Sequence[Task], side: Side, label: str, afresh: bool = False) -> list[Run]:
        """A crash has the worst score. It is not stored, as its cause may lie outside the code."""
        work = []
        for task in tasks:
            settings: Plain = {"factory": side.factory, "seed": task.drawn, "told": task.mode == "told"}
            call = partial(_run, task.case.family, self.name, **settings)
            work.append((task.case.family, {**settings, "agent": side.code}, call))
        return [
            Run(WORST, crash=found)
            if isinstance(found, Crash)
            else Run(score(found["return"], task.scale), found["seconds"], None, found["timed in"])
            for task, found in zip(tasks, self._results(work, run_agent, side, label, afresh), strict=True)
        ]

    def _results(
        self, work: Sequence[tuple[Family, Plain, Callable]], method: Callable, side: Side, label: str, afresh: bool
    ) -> list[Any]:
        store = Store(self.folder)
        identities = [{**settings, **_code(family, method)} for family, settings, _ in work]
        results = [None if afresh else store.load(identity) for identity in identities]
        missing = [index for index, result in enumerate(results) if result is None]
        calls = [partial(_checked, work[index][0], method, identities[index], work[index][2]) for index in missing]
        finished = in_workers(calls, side.folder, self.jobs)
        for place, result in tqdm(finished, label, len(calls), leave=False, unit="run", disable=None):
            results[missing[place]] = result
            if not isinstance(result, Crash):
                store.save(identities[missing[place]], result)
        return results


@cache
def _code(family: Family, method: Callable) -> Plain:
    """What a result depends on, apart from the agent."""
    draw, arguments = family.draw, list[Any]()
    while isinstance(draw, partial):
        arguments += [*draw.args, *draw.keywords.values()]
        draw = draw.func
    parts = [method, draw, *(part for part in arguments if inspect.isclass(part) or inspect.isfunction(part))]
    return {
        "family": family.name,
        "source": [problem_fingerprint(Path(inspect.getfile(part)).resolve()) for part in parts],
        "versions": {name: version(name) for name in (*_LIBRARIES, *family.packages)},
    }


def _checked(family: Family, method: Callable, identity: Plain, call: Callable[[], Plain]) -> Plain:
    if not _code(family, method).items() <= identity.items():
        raise RuntimeError(f"The code of {family.name} has changed since this comparison began. Start it again.")
    return call()


def _scale(family: Family, seed: int) -> Plain:
    drawn, scale = settle(family, seed)
    return {
        "drawn": drawn,
        "scale": [float(part) for part in scale[:4]],
        "can be told": family.draw(drawn).reward is not None,
    }


def _run(family: Family, comparison: str, factory: str, seed: int, told: bool) -> Plain:
    steps, seconds = run_agent(family.draw(seed), factory, seed, told)
    if not math.isfinite(earned := total(steps)):
        raise ValueError(f"The episode's return is {earned}.")
    return {"return": earned, "seconds": seconds, "timed in": comparison}
